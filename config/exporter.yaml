# Every setting of ibfabric_exporter, at its default. Each is also a flag, and flags win.
# Check changes with: ibfabric_exporter check-config --config.file=FILE

# Poll the whole subnet and sysfs, or read this host's sysfs alone and send no MAD. One of
# fabric|host. Needs a restart.
mode: fabric

web:
  # Where to listen, as :port, host:port or [IPv6]:port. It may be given several times. Needs a
  # restart.
  listen_address: [":10683"]
  config:
    # TLS and basic authentication, in exporter-toolkit's format. Needs a restart.
    file: ""
  # Where metrics are served. Needs a restart.
  telemetry_path: /metrics
  # Requests served at once, besides health checks. From 1 to 1000. Needs a restart.
  max_requests: 40
  # How long a client may take to read a whole response. From 100ms to 1h. Needs a restart.
  response_timeout: 1m
  # Accept POST on /-/pause, /-/resume, /-/sweep, /-/discover, /-/reload, /-/repaired and
  # /-/forget.
  enable_lifecycle: false

metrics:
  # Stamp traffic and wait samples with their port's read time, which keeps rates exact.
  timestamps: true
  # Put node_name and remote_node_name on every port series. A renamed node then starts new
  # series.
  node_names: false

fabric:
  # The local adapter, such as mlx5_0. If empty, the first with an active InfiniBand port. Needs a
  # restart.
  device: ""
  # The local port. If 0, the first active InfiniBand port. From 0 to 254. Needs a restart.
  port: 0
  # The partition of performance MADs. From 0x0001 to 0xffff. Needs a restart.
  p_key: 0xffff
  # The SL of performance MADs. From 0 to 15. Needs a restart.
  service_level: 0
  # A file that holds the subnet's M_Key, in hex with its 0x.
  m_key_file: ""
  # Names that replace node descriptions, in rdma-core's format. The default may be absent.
  node_name_map: /etc/rdma/ib-node-name-map
  # Its first group is the host label, in an adapter's name or else its description.
  host_pattern: ^(?!localhost\b|mlx\d_)([\w.-]+)( +(HCA-\d+|[a-z]+\d*_\w+|ib\w+))? *$
  # Saved output of ibnetdiscover, or a plan in CSV, to check the cabling against.
  expected_topology: ""

sweep:
  # How often every port's counters are read. From 10ms to 1h.
  interval: 15s

discovery:
  # How often the whole subnet is walked. Links under suspicion are checked at once. From 10ms to
  # 30d.
  interval: 5m
  # When a walk is given up. From 100ms to 1h.
  timeout: 5m

counters:
  # Read counters from the ports, or take those of OpenSM's PerfMgr. One of
  # fabric|opensm-plugin|opensm-dump. Needs a restart.
  source: fabric
  # Whether nearly full registers are cleared. With auto, only if no other manager does so. One of
  # auto|always|never.
  clear: auto
  # How long auto waits for another manager to clear a nearly full register. From 0s to 1d.
  clear_grace: 200s
  # The budget for reading and clearing fast registers between sweeps. From 100 to 100000.
  extra_mads_per_second: 2000

opensm:
  # Where the OpenSM plugin keeps its table. Needs a restart.
  plugin_directory: /run/ibfabric_opensm
  # The file that 'perfmgr dump_counters' writes. Needs a restart.
  dump_file: /var/log/opensm_port_counters.log

mad:
  # Performance MADs in flight. One that has had no reply for 400 ms no longer counts. From 2 to
  # 256.
  window: 64
  # Subnet management packets in flight, in checks and in discovery. Their lane has no flow
  # control. From 2 to 32.
  smp_window: 4
  # Requests in flight to one node. From 1 to 32.
  window_per_destination: 2
  # A cap on all MADs but discovery's. If 0, there is none. From 0 to 10000000.
  max_per_second: 0
  # How long a reply may take. One attempt of each request waits that long, and the others 200 ms.
  # From 1ms to 10s.
  timeout: 1200ms
  # How often a lost read is repeated. A clear never is. From 0 to 10.
  retries: 2
  # NVIDIA's vendor MADs in flight. A switch, or an adapter's port, gets one at a time. From 1 to
  # 128.
  vendor_window: 32
  # The budget of the firmware, chassis, cables and phy collectors together. From 1 to 100000.
  vendor_per_second: 3000
  # Write the first 64 MiB of MADs, except discovery's, to this pcap file, with keys zeroed. Needs
  # a restart.
  capture: ""

collector:
  # Export the verdict on each link, switch and host.
  health: true
  # Export state, names, rate and health of links and nodes.
  links: true
  # Export error and wait counters of every port.
  port_counters: true
  # Export traffic counters of every port.
  extended_counters: true
  # Export this host's adapters, from sysfs.
  sysfs: true
  # Export SL-to-VL maps.
  sl2vl: true
  # Export causes of receive errors and discards, on ports that have any.
  details: true
  # Export subnet managers and their failovers.
  subnet_manager: true
  # Export forward error correction counters.
  fec: false
  # Export wait per virtual lane and traffic per service level.
  lanes: false
  # Export the firmware version and boot time of NVIDIA's switches and adapters.
  firmware: false
  # Export the temperatures, fans and power supplies of NVIDIA's switches and adapters.
  chassis: false
  # Export the cables in NVIDIA's ports, with their temperature and light.
  cables: false
  # Export bit errors and retransmissions on NVIDIA's ports, and why each link last dropped.
  phy: false

sl2vl:
  # How often a pass over the SL-to-VL tables starts. From 10ms to 30d.
  interval: 1h
  # The daemon's budget for reading SL-to-VL tables. From 1 to 100000.
  smps_per_second: 200
  # The budget of the sl2vl command. From 1 to 100000.
  dump_smps_per_second: 5000

details:
  # How often error causes are read. From 10ms to 30d.
  interval: 15s

subnet_manager:
  # How often subnet managers are asked for their state. From 10ms to 30d.
  interval: 15s

fec:
  # How often FEC counters are read. From 10ms to 30d.
  interval: 1m

lanes:
  # How often VL and SL counters are read. From 10ms to 30d.
  interval: 1m

firmware:
  # How often firmware versions and boot times are read. From 10ms to 30d.
  interval: 5m

chassis:
  # How often temperatures, fans and power supplies are read. From 10ms to 30d.
  interval: 1m

cables:
  # How often cables and optics are read. A link that changes is read at once. From 10ms to 30d.
  interval: 5m

phy:
  # How often bit errors are read. The reason for a drop is read at once. From 10ms to 30d.
  interval: 5m

health:
  # How long a link must be down, slow or silent before that is a fault. From 0s to 1h.
  hold: 30s
  # How long a host or switch may take to bring all of its links up. From 0s to 1d.
  boot_time: 10m
  # How long errors are held against a link. From 1s to 7d.
  error_window: 2h
  # Symbol errors within that window that are a fault, up to 100 Gb/s. From 1 to 1000000000.
  symbol_errors: 240
  # The same on faster links. From 1 to 1000000000.
  fast_symbol_errors: 30
  # Receive errors within that window that are a fault. From 1 to 1000000000.
  receive_errors: 10
  # Link error recoveries within that window that are a fault. From 1 to 1000000000.
  link_recoveries: 6
  # Link integrity errors, or buffer overruns, within that window that are a fault. From 1 to
  # 1000000000.
  integrity_errors: 1
  # Errors in a register's first reading that are a fault, as a full register always is. From 1 to
  # 1000000000.
  old_errors: 1000
  # How long drops are held against a link. From 1s to 30d.
  flap_window: 1d
  # Drops within that window that are a fault, unless reboots explain them. From 1 to 100.
  flaps: 3
  # In how many of the last 15 minutes a link must discard packets for that to be a fault. From 1
  # to 15.
  discard_minutes: 3
  # The share of its capacity that a congested link loses to waiting, over some minutes. From 1 to
  # 100.
  congestion_percent: 25
  # A bit error rate before FEC of 1e-N is the fault bit_errors. From 1 to 18.
  raw_ber_exponent: 5
  # So is a rate of 1e-N after FEC and retransmission, from three errors up. From 1 to 18.
  symbol_ber_exponent: 14
  # Light that is less than this far above the module's own low limit is the fault optics. From 0
  # to 1000.
  light_margin_percent: 25

path:
  # Where sysfs is mounted.
  sysfs: /sys

sysfs:
  # How often this host's adapters are read. If 0, as often as the sweep. From 0s to 1h.
  interval: 0s
  # Read only the devices that match one of these shell patterns, such as mlx5_*.
  device_include: []
  # Never read the devices that match one of these shell patterns.
  device_exclude: []

state:
  # Where totals are saved. Each poller on a host needs its own. Needs a restart.
  directory: /var/lib/ibfabric_exporter
  # How long an absent port keeps its series and totals, unless its link has the fault down. From
  # 1s to 3650d.
  retention: 7d

events:
  # Log lines about errors and link changes. Further events are only counted. From 0 to 1000000.
  max_per_minute: 120
  # Recent events kept for the API and the status page. From 0 to 100000.
  keep: 1000

log:
  # The least severe lines that are logged. One of debug|info|warn|error.
  level: info
  # The form of log lines. One of logfmt|json.
  format: logfmt
