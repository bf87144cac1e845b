# Counts over the whole fabric, which change rarely and would make the dashboards slow.
groups:
  - name: infiniband-inventory
    interval: 2m
    rules:
      - record: fabric:infiniband_links:count
        expr: max by (fabric) (count by (fabric, instance) (infiniband_link_info))

      # Each fault as seen from both ends of its link.
      - record: link_end:infiniband_fault:bool
        expr: |
          group by (fabric, guid, port, fault) (
            link:infiniband_fault:info
            or label_join(label_join(
              group by (fabric, remote_guid, remote_port, fault) (
                link:infiniband_fault:info{remote_guid!=""}),
              "guid", "", "remote_guid"), "port", "", "remote_port"))

      # The edges of the map. A browser cannot lay out many more.
      - record: switch_pair:infiniband_links:top1000
        expr: |
          topk by (fabric) (1000, max by (fabric, guid, remote_guid) (
            count by (fabric, instance, guid, remote_guid) (
              infiniband_link_info{node_type="switch", remote_node_type="switch"})))

      - record: fabric:infiniband_sl2vl_maps:count
        expr: max by (fabric, map) (count by (fabric, instance, map) (infiniband_port_sl2vl_info))

      - record: fabric:infiniband_sl2vl_unusable:count
        expr: |
          max by (fabric, sls, reason) (
            count by (fabric, instance, sls, reason) (infiniband_port_sl2vl_unusable))
