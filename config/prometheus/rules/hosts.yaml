# Host agents. These rules also work on hosts that no poller sees, such as RoCE ones.
groups:
  - name: infiniband-hosts
    interval: 1m
    rules:
      # An agent's host is its target's address, without the domain and the port.
      - record: agent:infiniband_up:bool
        expr: |
          label_replace(max by (fabric, instance) (up{job="infiniband-hosts"}),
            "host", "$1", "instance", `(\d+\.[\d.]+|\[.*\]|[^.:]+).*`)

      # Where a poller reports the link, or a lost switch or subnet manager, that alert is enough.
      - alert: InfinibandAdapterFault
        expr: |
          max by (fabric, instance, device, guid, port, fault, faults, action) (
            infiniband_host_port_verdict{fault!="congested"}
            unless on (guid, port) label_join(label_join(
              group by (remote_guid, remote_port) (infiniband_link_verdict{
                remote_guid!="", fault!~"congested|register_stuck|sl2vl_changed"}),
              "guid", "", "remote_guid"), "port", "", "remote_port")
            unless (infiniband_host_port_verdict{fault="down"}
              and on (fabric) infiniband_switch_unreachable)
            unless (infiniband_host_port_verdict{fault="not_active"}
              and on (fabric) infiniband_subnet_manager_masters == 0))
          * on (fabric, instance) group_left (host) agent:infiniband_up:bool
        for: 1m
        keep_firing_for: 2m
        labels: {severity: warning, faults: ""}
        annotations:
          summary: A host reports a fault of one of its own ports.
          description: >-
            {{ $labels.host }} {{ $labels.device }} port {{ $labels.port }}:
            {{ $labels.faults | reReplaceAll "," ", " }}.
          link: "http://{{ $labels.instance }}/"
          runbook: docs/alerts.md#infinibandadapterfault

      # Each host port's far end. Join it on (instance, device, port). The fabric label is the
      # poller's, since one host can have ports on several fabrics.
      - record: host_port:infiniband_peer:info
        expr: |
          group by (instance, device, guid, port) (infiniband_host_port_up)
          * on (guid, port)
          group_left (fabric, node_name, remote_guid, remote_port, remote_node_name)
          topk by (guid, port) (1, infiniband_port_info{node_type="adapter"})

      # Timeouts, sequence errors and receiver-not-ready answers, as mlx5 and mlx4 name them.
      - record: host_port:infiniband_transport_errors:rate5m
        expr: |
          sum by (fabric, instance, device, guid, port) (
            rate(infiniband_host_hw_events_total{
              counter=~"(local_ack_timeout|packet_seq|implied_nak_seq|rnr_nak_retry)_err"}[5m]) > 0
            or rate(infiniband_host_diag_events_total{
              counter=~"sq_num_(tree|rree|oos|rnr)"}[5m]) > 0)

      # The wait outlasts the timeouts that a rebooting peer causes.
      - alert: InfinibandAdapterTransportErrors
        expr: |
          ((host_port:infiniband_transport_errors:rate5m > 1)
            * on (instance, device, port)
            group_left (fabric, remote_guid, remote_port, remote_node_name)
            host_port:infiniband_peer:info
          or on (instance, device, port) host_port:infiniband_transport_errors:rate5m > 1)
          * on (instance) group_left (host) max by (instance, host) (agent:infiniband_up:bool)
        for: 15m
        labels:
          severity: warning
          action: Look for link alerts and dead peers.
        annotations:
          summary: An adapter keeps having to resend.
          description: >-
            {{ $labels.instance }} {{ $labels.device }}
            {{- if $labels.port }} port {{ $labels.port }}{{ end }}
            {{- if $labels.remote_guid }} <->
            {{ $labels.remote_node_name }} port {{ $labels.remote_port }}{{ end }}
            has {{ $value | humanize }} transport errors a second.
          link: "http://{{ $labels.instance }}/"
          runbook: docs/alerts.md#infinibandadaptertransporterrors

      - alert: InfinibandHostAgentDown
        expr: agent:infiniband_up:bool == 0 unless on (host) infiniband_host_off
        for: 30m
        labels:
          severity: info
          action: Start the agent, or take the host off the list of targets.
        annotations:
          summary: A host agent cannot be scraped.
          description: >-
            {{ $labels.instance }} has not answered for 30 minutes.
          runbook: docs/alerts.md#infinibandhostagentdown
