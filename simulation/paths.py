"""Where the programs are. IBFABRIC_BUILD selects another build, such as build/asan."""

import os
import sysconfig
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("IBFABRIC_BUILD", REPOSITORY / "build/release")).resolve()
EXPORTER = BUILD / "ibfabric_exporter"

DEPS = Path(os.environ.get("IBFABRIC_DEPS", REPOSITORY / "build/deps")).resolve()
_SERVERS = DEPS / "servers"
OPENSM = _SERVERS / "usr/sbin/opensm"
PROMETHEUS = _SERVERS / "usr/bin/prometheus"
PROMETHEUS_PAGES = _SERVERS / "usr/share/prometheus/web"
PROMTOOL = Path(os.environ.get("IBFABRIC_PROMTOOL", _SERVERS / "usr/bin/promtool"))
ALERTMANAGER = DEPS / "alertmanager/usr/bin/prometheus-alertmanager"
AMTOOL = ALERTMANAGER.with_name("amtool")
MSTFLINT = DEPS / "mstflint"
SLURM = DEPS / "slurm"

UMAD2SIM = Path(f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/umad2sim/libumad2sim.so")
