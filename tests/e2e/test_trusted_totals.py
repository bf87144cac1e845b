"""Totals under saturation, other people's clears, crashes and pulled cables."""

import random
import signal
import time

import pytest

from simulation import wait_until

SYMBOL_ERRORS = "infiniband_port_symbol_errors_total"
CLEARS = "ibfabric_exporter_clears_total"
ROLE = "ibfabric_exporter_clear_role"
NEARLY_FULL = 60_000


@pytest.fixture
def port(topology):
    return topology["leaf0002"][1]


def wait_for_clear(fabric, port):
    wait_until(lambda: fabric.read(port)["SymbolErrorCounter"] == 0, "the register to be cleared")


def clears(exporter):
    return exporter.scrape().value(CLEARS, cleared_by="exporter")


@pytest.mark.sanitized
def test_a_register_that_fills_again_and_again_gives_the_exact_sum(lab, fabric, port):
    others = {"PortRcvErrors": 11, "LinkErrorRecoveryCounter": 5, "PortXmitWait": 1234}
    fabric.set(port, **others)
    fabric.set(port, "PortCountersExtended", PortXmitData=2**40)
    exporter = lab.exporter(fabric, "--counters.clear-grace=1s")

    for fills in range(1, 6):
        fabric.set(port, SymbolErrorCounter=NEARLY_FULL)
        wait_for_clear(fabric, port)
        exporter.wait_for(CLEARS, fills, cleared_by="exporter")
        # A register that is full again right after the first, trial clear earns no role.
        exporter.wait_for(ROLE, 1, scope="port_counters", role="exporter")

    exporter.wait_for(SYMBOL_ERRORS, 5 * NEARLY_FULL, port)
    assert others.items() <= fabric.read(port).items()
    assert fabric.read(port, extended=True)["PortXmitData"] >= 2**40


def test_an_operator_clearing_one_counter_changes_no_total(fabric, exporter, port):
    fabric.add(port, SymbolErrorCounter=500, PortRcvErrors=300)
    exporter.wait_for(SYMBOL_ERRORS, 500, port)

    fabric.tool("perfquery", "-R", str(fabric.lid(port)), str(port.number), "0x0001")
    assert fabric.read(port)["SymbolErrorCounter"] == 0
    metrics = exporter.wait_for(CLEARS, 1, cleared_by="other")

    assert metrics.value(SYMBOL_ERRORS, port) == 500
    assert metrics.value("infiniband_port_receive_errors_total", port) == 300
    fabric.add(port, SymbolErrorCounter=20)
    exporter.wait_for(SYMBOL_ERRORS, 520, port)


def test_kill_9_never_lowers_a_served_total(lab, topology, fabric, port):
    def totals():
        metrics = exporter.scrape()
        return {
            (name, sample.labels["guid"], sample.labels["port"]): sample.value
            for name in (SYMBOL_ERRORS, "infiniband_port_transmit_bytes_total")
            for sample in metrics.samples(name)
        }

    exporter = lab.exporter(fabric, "--sweep.interval=100ms")
    rng, errors = random.Random(1), 0
    for _ in range(50):
        for _ in range(rng.randint(1, 4)):
            errors += rng.randint(1, 100)
            fabric.set(port, SymbolErrorCounter=errors)
            time.sleep(rng.uniform(0, 0.06))
        served = totals()
        exporter.stop(signal.SIGKILL)
        exporter.start()
        exporter.wait_until_ready()
        resumed = totals()
        assert len(resumed) == 2 * len(topology.linked_ports)
        assert [key for key in served if resumed[key] < served[key]] == []

    exporter.wait_for(SYMBOL_ERRORS, errors, port)


def test_beside_perfmgr_the_exporter_clears_nothing(lab, topology, port):
    """The defaults scaled down: PerfMgr sweeps every 180 s, and the grace period is 200 s."""
    fabric = lab.fabric(topology, opensm={"perfmgr": "TRUE", "perfmgr_sweep_time_s": 2})
    exporter = lab.exporter(fabric, "--counters.clear-grace=6s", "--sweep.interval=100ms")

    for fills in range(1, 6):
        fabric.set(port, SymbolErrorCounter=NEARLY_FULL)
        wait_for_clear(fabric, port)
        exporter.wait_for_sweeps(3)

    metrics = exporter.scrape()
    assert metrics.value(CLEARS, cleared_by="exporter") == 0
    # PerfMgr can clear a fill before the exporter has seen it.
    seen = metrics.value("infiniband_port_register_clears_total", port, cleared_by="other")
    assert 1 <= seen <= 5
    assert metrics.value(SYMBOL_ERRORS, port) == seen * NEARLY_FULL


def test_one_of_two_replicas_clears_and_the_other_takes_over(lab, topology, fabric, port):
    def fill():
        fabric.set(port, SymbolErrorCounter=NEARLY_FULL)
        wait_for_clear(fabric, port)
        for replica in replicas:
            replica.wait_for_sweeps(3)

    flags = "--counters.clear-grace=2s", "--sweep.interval=100ms"
    replicas = [lab.exporter(fabric, *flags, host=host) for host in topology.adapters[:2]]
    for _ in range(3):
        fill()
    settled = {replica: clears(replica) for replica in replicas}
    for _ in range(4):
        fill()

    standby, leader = sorted(replicas, key=lambda replica: clears(replica) - settled[replica])
    assert (clears(standby), clears(leader)) == (settled[standby], settled[leader] + 4)

    leader.stop(signal.SIGKILL)
    replicas.remove(leader)
    fill()
    assert clears(standby) == settled[standby] + 1


def sweeps_until_down(exporter, port):
    """The sweep under way may have passed the port already, so it does not count."""
    sweeps = "ibfabric_exporter_sweeps_total"
    under_way = exporter.scrape().value(sweeps) + 1
    metrics = exporter.wait_for("infiniband_port_up", 0, port)
    for end in port, port.peer:
        assert metrics.value("infiniband_port_up", end, **end.peer.as_remote) == 0
    assert sum(s.value == 0 for s in metrics.samples("infiniband_port_up")) == 2
    return metrics.value(sweeps) - under_way


@pytest.mark.sanitized
def test_a_pulled_adapter_cable_reads_down_within_two_sweeps(lab, fabric, port):
    exporter = lab.exporter(fabric, "--sweep.interval=1s")

    fabric.unlink(port)

    assert sweeps_until_down(exporter, port) <= 2
    fabric.relink(port)
    exporter.wait_for("infiniband_port_up", 1, port)


def test_a_pulled_switch_cable_reads_down_once_link_downed_has_risen(lab, topology, fabric):
    exporter = lab.exporter(fabric, "--sweep.interval=1s")
    uplink = topology["leaf0002"][3]

    fabric.unlink(uplink)
    for end in uplink, uplink.peer:
        fabric.set(end, LinkDownedCounter=1)

    assert sweeps_until_down(exporter, uplink) <= 2
