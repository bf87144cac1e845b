# One Prometheus for whole fabrics. The rules rely on the two job names and the fabric label.
global:
  scrape_interval: 15s
  scrape_timeout: 15s  # Keep it under the 30 s for which rules/port_errors.yaml waits.
  evaluation_interval: 1m

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

rule_files:
  - rules/*.yaml

scrape_configs:
  # Pollers. Those of one subnet share a fabric label; add an entry for each further subnet.
  - job_name: infiniband
    static_configs:
      - targets: ["localhost:10683"]
        labels:
          fabric: default

  # Host agents (--mode=host), listed in hosts/*.yaml as
  #   - targets: ["gpu0001:10683", "gpu0002:10683"]
  #     labels: {fabric: default}
  - job_name: infiniband-hosts
    file_sd_configs:
      - files: ["hosts/*.yaml"]
