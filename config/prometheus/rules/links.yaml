# The exporter judges each link, by its health.* settings. These rules merge the pollers' verdicts
# and give a link one alert, named after its worst fault. They need only the health collector.
groups:
  - name: infiniband-links
    interval: 10s
    rules:
      # Of pollers that disagree, the one that knows of more faults speaks for the link.
      - record: link:infiniband_verdict:info
        expr: |
          group without (job, shard) (topk by (fabric, guid, port) (1,
            infiniband_link_verdict * on (fabric, instance, guid, port) group_left ()
              count by (fabric, instance, guid, port) (infiniband_link_fault)
            unless on (fabric, instance) ibfabric_exporter_fabric_up == 0))

      - record: port:infiniband_settled_errors:increase2h
        expr: |
          max by (fabric, guid, port, remote_guid, remote_port, counter) (
            infiniband_port_recent_errors)

      # Prometheus expands each label and annotation of each alert at every evaluation. That is
      # most of what these rules cost.
      - alert: InfinibandLinkFlapping
        expr: link:infiniband_verdict:info{fault="flapping"}
        keep_firing_for: 2m  # Carries an alert over a failed scrape.
        # An empty value takes a label off the alert, which then stays the same alert when the link
        # gains a lesser fault or another poller takes over. Annotations still see the label.
        labels: &warning {severity: warning, instance: "", faults: ""}
        annotations:
          <<: &link
            description: >-
              {{ $labels.node_name }} port {{ $labels.port }}
              {{- with $labels.panel }} (panel {{ . }}){{ end }} <->
              {{ if $labels.remote_port }}{{ $labels.remote_node_name }}
              port {{ $labels.remote_port }}{{ else }}an unknown node{{ end }}
              {{- with $labels.remote_panel }} (panel {{ . }}){{ end }}
              {{- with $labels.serial_number }}, cable {{ . }}{{ end }}:
              {{ $labels.faults | reReplaceAll "," ", " }}.
            link: "http://{{ $labels.instance }}/#node={{ $labels.guid }}&port={{ $labels.port }}"
          summary: A link keeps going down.
          details: >-
            {{ range printf "max(infiniband_link_recent_drops{fabric=%q,guid=%q,port=%q})"
            $labels.fabric $labels.guid $labels.port | query }}Drops: {{ .Value }}.{{ end }}
          runbook: docs/alerts.md#infinibandlinkflapping

      - alert: InfinibandSwitchLinkDown
        expr: link:infiniband_verdict:info{fault="down", remote_node_type="switch"}
        for: 30s
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link between two switches is down.
          runbook: docs/alerts.md#infinibandswitchlinkdown

      - alert: InfinibandHostLinkDown
        expr: link:infiniband_verdict:info{fault="down", remote_node_type!="switch"}
        for: 30s
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A running host has a link that is down.
          runbook: docs/alerts.md#infinibandhostlinkdown

      - alert: InfinibandLinkNotActive
        expr: |
          link:infiniband_verdict:info{fault="not_active"}
          unless on (fabric) max by (fabric) (infiniband_subnet_manager_masters) == 0
        for: 2m
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link is physically up but carries no traffic.
          runbook: docs/alerts.md#infinibandlinknotactive

      - alert: InfinibandLinkPeerSilent
        expr: link:infiniband_verdict:info{fault="peer_silent"}
        for: 2m
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link is up, but one end does not answer.
          runbook: docs/alerts.md#infinibandlinkpeersilent

      - alert: InfinibandLinkDegraded
        expr: link:infiniband_verdict:info{fault="degraded"}
        for: 1m
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link runs below its width or speed.
          details: >-
            {{ range $i, $_ := printf
            "group by (reason, actual, expected) (%s{fabric=%q,guid=%q,port=%q})"
            "infiniband_port_degraded" $labels.fabric $labels.guid $labels.port | query
            | sortByLabel "reason" }}{{ if $i }} {{ end -}}
            Its {{ .Labels.reason }} is {{ .Labels.actual }}, not {{ .Labels.expected }}.{{ end }}
          runbook: docs/alerts.md#infinibandlinkdegraded

      - alert: InfinibandLinkErrors
        expr: link:infiniband_verdict:info{fault="errors"}
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link has physical errors.
          details: >-
            Recent errors:
            {{- $query := "port:infiniband_settled_errors:increase2h{fabric=%q,guid=%q,port=%q}" }}
            {{- range printf $query $labels.fabric $labels.guid $labels.port | query
            | sortByLabel "counter" }}
            {{ $labels.node_name }} counted {{ printf "%.0f" .Value }} {{ .Labels.counter }}.
            {{- end }}
            {{- range printf $query $labels.fabric $labels.remote_guid $labels.remote_port | query
            | sortByLabel "counter" }}
            {{ $labels.remote_node_name }} counted {{ printf "%.0f" .Value }} {{ .Labels.counter }}.
            {{- end }}
          runbook: docs/alerts.md#infinibandlinkerrors

  # Faults that can wait a minute, and that many links may have at once.
  - name: infiniband-links-slow
    interval: 1m
    rules:
      - record: link:infiniband_fault:info
        expr: |
          group by (fabric, guid, port, remote_guid, remote_port, fault, host,
                    node_name, node_type, remote_node_name, remote_node_type) (
            topk by (fabric, guid, port, fault) (1, infiniband_link_fault
              unless on (fabric, instance) ibfabric_exporter_fabric_up == 0))

      - alert: InfinibandLinkBitErrors
        expr: link:infiniband_verdict:info{fault="bit_errors"}
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link's bit error rate is too high.
          runbook: docs/alerts.md#infinibandlinkbiterrors

      - alert: InfinibandLinkOptics
        expr: link:infiniband_verdict:info{fault="optics"}
        for: 5m
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link's module has too little light, or raises an alarm.
          runbook: docs/alerts.md#infinibandlinkoptics

      - alert: InfinibandLinkOldErrors
        expr: link:infiniband_verdict:info{fault="old_errors"}
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link had many errors before the exporter first read it.
          runbook: docs/alerts.md#infinibandlinkolderrors

      - alert: InfinibandLinkDiscards
        expr: link:infiniband_verdict:info{fault="discards"}
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A link keeps discarding packets.
          runbook: docs/alerts.md#infinibandlinkdiscards

      - alert: InfinibandLinkCongested
        expr: link:infiniband_verdict:info{fault="congested"}
        for: 15m
        keep_firing_for: 2m
        labels: {<<: *warning, severity: info}
        annotations:
          <<: *link
          summary: A link is congested for long periods.
          runbook: docs/alerts.md#infinibandlinkcongested

      - alert: InfinibandLinkMiscabled
        expr: link:infiniband_verdict:info{fault="miscabled"}
        for: 2m
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: A cable is not where the expected topology has it.
          runbook: docs/alerts.md#infinibandlinkmiscabled

      # A switch that has never been seen is one alert, however many links it should have.
      - record: node:infiniband_missing_links:count
        expr: |
          count by (fabric, remote_guid, remote_node_name) (
            link:infiniband_verdict:info{fault="missing"}) > 2

      - alert: InfinibandNodeLinksMissing
        expr: |
          max by (fabric, expected_guid, expected_node_name) (label_join(label_join(
            node:infiniband_missing_links:count,
            "expected_guid", "", "remote_guid"), "expected_node_name", "", "remote_node_name"))
        for: 20m
        keep_firing_for: 2m
        labels:
          severity: warning
          action: Power the switch, or take it out of the expected topology.
        annotations:
          summary: A switch lacks several of its expected links.
          description: >-
            {{ $value }} expected links to {{ $labels.expected_node_name }}
            ({{ $labels.expected_guid }}) are missing.
          runbook: docs/alerts.md#infinibandnodelinksmissing

      - alert: InfinibandLinkMissing
        expr: |
          link:infiniband_verdict:info{fault="missing"}
          unless on (fabric, remote_guid, remote_node_name) node:infiniband_missing_links:count
          unless on (fabric, guid)
            label_join(node:infiniband_missing_links:count, "guid", "", "remote_guid")
        for: 20m
        keep_firing_for: 2m
        labels: *warning
        annotations:
          <<: *link
          summary: An expected link is missing.
          runbook: docs/alerts.md#infinibandlinkmissing
