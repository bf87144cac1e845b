"""The whole /metrics page against a committed copy. IBFABRIC_UPDATE=1 rewrites the copy."""

import os
import re
from contextlib import suppress
from pathlib import Path

from host_tree import HostTree
from simulation import fat_tree, wait_until

GOLDEN = Path(__file__).parents[1] / "fixtures/metrics.prom"
# These follow the clock or the process, and ibsim counts every MAD as traffic.
VOLATILE = re.compile(
    r"process_.*"
    r"|.*_(duration|timestamp)_seconds"
    r"|ibfabric_exporter_(sweeps|sweeps_skipped|mads_sent|mad_failures|discoveries)_total"
    r"|ibfabric_exporter_(link_checks_total|extra_reads_total|state_bytes)"
    r"|infiniband_port_(transmit|receive)_(bytes|packets)_total"
    r"|infiniband_port_transmit_discards_total"
)
SAMPLE = re.compile(r"(\w+)(\{.*\})? (\S+)( \d+)?")


def masked(line):
    name, labels, value, stamp = SAMPLE.fullmatch(line).groups("")
    if name == "ibfabric_exporter_build_info":
        labels = re.sub(r'"[^"]*"', '"*"', labels)
    return f"{name}{labels} {'*' if VOLATILE.fullmatch(name) else value}{stamp and ' TIME'}"


def comparable(page):
    """Families and their samples may come in any order."""
    families = []
    for family in page.split("# HELP ")[1:]:
        help_line, type_line, *samples = family.splitlines()
        families.append([f"# HELP {help_line}", type_line, *sorted(map(masked, samples))])
    return [line for family in sorted(families) for line in family]


def sysfs_flag(root):
    host = HostTree(root, symbol_errors=3)
    port = host.counter.parents[1]
    (port / "hw_counters").mkdir()
    for name, value in {
        "../../board_id": "MT_0000000223",
        "../../fw_ver": "20.39.1002",
        "../../hca_type": "MT4123",
        "link_layer": "InfiniBand",
        "phys_state": "5: LinkUp",
        "rate": "200 Gb/sec (4X HDR)",
        "counters/port_xmit_data": 1000,
        "counters/port_rcv_packets": 20,
        "hw_counters/out_of_sequence": 5,
    }.items():
        (port / name).write_text(f"{value}\n")
    return host.flag


def test_the_page_is_the_golden_one(lab, tmp_path):
    topology = fat_tree(hosts=4, radix=4)
    plan = tmp_path / "expected.net"
    plan.write_text(lab.fabric(topology).tool("ibnetdiscover"))
    noisy, narrow, unplugged = (adapter[1] for adapter in topology.adapters[1:])
    topology.connect(narrow, narrow.peer, "1xHDR")
    fabric = lab.fabric(topology, opensm={"qos": "TRUE"})
    # The fec and lanes collectors stay off: on ibsim their requests crash OpenSM.
    exporter = lab.exporter(
        fabric,
        "--counters.clear=never",
        *(f"--{name}.interval=250ms" for name in ("details", "subnet-manager")),
        f"--fabric.expected-topology={plan}",
        sysfs_flag(tmp_path / "sys"),
    )

    def has_read_everything():
        metrics = exporter.scrape()
        tables = metrics.value("infiniband_sl2vl_tables")
        has_tables = tables and metrics.value("infiniband_sl2vl_tables_read") == tables
        return has_tables and metrics.value("infiniband_subnet_manager_masters") == 1

    wait_until(has_read_everything, "the first round of each collector")
    exporter.wait_for_sweeps()
    fabric.set(noisy, PortRcvErrors=7)
    fabric.set(noisy.peer, SymbolErrorCounter=65535)
    exporter.wait_for("infiniband_port_register_saturated", 1, noisy.peer)
    fabric.unlink(unplugged)
    exporter.wait_for("infiniband_port_cabling_mismatch", 1, unplugged.peer, kind="missing")

    def page():
        return comparable(exporter.scrape().text)

    if os.environ.get("IBFABRIC_UPDATE"):
        exporter.wait_for_sweeps(20)
        GOLDEN.write_text("\n".join(page()) + "\n")
    golden = GOLDEN.read_text().splitlines()
    # Collectors have intervals of their own, so the page settles over several sweeps.
    with suppress(TimeoutError):
        wait_until(lambda: page() == golden, "the golden page")
        return
    assert page() == golden
