# Load and congestion, and the short lists that keep the overview dashboard quick.
groups:
  - name: infiniband-traffic
    interval: 1m
    rules:
      # The only series that is recorded for every port in use.
      - record: port:infiniband_transmit_bytes:rate5m
        expr: |
          max by (fabric, guid, port, remote_guid, remote_port) (
            rate(infiniband_port_transmit_bytes_total[5m]) > 0)

      - record: fabric:infiniband_transmit_bytes:rate5m
        expr: sum by (fabric) (port:infiniband_transmit_bytes:rate5m)

      # The share of a link's capacity lost to waiting, where it is over 1%. It is an estimate
      # that takes a tick as 8 bytes. No port under a million ticks a second reaches 1%.
      - record: port:infiniband_transmit_wait:ratio_rate5m
        expr: |
          8 * max by (fabric, guid, port, remote_guid, remote_port) (
            (rate(infiniband_port_transmit_wait_ticks_total[5m]) > 1e6)
            / infiniband_port_rate_bytes_per_second) > 0.01

      - record: port:infiniband_rankings:top20
        labels: {ranking: utilization}
        expr: |
          topk by (fabric) (20, max by (fabric, guid, port) (topk by (fabric, instance) (20,
            port:infiniband_transmit_bytes:rate5m
            / on (fabric, guid, port, remote_guid, remote_port) group_right ()
            infiniband_port_rate_bytes_per_second)))
      - record: port:infiniband_rankings:top20
        labels: {ranking: wait}
        expr: |
          topk by (fabric) (20, max by (fabric, guid, port) (
            port:infiniband_transmit_wait:ratio_rate5m))
      - record: port:infiniband_rankings:top20
        labels: {ranking: errors}
        expr: |
          topk by (fabric) (20, max by (fabric, guid, port, counter) (
            port:infiniband_settled_errors:increase2h))

      # topk picks one poller's names, so that pollers which disagree cannot break the join.
      - record: port:infiniband_named_rankings:top20
        expr: |
          port:infiniband_rankings:top20
          * on (fabric, guid, port) group_left (node_name, remote_node_name, remote_port)
          topk by (fabric, guid, port) (1,
            infiniband_port_info and on (fabric, guid, port) port:infiniband_rankings:top20)
