# The compact profile: at most 10 series a port, enough for the alerts and for load by link.
global:
  scrape_interval: 15s
  scrape_timeout: 15s
  evaluation_interval: 1m

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

rule_files:
  - rules/*.yaml

scrape_configs:
  - job_name: infiniband
    params:
      profile: [compact]
    static_configs:
      - targets: ["localhost:10683"]
        labels:
          fabric: default
