# One notification for each host, and one for the rest of a fabric.
#
# To keep a host quiet during maintenance:
#   amtool silence add fabric=default host=gpu0002 --duration=4h --comment="New adapter"
route:
  receiver: tickets
  group_by: [fabric, host]
  # With the exporter's and the rules' own delays, these keep a burst of errors under a minute.
  group_wait: 3s
  group_interval: 3s
  repeat_interval: 1d
  routes:
    - matchers: [severity="critical"]
      receiver: pager
      repeat_interval: 4h
    - matchers: [severity="info"]
      receiver: nobody

# Put your own mail, chat or ticket system here.
receivers:
  - name: tickets
    webhook_configs:
      - url: http://localhost:5001/tickets
  - name: pager
    webhook_configs:
      - url: http://localhost:5001/pager
  - name: nobody  # These show only in Alertmanager and on the dashboards.
