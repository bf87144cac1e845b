# One of two Prometheus servers that divide a fabric. The poller lists its shards, and hashmod
# gives each shard to one server. The servers' files differ only in the number marked below.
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
    http_sd_configs:
      # One entry a poller. Add &profile=compact for the compact profile.
      - url: http://localhost:10683/sd?shards=16
    relabel_configs:
      - target_label: fabric
        replacement: default
      # Hash the shard alone: the rules need every poller's copy of a link on the same server.
      - source_labels: [shard]
        action: hashmod
        modulus: 2  # How many servers there are.
        target_label: __tmp_server
      - source_labels: [__tmp_server]
        action: keep
        regex: "0"  # This server's number, from 0.
