"""Every query of every dashboard, in Prometheus, on the exporter, on an eventful ibsim fabric."""

import re
from contextlib import suppress

import pytest
from hurried import MINUTE, hurried_prometheus, keep_doing, wait_for_history

from simulation import Lab, fat_tree
from simulation.dashboards import View, targets, variables
from simulation.nvidia_devices import COLLECTORS, PRELOAD, NvidiaDevices
from simulation.prometheus import scrape_job

ERRORS = {
    "SymbolErrorCounter": "symbol_error",
    "PortRcvErrors": "port_rcv_errors",
    "LinkErrorRecoveryCounter": "link_error_recovery",
    "LinkDownedCounter": "link_downed",
    "LocalLinkIntegrityErrors": "local_link_integrity_errors",
    "ExcessiveBufferOverrunErrors": "excessive_buffer_overrun_errors",
    "PortXmitDiscards": "port_xmit_discards",
    "PortRcvRemotePhysicalErrors": "port_rcv_remote_physical_errors",
    "PortRcvSwitchRelayErrors": "port_rcv_switch_relay_errors",
    "PortXmitConstraintErrors": "port_xmit_constraint_errors",
    "PortRcvConstraintErrors": "port_rcv_constraint_errors",
    "VL15Dropped": "VL15_dropped",
}
OFTEN = [f"--{name}.interval=1s" for name in ("details", "lanes", "sl2vl", "subnet-manager")]


class HostTree:
    """The sysfs of a host that has one of the simulated adapters."""

    def __init__(self, root, adapter):
        self.root = root
        guid = ":".join(re.findall("....", f"{adapter.guid:016x}"))
        self.write(
            {
                "node_guid": guid,
                "board_id": "MT_0000000223",
                "fw_ver": "20.39.1002",
                "ports/1/state": "4: ACTIVE",
                "ports/1/phys_state": "5: LinkUp",
                "ports/1/link_layer": "InfiniBand",
                "ports/1/rate": "200 Gb/sec (4X HDR)",
            }
        )
        self.set_counters(0)

    def set_counters(self, count):
        files = [*ERRORS.values(), "port_xmit_data", "port_rcv_data"]
        self.write({f"ports/1/counters/{name}": count for name in files})
        self.write(
            {"ports/1/hw_counters/packet_seq_err": count, "diag_counters/sq_num_tree": count}
        )

    def write(self, files):
        for name, value in files.items():
            path = self.root / "class/infiniband/mlx5_0" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            (self.root / "next").write_text(f"{value}\n")
            (self.root / "next").replace(path)


def set_errors(fabric, port, count):
    fabric.set(port, **dict.fromkeys(ERRORS, count))
    fabric.set(port, "PortRcvErrorDetails", PortLocalPhysicalErrors=count)
    fabric.set(port, "PortXmitDiscardDetails", PortInactiveDiscards=count)


@pytest.fixture(scope="module")
def answers():
    """The first answer with data to each query, and each variable's menu."""
    with Lab() as lab:
        topology = fat_tree(hosts=8, radix=4)
        chosen, noisy = topology["leaf0001"][3], topology["leaf0002"][1]
        topology.connect(noisy, noisy.peer, "4xSDR")
        fabric = lab.fabric(topology, opensm=None)
        opensm = lab.opensm(fabric, {"qos": "TRUE"})
        for port in (chosen, chosen.peer):
            set_errors(fabric, port, 1)
        host = HostTree(lab.new_directory("sysfs"), topology.adapters[1])
        poller = lab.exporter(fabric, "--counters.clear=never", *OFTEN)
        # OpenSM on ibsim dies of the lanes collector's queries, so they go to a second fabric.
        twin = lab.fabric(topology)
        devices = NvidiaDevices(twin)
        devices.set(topology["spine0000"], firmware="31.2010.6102")
        devices.blame(chosen, reason=2)
        lanes_poller = lab.exporter(
            twin,
            "--collector.lanes",
            "--collector.fec",
            *OFTEN,
            *COLLECTORS,
            *(f"--{name}.interval=1s" for name in ("fec", "firmware", "chassis", "cables", "phy")),
            preload=[PRELOAD],
            environment=devices.steering,
        )
        agent = lab.exporter(None, "--mode=host", f"--path.sysfs={host.root}")
        agents = scrape_job([agent.address], "infiniband-hosts")
        prometheus = hurried_prometheus(lab, poller, lanes_poller, agents)
        wait_for_history(prometheus, minutes=2)

        opensm.stop()
        lab.opensm(fabric, {"qos": "TRUE", "qos_sl2vl": ",".join(["0", "1"] * 7 + ["15"] * 2)})
        for port in (chosen, chosen.peer):
            set_errors(fabric, port, 3)
            fabric.set(port, VL15Dropped=65535)
        fabric.add(noisy, PortRcvErrors=50)
        twin.set(chosen, "PortVLXmitWaitCounters", PortVLXmitWaitCounters0=5)
        host.set_counters(5)
        # A first answer with only the link between switches would have no host column.
        for series in "link:infiniband_verdict:info", "link:infiniband_fault:info":
            prometheus.wait_for(series + '{host!=""}')

        guid = chosen.labels["guid"]
        chosen_values = {"fabric": "simulated", "job": "infiniband", "instance": ".+"}
        chosen_values |= {"switch": guid, "node": guid, "port": "3", "host": agent.address}
        chosen_values |= {"hosts": "gpu0000", "leaves": f"{guid}|{noisy.labels['guid']}"}
        view = View(chosen_values, seconds=30 * MINUTE, step=MINUTE)
        series = {name: [] for name, _, _ in targets()}

        def all_have_data():
            for name, _, target in targets():
                series[name] = series[name] or view.run(prometheus, target)
            return all(series.values())

        with suppress(TimeoutError):  # The tests show what is missing.
            keep_doing(
                lambda s: fabric.set(noisy, PortXmitWait=int(2e7 * s)), all_have_data, "data"
            )
        menus = {name: view.options(prometheus, variable) for name, variable in variables()}
        return view, series, menus


def labels_used(panel, target):
    if panel["type"] == "nodeGraph":
        return {"id", "color", *(["title"] if target["refId"] == "nodes" else ["source", "target"])}
    return set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))


def test_every_query_returns_data_with_the_labels_of_its_legend(answers):
    _, series, _ = answers
    assert all(series.values()), ", ".join(name for name in series if not series[name])
    for name, panel, target in targets():
        assert all(labels_used(panel, target) <= set(labels) for labels in series[name]), name


def test_every_column_of_a_table_is_filled(answers):
    _, series, _ = answers
    for name, panel, _ in targets():
        if panel["type"] == "table":
            columns = panel["transformations"][1]["options"]["include"]["names"]
            siblings = [found for other, found in series.items() if other[:-3] == name[:-3]]
            labels = {label for found in siblings for row in found for label in row}
            assert {column for column in columns if not column.startswith("Value")} <= labels, name


def test_the_map_has_every_switch_and_every_pair_of_neighbors(answers):
    _, series, _ = answers
    nodes, edges = (series[f"overview: Switches [{frame}]"] for frame in ("nodes", "edges"))
    assert len(nodes) == 6 and len(edges) == 8
    assert {edge[end] for edge in edges for end in ("source", "target")} == {n["id"] for n in nodes}


def test_every_menu_offers_the_chosen_value_and_nodes_by_name(answers):
    view, _, menus = answers
    for name, menu in menus.items():
        chosen = view.variables[name.partition("$")[2]]
        assert any(re.fullmatch(chosen, value) for value in menu), name
    guid = view.variables["switch"]
    assert menus["switch: $switch"][guid] == f"leaf0001 {guid}"
