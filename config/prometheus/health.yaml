# Alerts alone, from under one series a port: the verdicts, and no counters to draw.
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
      # Link, switch and host alerts need only health. The other adds a few series a fabric.
      "collect[]": [health, subnet_manager]
      profile: [compact]  # Leaves out the old counts that many sound ports have.
    static_configs:
      - targets: ["localhost:10683"]
        labels:
          fabric: default

  # Host agents, listed as prometheus.yaml describes.
  - job_name: infiniband-hosts
    params:
      "collect[]": [health]
    file_sd_configs:
      - files: ["hosts/*.yaml"]
