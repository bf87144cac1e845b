# What each port's error counters did, as series that exist only where something happened. They are
# for the Switch dashboard and for rules of your own. No shipped alert needs this file.
groups:
  - name: infiniband-port-errors
    interval: 1m  # The offsets and the one-minute windows below depend on it.
    rules:
      # Each poller's exact increase since the last evaluation. Longer windows sum these few
      # series. The 30 s let a scrape in progress finish, and the range bridges a failed one.
      - record: port:infiniband_errors:increase1m
        labels: {counter: symbol_errors}
        expr: |
          (last_over_time(infiniband_port_symbol_errors_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_symbol_errors_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: receive_errors}
        expr: |
          (last_over_time(infiniband_port_receive_errors_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_receive_errors_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: link_error_recoveries}
        expr: |
          (last_over_time(infiniband_port_link_error_recoveries_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_link_error_recoveries_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: local_link_integrity_errors}
        expr: |
          (last_over_time(infiniband_port_local_link_integrity_errors_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_local_link_integrity_errors_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: excessive_buffer_overrun_errors}
        expr: |
          (last_over_time(infiniband_port_excessive_buffer_overrun_errors_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_excessive_buffer_overrun_errors_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: link_errors}
        expr: |
          (last_over_time(infiniband_port_link_errors_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_link_errors_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: transmit_discards}
        expr: |
          (last_over_time(infiniband_port_transmit_discards_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_transmit_discards_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: link_downed}
        expr: |
          (last_over_time(infiniband_port_link_downed_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_link_downed_total[5m] offset 90s) > 0
      - record: port:infiniband_errors:increase1m
        labels: {counter: sl2vl_changes}
        expr: |
          (last_over_time(infiniband_port_sl2vl_changes_total[5m] offset 30s) > 0)
          - last_over_time(infiniband_port_sl2vl_changes_total[5m] offset 90s) > 0
