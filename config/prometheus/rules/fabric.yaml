# Faults that are wider than a link, each as one alert.
groups:
  - name: infiniband-fabric
    interval: 1m
    rules:
      - alert: InfinibandSwitchUnreachable
        expr: |
          topk by (fabric, guid) (1, max by (fabric, instance, guid, node_name) (
            infiniband_switch_unreachable
            unless on (fabric, instance) ibfabric_exporter_fabric_up == 0))
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
          instance: ""
          action: Check the switch's power and its management port.
        annotations:
          summary: A switch does not answer.
          description: >-
            {{ $labels.node_name }} ({{ $labels.guid }}) does not answer. The {{ $value }} links
            that it takes with it raise no alerts of their own.
          link: "http://{{ $labels.instance }}/#node={{ $labels.guid }}"
          runbook: docs/alerts.md#infinibandswitchunreachable

      - alert: InfinibandHostsOff
        expr: |
          count by (fabric) (group by (fabric, guid) (
            infiniband_host_off unless on (fabric, instance) ibfabric_exporter_fabric_up == 0))
        for: 20m
        keep_firing_for: 2m
        labels:
          severity: info
          action: If one of them is running, check its cables. If it is gone for good, forget it.
        annotations:
          summary: Hosts have all of their links down.
          description: >-
            Hosts that are off: {{ $value }}. Among them:
            {{- range printf "topk(20, group by (guid, host) (infiniband_host_off{fabric=%q}))"
            $labels.fabric | query | sortByLabel "host" }}
            {{ or .Labels.host .Labels.guid }}{{ end }}.
          runbook: docs/alerts.md#infinibandhostsoff

      - alert: InfinibandSubnetManagerLost
        expr: |
          max by (fabric) (infiniband_subnet_manager_masters) == 0
          unless on (fabric) max by (fabric) (ibfabric_exporter_fabric_up) == 0
        for: 2m
        keep_firing_for: 2m
        labels:
          severity: critical
          action: Start OpenSM or UFM.
        annotations:
          summary: No subnet manager is master.
          description: >-
            Fabric {{ $labels.fabric }} has no master subnet manager: links that come up stay
            unusable, and nothing is routed around a failure.
          runbook: docs/alerts.md#infinibandsubnetmanagerlost

      - alert: InfinibandSubnetManagerConflict
        expr: min by (fabric) (infiniband_subnet_manager_masters) > 1
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: critical
          action: Stop the one that should not run.
        annotations:
          summary: Several subnet managers are master.
          description: >-
            Fabric {{ $labels.fabric }} has {{ $value }} master subnet managers.
          runbook: docs/alerts.md#infinibandsubnetmanagerconflict

      - alert: InfinibandSubnetManagerFailover
        expr: max by (fabric) (increase(infiniband_subnet_manager_failovers_total[30m])) > 0
        labels:
          severity: warning
          action: Find out what happened to the old master.
        annotations:
          summary: Another subnet manager took over.
          description: >-
            The master subnet manager of fabric {{ $labels.fabric }} changed.
            {{- range printf "group by (node_name) (%s{fabric=%q,state='master'})"
            "infiniband_subnet_manager_info" $labels.fabric | query }}
            It now runs on {{ .Labels.node_name }}.{{ end }}
          runbook: docs/alerts.md#infinibandsubnetmanagerfailover

      - record: fabric:infiniband_standby_subnet_managers:count
        expr: |
          count by (fabric) (
            group by (fabric, guid, port) (infiniband_subnet_manager_info{state="standby"}))
          or 0 * max by (fabric) (infiniband_subnet_manager_masters)

      - alert: InfinibandStandbySubnetManagerLost
        expr: |
          fabric:infiniband_standby_subnet_managers:count
            < max_over_time(fabric:infiniband_standby_subnet_managers:count[1d])
          and on (fabric) infiniband_subnet_manager_masters > 0
        for: 10m
        keep_firing_for: 2m
        labels:
          severity: warning
          action: Start the subnet manager that has stopped.
        annotations:
          summary: A standby subnet manager is gone.
          description: >-
            Standby subnet managers left in fabric {{ $labels.fabric }}: {{ $value }}.
          runbook: docs/alerts.md#infinibandstandbysubnetmanagerlost

      # The cause is that nobody clears them, however many there are.
      - alert: InfinibandRegistersStuck
        expr: count by (fabric) (link:infiniband_fault:info{fault="register_stuck"})
        for: 15m
        keep_firing_for: 2m
        labels:
          severity: warning
          action: Let the exporter clear full registers, or repair the manager that should.
        annotations:
          summary: Full registers are hiding errors or congestion.
          description: >-
            Links with a full register: {{ $value }}. Among them:
            {{- range printf "topk(5, link:infiniband_fault:info{fabric=%q,fault='register_stuck'})"
            $labels.fabric | query | sortByLabel "node_name" }}
            {{ .Labels.node_name }} port {{ .Labels.port }} <->
            {{ .Labels.remote_node_name }} port {{ .Labels.remote_port }}.{{ end }}
          runbook: docs/alerts.md#infinibandregistersstuck

      - alert: InfinibandSl2vlChanged
        expr: count by (fabric) (link:infiniband_fault:info{fault="sl2vl_changed"})
        labels:
          severity: warning
          action: If nobody changed the QoS settings, check which subnet manager is master.
        annotations:
          summary: SL2VL maps have changed.
          description: >-
            Links whose map changed recently: {{ $value }}. Among them:
            {{- range printf "topk(5, link:infiniband_fault:info{fabric=%q,fault='sl2vl_changed'})"
            $labels.fabric | query | sortByLabel "node_name" }}
            {{ .Labels.node_name }} port {{ .Labels.port }} <->
            {{ .Labels.remote_node_name }} port {{ .Labels.remote_port }}.{{ end }}
          runbook: docs/alerts.md#infinibandsl2vlchanged
