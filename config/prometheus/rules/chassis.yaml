# Heat, fans and power supplies. They need --collector.chassis.
groups:
  - name: infiniband-chassis
    interval: 1m
    rules:
      - alert: InfinibandNodeHot
        expr: |
          max by (fabric, guid, sensor) (
            infiniband_node_temperature_celsius > infiniband_node_temperature_limit_celsius - 10)
          * on (fabric, guid) group_left (node_name)
          topk by (fabric, guid) (1, group by (fabric, guid, node_name) (infiniband_node_up))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A switch or adapter is close to its temperature limit, or above it.
          description: >-
            {{ $labels.node_name }} ({{ $labels.guid }}) has {{ $value | printf "%.0f" }} °C
            at sensor {{ $labels.sensor }}.
          runbook: docs/nvidia.md#infinibandnodehot

      - alert: InfinibandFanFailed
        expr: |
          (max by (fabric, guid, fan) (infiniband_node_fan_ok) == 0)
          * on (fabric, guid) group_left (node_name)
          topk by (fabric, guid) (1, group by (fabric, guid, node_name) (infiniband_node_up))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A switch's fan is too slow or too fast.
          description: >-
            Fan {{ $labels.fan }} of {{ $labels.node_name }} ({{ $labels.guid }}) has failed.
          runbook: docs/nvidia.md#infinibandfanfailed

      - alert: InfinibandPowerSupplyFailed
        expr: |
          (max by (fabric, guid, supply) (infiniband_node_power_supply_ok) == 0)
          * on (fabric, guid) group_left (node_name)
          topk by (fabric, guid) (1, group by (fabric, guid, node_name) (infiniband_node_up))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A switch's power supply gives no power.
          description: >-
            Supply {{ $labels.supply }} of {{ $labels.node_name }} ({{ $labels.guid }}) has failed.
          runbook: docs/nvidia.md#infinibandpowersupplyfailed
