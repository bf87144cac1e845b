# The exporter's own health. Every shard of a poller has the same instance label.
groups:
  - name: infiniband-exporter
    interval: 1m
    rules:
      - record: poller:infiniband_fault:bool
        labels: {fault: scrape_failed}
        expr: |
          group by (fabric, instance) (up{job="infiniband"} == 0)

      - record: poller:infiniband_fault:bool
        labels: {fault: no_fabric}
        expr: |
          group by (fabric, instance) (ibfabric_exporter_fabric_up == 0)

      - record: poller:infiniband_fault:bool
        labels: {fault: sweeps_stopped}
        expr: |
          group by (fabric, instance) (
            time() - ibfabric_exporter_last_sweep_timestamp_seconds
            > 120 + 4 * ibfabric_exporter_sweep_interval_seconds)

      - record: poller:infiniband_fault:bool
        labels: {fault: source_stale}
        expr: |
          group by (fabric, instance) (ibfabric_exporter_source_age_seconds > 900)

      - record: fabric:infiniband_healthy_pollers:count
        expr: |
          count by (fabric) (
            group by (fabric, instance) (up{job="infiniband"})
            unless on (fabric, instance) poller:infiniband_fault:bool)

      - alert: InfinibandFabricUnmonitored
        expr: |
          group by (fabric) (poller:infiniband_fault:bool)
          unless on (fabric) fabric:infiniband_healthy_pollers:count
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No poller has current data for a fabric.
          description: >-
            No link of fabric {{ $labels.fabric }} is being watched.
            {{- range printf "poller:infiniband_fault:bool{fabric=%q}" $labels.fabric | query
            | sortByLabel "instance" }}
            {{ .Labels.instance }}: {{ .Labels.fault }}.{{ end }}
          runbook: docs/alerts.md#infinibandfabricunmonitored

      - alert: InfinibandPollerFailing
        expr: |
          group by (fabric, instance) (poller:infiniband_fault:bool)
          and on (fabric) fabric:infiniband_healthy_pollers:count
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A poller is failing, and another is covering for it.
          description: >-
            Poller {{ $labels.instance }} of fabric {{ $labels.fabric }} reports
            {{- range printf "poller:infiniband_fault:bool{instance=%q}" $labels.instance | query
            | sortByLabel "fault" }} {{ .Labels.fault }}{{ end }}.
          runbook: docs/alerts.md#infinibandpollerfailing

      - alert: InfinibandNoPollerConfigured
        expr: absent(up{job="infiniband"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus knows of no poller.
          description: >-
            The job infiniband has no target, so no link is being watched.
          runbook: docs/alerts.md#infinibandnopollerconfigured

      - alert: InfinibandSweepsSkipped
        expr: |
          max by (fabric, instance) (
            rate(ibfabric_exporter_sweeps_skipped_total[10m])
            / rate(ibfabric_exporter_sweeps_total[10m])) > 0.25
          unless on (fabric, instance) poller:infiniband_fault:bool
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Sweeps take longer than their interval.
          description: >-
            {{ $labels.instance }} skips {{ $value | humanize }} sweeps for each that it makes.
          runbook: docs/alerts.md#infinibandsweepsskipped

      - alert: InfinibandDiscoveryFailing
        expr: |
          max by (fabric, instance) (
            increase(ibfabric_exporter_discovery_failures_total[30m])) > 2.5
          unless on (fabric, instance) poller:infiniband_fault:bool
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Discovery keeps failing.
          description: >-
            {{ $labels.instance }} failed to discover the fabric three times or more in 30 minutes.
          runbook: docs/alerts.md#infinibanddiscoveryfailing

      - alert: InfinibandCollectorFailing
        expr: |
          max by (fabric, instance, collector) (ibfabric_exporter_collector_success) == 0
          unless on (fabric, instance) poller:infiniband_fault:bool
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A collector keeps failing.
          description: >-
            The {{ $labels.collector }} collector of {{ $labels.instance }} is failing.
          runbook: docs/alerts.md#infinibandcollectorfailing

      - alert: InfinibandCountersUnread
        expr: |
          count by (fabric, instance) (infiniband_node_unread)
          unless on (fabric, instance) poller:infiniband_fault:bool
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Nodes are up, but their counters cannot be read.
          description: >-
            {{ $labels.instance }} cannot read the counters of {{ $value }} nodes that are up.
          runbook: docs/alerts.md#infinibandcountersunread

      - alert: InfinibandStateNotSaved
        expr: min by (fabric, instance) (ibfabric_exporter_state_writable) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The exporter cannot save its totals.
          description: >-
            {{ $labels.instance }} cannot write to its state directory.
          runbook: docs/alerts.md#infinibandstatenotsaved

      - alert: InfinibandReloadFailed
        expr: min by (fabric, instance) (ibfabric_exporter_config_last_reload_successful) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The exporter refused its new settings.
          description: >-
            {{ $labels.instance }} still runs with its old settings.
          runbook: docs/alerts.md#infinibandreloadfailed
