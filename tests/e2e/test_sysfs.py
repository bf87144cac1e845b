"""This host's adapters, from sysfs trees."""

import os
import subprocess

import pytest

from simulation import PROMTOOL, Metrics

HW_EVENTS = "infiniband_host_hw_events_total"
DIAG_EVENTS = "infiniband_host_diag_events_total"
PORT_COUNTERS = {
    "symbol_error": "symbol_errors",
    "link_error_recovery": "link_error_recoveries",
    "link_downed": "link_downed",
    "port_rcv_errors": "receive_errors",
    "port_rcv_remote_physical_errors": "receive_remote_physical_errors",
    "port_rcv_switch_relay_errors": "receive_switch_relay_errors",
    "port_xmit_discards": "transmit_discards",
    "port_xmit_constraint_errors": "transmit_constraint_errors",
    "port_rcv_constraint_errors": "receive_constraint_errors",
    "local_link_integrity_errors": "local_link_integrity_errors",
    "excessive_buffer_overrun_errors": "excessive_buffer_overrun_errors",
    "VL15_dropped": "vl15_dropped",
    "port_xmit_wait": "transmit_wait_ticks",
    "port_xmit_data": "transmit_bytes",
    "port_rcv_data": "receive_bytes",
    "port_xmit_packets": "transmit_packets",
    "port_rcv_packets": "receive_packets",
    "unicast_xmit_packets": "unicast_transmit_packets",
    "unicast_rcv_packets": "unicast_receive_packets",
    "multicast_xmit_packets": "multicast_transmit_packets",
    "multicast_rcv_packets": "multicast_receive_packets",
}
DRIVERS = {
    "mlx4_0/node_guid": "0002:c903:00ab:cdef",
    "mlx4_0/diag_counters/rq_num_oos": 17,
    "mlx4_0/diag_counters/clear_diag": 0,
    "mlx4_0/hw_counters/rq_num_oos": 3,
    "mlx4_0/ports/1/hw_counters/rq_num_oos": 2,
    "irdma0/fw_ver": "1.72",
    "irdma0/ports/1/state": "4: ACTIVE",
    "irdma0/ports/1/phys_state": "5: LinkUp",
    "irdma0/ports/1/link_layer": "Ethernet",
    "irdma0/ports/1/hw_counters/ip4InOctets": 2**63 + 1,
    "irdma0/ports/1/hw_counters/RxECNMrkd": 4,
    "irdma0/ports/1/hw_counters/lifespan": 10,
    "efa_0/node_guid": "0000:0000:0000:0000",
    "efa_0/hw_counters/submitted_cmds": 88,
    "efa_0/ports/1/hw_counters/tx_bytes": 1000,
    "bnxt_re0/ports/1/hw_counters/active_qps": 12,
    "bnxt_re0/ports/1/hw_counters/watermark_qps": 40,
    "bnxt_re0/ports/1/hw_counters/rx_bytes": 1000,
    "hfi1_0/ports/1/hw_counters/SwLinkUp,32": 1,
    'hfi1_0/ports/1/hw_counters/Rx "odd" name': 5,
    "hfi1_0/ports/1/counters/port_novel_events": 6,
}


def write_tree(root, files):
    for name, content in files.items():
        path = root / "class/infiniband" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (root / "new").write_text(f"{content}\n")
        (root / "new").replace(path)
    return f"--path.sysfs={root}"


def exported_totals(metrics):
    return {
        (name, sample.labels["device"], sample.labels.get("port"), sample.labels.get("counter")):
            sample.value
        for name in metrics.names
        if name.startswith("infiniband_host_") and name.endswith("_total")
        for sample in metrics.samples(name)
    }


def totals_in_files(root):
    totals = {}
    for folder in "counters", "counters_ext", "hw_counters":
        for path in root.glob(f"class/infiniband/*/ports/*/{folder}/*"):
            text, name = path.read_text().strip(), path.name
            if not text.isdigit() or name == "lifespan":
                continue
            if folder == "counters_ext":
                name = name.removesuffix("_64") if "_64" in name else name.removeprefix("port_")
            if folder == "hw_counters":
                metric, counter = HW_EVENTS, name
            elif name in PORT_COUNTERS:
                metric, counter = f"infiniband_host_port_{PORT_COUNTERS[name]}_total", None
            else:
                metric, counter = "infiniband_host_port_other_events_total", name
            key = (metric, path.parts[-5], path.parts[-3], counter)
            totals[key] = int(text) * (4 if name.endswith("_data") else 1)
    return totals


@pytest.mark.parametrize("tree", ["h100", "ofed-mlx4-and-iwarp"])
def test_once_gives_exactly_the_files_of_real_hosts(lab, real_data, tree):
    root = real_data / "sysfs" / tree
    metrics = Metrics(lab.command(None, "once", "--mode=host", f"--path.sysfs={root}").stdout)
    assert len(totals_in_files(root)) > 20
    assert exported_totals(metrics) == totals_in_files(root)
    assert len(metrics.samples("infiniband_host_port_up")) == len(list(root.glob("*/*/*/ports/*")))


def test_once_exports_the_counters_of_any_driver(lab, tmp_path):
    text = lab.command(None, "once", "--mode=host", write_tree(tmp_path, DRIVERS)).stdout
    metrics = Metrics(text)
    totals = {key[1:]: value for key, value in exported_totals(metrics).items()}
    assert totals == {
        ("mlx4_0", None, "rq_num_oos"): 17,
        ("mlx4_0", "", "rq_num_oos"): 3,
        ("mlx4_0", "1", "rq_num_oos"): 2,
        ("irdma0", "1", "ip4InOctets"): 2**63 + 1,
        ("irdma0", "1", "RxECNMrkd"): 4,
        ("efa_0", "", "submitted_cmds"): 88,
        ("efa_0", "1", "tx_bytes"): 1000,
        ("bnxt_re0", "1", "rx_bytes"): 1000,
        ("hfi1_0", "1", "SwLinkUp,32"): 1,
        ("hfi1_0", "1", 'Rx "odd" name'): 5,
        ("hfi1_0", "1", "port_novel_events"): 6,
    }
    assert metrics.value(DIAG_EVENTS, guid="0x0002c90300abcdef") == 17
    assert metrics.value("infiniband_host_hw_value", counter="active_qps") == 12
    assert metrics.value("infiniband_host_hw_value", counter="watermark_qps") == 40
    assert metrics.value("infiniband_host_device_info", device="irdma0", firmware="1.72") == 1
    state = {"state": "active", "physical_state": "linkup", "link_layer": "Ethernet"}
    assert metrics.value("infiniband_host_port_info", **state) == 1
    assert "ibfabric_exporter_fabric_up" not in metrics.names


def test_once_prints_the_other_devices_while_one_blocks(lab, tmp_path):
    tree = write_tree(tmp_path, DRIVERS)
    os.mkfifo(tmp_path / "class/infiniband/efa_0/hw_counters/blocked")
    metrics = Metrics(lab.command(None, "once", "--mode=host", tree).stdout)
    assert metrics.value(DIAG_EVENTS) == 17
    assert metrics.value("infiniband_host_device_stalled", device="efa_0") == 1
    assert metrics.value("ibfabric_exporter_collector_success") == 0


@pytest.mark.sanitized
def test_host_agent_counts_through_a_wrap_a_reload_and_a_restart(lab, tmp_path):
    def set_counter(value):
        return write_tree(tmp_path, {"mlx4_0/diag_counters/sq_num_rnr": value})

    agent = lab.exporter(None, "--mode=host", set_counter(2**31), "--sysfs.interval=1s")
    assert agent.scrape().value(DIAG_EVENTS) == 0
    set_counter(2**32 - 1)
    agent.wait_for(DIAG_EVENTS, 2**31 - 1)
    set_counter(40)
    agent.wait_for(DIAG_EVENTS, 2**31 + 40)

    (tmp_path / "class").rename(tmp_path / "unloaded")
    agent.wait_for(DIAG_EVENTS, None)
    set_counter(2)
    agent.wait_for(DIAG_EVENTS, 2**31 + 42)

    agent.stop()
    set_counter(5)
    agent.start()
    agent.wait_until_ready()
    assert agent.scrape().value(DIAG_EVENTS) == 2**31 + 45


def test_a_host_without_infiniband_is_logged_once(lab, tmp_path):
    agent = lab.exporter(None, "--mode=host", f"--path.sysfs={tmp_path}", "--sysfs.interval=20ms")
    name = "ibfabric_exporter_collector_duration_seconds"
    rounds = set()
    agent.wait_until(lambda: rounds.add(agent.scrape().value(name)) or len(rounds) > 3, "rounds")
    agent.wait_for_log("no RDMA device")
    assert agent.log.count("no RDMA device") == 1
    assert agent.scrape().value("ibfabric_exporter_collector_success") == 1


def test_no_names_clash_with_every_collector_on(lab, fabric, topology, tmp_path):
    counters = {f"mlx4_0/ports/1/counters/{name}": 15 for name in PORT_COUNTERS}
    (tmp_path / "plan").write_text(str(topology))
    fabric.unlink(topology.adapters[-1])
    exporter = lab.exporter(
        fabric,
        write_tree(tmp_path, DRIVERS | counters),
        "--collector.fec",
        "--collector.lanes",
        f"--fabric.expected-topology={tmp_path / 'plan'}",
    )
    wanted = {DIAG_EVENTS, "infiniband_port_sl2vl_info", "infiniband_subnet_manager_masters"}
    exporter.wait_until(lambda: wanted <= exporter.scrape().names, "every collector")
    text = exporter.scrape().text
    families = [line.split()[2] for line in text.splitlines() if line.startswith("# TYPE")]
    series = [line.rpartition("}")[0] for line in text.splitlines() if line.rfind("} ") > 0]
    assert len(families) == len(set(families))
    assert len(series) == len(set(series))
    subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True, check=True)
