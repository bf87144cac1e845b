"""The shipped scrape configurations and rules, in Prometheus, on the exporter, on ibsim.

Five servers watch one fabric: one scrapes two pollers, one the compact profile, one only the
verdicts, and two divide the shards between them.
"""

from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hurried import hurried_prometheus, keep_doing, unhealthy_rules, wait_for_history

from simulation import fat_tree, wait_until
from simulation.rules import poller_job

SDR_BYTES_PER_SECOND = 1e9
TARGET_LABELS = {"job", "instance", "fabric", "shard"}
# On this clock, Prometheus's own start or one slow scrape makes those three pending.
ANY_ALERT = 'ALERTS{alertname!~".*(NoPollerConfigured|PollerFailing|FabricUnmonitored)"}'
OLD_COUNTS = {
    "SymbolErrorCounter": 400,
    "PortRcvErrors": 700,
    "LinkErrorRecoveryCounter": 30,
    "LinkDownedCounter": 55,
    "LocalLinkIntegrityErrors": 3,
    "PortXmitDiscards": 9000,
    "PortXmitWait": 10**6,
}

DEPLOYMENTS = ["two_pollers", "compact", "health", "sharded"]
QUICK = ["--health.hold=2s", "--health.boot-time=10s", "--health.congestion-percent=2"]

each_deployment = pytest.mark.parametrize("deployment", DEPLOYMENTS)


@pytest.fixture(scope="module")
def site(module_lab):
    """Leaves have hosts on ports 1 to 4, and spines on 5 to 8."""
    topology = fat_tree(hosts=20, radix=8)
    slow = topology["leaf0000"][4]
    topology.connect(slow, slow.peer, "4xSDR")
    fabric = module_lab.fabric(topology, opensm={"sweep_interval": 1})
    for port in topology.linked_ports:
        fabric.set(port, **OLD_COUNTS)
    pollers = [module_lab.exporter(fabric, *QUICK, host=host) for host in topology.adapters[:2]]
    addresses = [poller.address for poller in pollers]

    def sharded(server):
        job = poller_job("sharded.yaml", addresses[0])
        job["relabel_configs"][-1]["regex"] = str(server)
        return job

    health = poller_job("health.yaml", addresses[0])
    health["params"]["collect[]"].remove("subnet_manager")
    jobs = {
        "two_pollers": [poller_job("prometheus.yaml", *addresses)],
        "compact": [poller_job("compact.yaml", addresses[0])],
        "health": [health],
        "sharded": [sharded(0), sharded(1)],
    }
    servers = {
        name: [hurried_prometheus(module_lab, job) for job in each] for name, each in jobs.items()
    }
    return SimpleNamespace(
        topology=topology, fabric=fabric, pollers=pollers, servers=servers, slow=slow
    )


def identities(label_sets):
    return Counter(
        frozenset(pair for pair in labels.items() if pair[0] not in TARGET_LABELS and pair[1])
        for labels in label_sets
    )


def held_by(server, selector='{__name__=~"infiniband_.*"}'):
    return identities(series["metric"] for series in server.query(selector))


def served_by(poller):
    scrape = poller.scrape()
    return identities(
        {"__name__": name, **sample.labels}
        for name in scrape.names
        if name.startswith("infiniband_")
        for sample in scrape.samples(name)
    )


@pytest.fixture(scope="module")
def healthy(site):
    """What the servers held before anything went wrong."""
    for servers in site.servers.values():
        for server in servers:
            wait_for_history(server, minutes=4)
    held = SimpleNamespace()

    def shards_have_caught_up():
        held.served = served_by(site.pollers[0])
        held.shards = [held_by(server) for server in site.servers["sharded"]]
        held.compact = held_by(site.servers["compact"][0])
        held.health = held_by(site.servers["health"][0])
        return held.compact and sum(held.shards, Counter()) == held.served

    with suppress(TimeoutError):  # The tests show what is wrong.
        wait_until(shards_have_caught_up, "the shards")
    held.alerts = {
        name: [server.query(f"last_over_time({ANY_ALERT}[1h])") for server in servers]
        for name, servers in site.servers.items()
    }
    return held


def firing(servers):
    alerts = (alert for server in servers for alert in server.api("alerts")["alerts"])
    return sorted(
        (alert["labels"]["alertname"], alert["annotations"]["description"])
        for alert in alerts
        if alert["state"] == "firing"
    )


def ends(port):
    return f"{port.node.name} port {port.number} <-> {port.peer.node.name} port {port.peer.number}"


@pytest.fixture(scope="module")
def faulty(site, healthy):
    """Causes six faults and a harmless error, and waits for six alerts in each deployment."""
    fabric, topology = site.fabric, site.topology
    lone_error, noisy = topology["leaf0001"][1], topology["leaf0001"][2]
    flapping, pulled, dead = topology["leaf0002"][1], topology["leaf0003"][5], topology["leaf0004"]

    fabric.add(lone_error.peer, PortRcvErrors=1)
    fabric.add(noisy, SymbolErrorCounter=100)
    fabric.add(flapping, LinkDownedCounter=3)
    fabric.add(flapping.peer, LinkDownedCounter=3)
    site.pollers[0].wait_for("infiniband_port_link_downed_total", 3, flapping.peer)
    unplugged = topology["leaf0002"][2]
    fabric.console(f"Unlink {pulled}", f"Unlink {unplugged}", f"Unlink {dead}")

    def congest(seconds):
        ticks = int(0.4 * SDR_BYTES_PER_SECOND / 8 * seconds)
        fabric.set(site.slow, PortXmitWait=OLD_COUNTS["PortXmitWait"] + ticks)

    expected = [
        ("InfinibandHostLinkDown", f"{ends(unplugged)}: down."),
        ("InfinibandLinkCongested", f"{ends(site.slow)}: congested."),
        ("InfinibandLinkErrors", f"{ends(noisy)}: errors."),
        ("InfinibandLinkFlapping", f"{ends(flapping)}: flapping."),
        ("InfinibandSwitchLinkDown", f"{ends(pulled)}: down."),
        ("InfinibandSwitchUnreachable", f"leaf0004 ({dead.labels['guid']}) does not answer."),
    ]
    seen = {}

    def all_have_fired():
        seen.update({name: firing(servers) for name, servers in site.servers.items()})
        return all(len(alerts) >= len(expected) for alerts in seen.values())

    with suppress(TimeoutError):
        keep_doing(congest, all_have_fired, "the alerts")
    return SimpleNamespace(expected=expected, seen=seen)


@each_deployment
def test_old_counts_in_a_healthy_fabric_do_not_even_make_an_alert_pending(healthy, deployment):
    assert not any(healthy.alerts[deployment])


def test_two_servers_together_hold_every_series_exactly_once(healthy):
    first, second = healthy.shards
    assert first and second
    assert first + second == healthy.served
    assert set(healthy.served.values()) == {1}


def test_the_compact_profile_has_at_most_ten_series_a_port(site, healthy):
    ports = len(site.topology.linked_ports)
    assert ports < healthy.compact.total() <= 10 * ports


def test_the_verdicts_take_under_one_series_a_port(site, healthy):
    assert 0 < healthy.health.total() < len(site.topology.linked_ports)


@each_deployment
def test_each_fault_fires_one_alert_that_names_both_ends(site, faulty, deployment):
    seen, expected = faulty.seen[deployment], faulty.expected
    assert [name for name, _ in seen] == [name for name, _ in expected], seen
    for (_, description), (_, start) in zip(seen, expected):
        assert description.startswith(start)
    assert not any(unhealthy_rules(server) for server in site.servers[deployment])


def test_alerts_stay_as_they_are_when_one_of_two_pollers_dies(site, faulty):
    (server,) = site.servers["two_pollers"]
    lasting = '{alertname=~".*(Errors|Flapping|Down|Unreachable)"}'
    before = {str(s["metric"]): s["value"][1] for s in server.query(f"ALERTS_FOR_STATE{lasting}")}
    site.pollers[0].stop()
    wait_until(lambda: "InfinibandPollerFailing" in dict(firing([server])), "the poller's alert")
    after = {str(s["metric"]): s["value"][1] for s in server.query(f"ALERTS_FOR_STATE{lasting}")}
    assert len(before) == 5
    assert after == before  # The values are the times at which the alerts began.
