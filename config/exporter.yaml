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
  # Accept POST on /-/pause, /-/resume, /-/sweep and /-/reload.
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

collector:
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
  # How long an absent port keeps its series and totals. From 1s to 3650d.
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
