"""Verdicts from the running daemon, and the requests that end them."""

from urllib.parse import urlencode

import pytest

from host_tree import HostTree
from simulation import fetch

FAULT = "infiniband_link_fault"
HOST_FAULT = "infiniband_host_port_fault"
FLAGS = "--web.enable-lifecycle", "--health.hold=0s"


def post(exporter, action, **parameters):
    return fetch(f"{exporter.url}/-/{action}?{urlencode(parameters)}", {}, "POST")


@pytest.mark.sanitized
def test_a_fault_outlasts_a_restart_and_ends_with_a_repair_at_either_end(lab, fabric, topology):
    port = topology["leaf0001"][1]
    exporter = lab.exporter(fabric, *FLAGS)
    fabric.add(port, SymbolErrorCounter=500)
    host = port.peer.node.name.split()[0]
    exporter.wait_for(FAULT, 1, port, fault="errors", host=host)
    exporter.stop()
    exporter.start()
    exporter.wait_until_ready()
    assert exporter.scrape("collect[]=health").value(FAULT, port, fault="errors") == 1

    assert post(exporter, "repaired", node=port.peer.node.name, port=1).status == 200
    metrics = exporter.wait_for(FAULT, None)
    assert metrics.value("infiniband_port_symbol_errors_total", port) == 500
    exporter.wait_for_log("event=repaired")


def test_old_errors_are_exported_logged_and_a_fault_after_their_clear(lab, fabric, topology):
    port = topology["leaf0002"][2]
    fabric.set(port, SymbolErrorCounter=65535, LinkDownedCounter=9)
    exporter = lab.exporter(fabric, *FLAGS, "--counters.clear=always")
    exporter.wait_until(lambda: fabric.read(port)["SymbolErrorCounter"] == 0, "a clear")
    exporter.wait_for(FAULT, None, fault="register_stuck")
    metrics = exporter.wait_for_sweeps()
    assert len(metrics.samples(FAULT)) == metrics.value(FAULT, port, fault="old_errors") == 1
    assert metrics.value("infiniband_port_errors_found", port, counter="symbol_errors") == 65535
    for event in "errors_found", "errors_cleared":
        exporter.wait_for_log(f"event={event} counter=symbol_errors value=65535")


def test_links_that_are_down_are_forgotten_by_port_or_by_host(lab, topology):
    uplink, adapter, host = topology["leaf0001"][3], topology.adapters[5][1], "storage1"
    adapter.node.name = f"{host} HCA-1"
    fabric = lab.fabric(topology)
    exporter = lab.exporter(fabric, *FLAGS)
    fabric.unlink(uplink)
    fabric.unlink(adapter)
    exporter.wait_for(FAULT, 1, fault="down")
    exporter.wait_for("infiniband_host_off", 1, host=host)

    assert post(exporter, "forget", node=host).status == 200
    exporter.wait_for("infiniband_host_links", None, host=host, state="down")
    assert exporter.scrape().value(FAULT, fault="down") == 1
    assert post(exporter, "forget", node="leaf0001", port=3).status == 200
    assert not exporter.wait_for(FAULT, None).samples("infiniband_port_info", uplink)


def test_requests_that_fit_no_link_or_too_many_say_so(lab, fabric):
    exporter = lab.exporter(fabric, *FLAGS)
    for action, parameters, reason in [
        ("repaired", {}, "say which link"),
        ("repaired", {"node": "nobody", "port": 1}, "no node, host or faulty device is named"),
        ("repaired", {"node": "leaf0001"}, "that fits 4 links"),
        ("repaired", {"node": "leaf0001", "port": 9}, "has no such link"),
        ("forget", {"node": "leaf0001"}, "has no such link that is down"),
    ]:
        response = post(exporter, action, **parameters)
        assert (response.status, reason in response.text) == (400, True), response.text


def test_a_discovery_can_be_asked_for(lab, fabric):
    exporter = lab.exporter(fabric, *FLAGS, "--discovery.interval=1h")
    assert post(exporter, "discover").status == 200
    exporter.wait_for("ibfabric_exporter_discoveries_total", 2)


def test_a_host_agent_judges_its_own_port(lab, tmp_path):
    tree = HostTree(tmp_path)
    exporter = lab.exporter(None, "--mode=host", tree.flag, "--sysfs.interval=50ms", *FLAGS)
    assert not exporter.wait_for("infiniband_host_devices", 1).samples(HOST_FAULT)
    tree.set(500)
    exporter.wait_for(HOST_FAULT, 1, device="mlx5_0", fault="errors")
    assert post(exporter, "repaired", node="mlx5_0").status == 200
    exporter.wait_for(HOST_FAULT, None)
