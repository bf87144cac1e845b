"""The Job dashboard, and the evenness of a switch's uplinks, with no host agent."""

import pytest
from hurried import MINUTE, hurried_prometheus, keep_doing, wait_for_history

from simulation import fat_tree, fetch, wait_until
from simulation.dashboards import View, targets, variables

QUERIES = {name: target for name, _, target in targets()}


def ports_of(rows):
    return {(row["node_name"], int(row["port"])) for row in rows}


def both_ends(ports):
    return {(end.node.name, end.number) for port in ports for end in (port, port.peer)}


def test_a_job_sees_its_hosts_links_and_their_leaves_uplinks_and_no_others(lab):
    """Each leaf has two hosts of eight adapters, and 16 uplinks."""
    topology = fat_tree(hosts=48, radix=32)
    fabric = lab.fabric(topology)
    exporter = lab.exporter(fabric, "--web.enable-lifecycle")
    prometheus = hurried_prometheus(lab, exporter)
    wait_for_history(prometheus, minutes=2)
    first, second, third = (topology[f"leaf000{i}"].linked_ports for i in range(3))
    own, uplinks = first[8:16] + second[:8], first[16:] + second[16:]
    bad_own, bad_uplink, neighbors, far_away = own[0], uplinks[-1], second[8], third[20]
    for port in (bad_own.peer, bad_uplink.peer, neighbors, far_away):
        fabric.add(port, SymbolErrorCounter=500)

    chosen = {"fabric": "simulated", "hosts": "(gpu0001|gpu0002)"}
    leaves = View(chosen, 60, MINUTE).options(prometheus, dict(variables())["job: $leaves"])
    assert set(leaves) == {first[0].labels["guid"], second[0].labels["guid"]}
    view = View(chosen | {"leaves": "|".join(leaves)}, seconds=150 * MINUTE, step=MINUTE)

    def shown(panel):
        return ports_of(view.run(prometheus, QUERIES[f"job: {panel} [A]"]))

    prometheus.wait_for("count(link:infiniband_fault:info) == 4")
    prometheus.wait_for("count(count_over_time(port:infiniband_errors:increase1m[5m])) == 4")
    for title, links, bad in ("Host links", own, bad_own), ("Uplinks", uplinks, bad_uplink):
        assert shown(f"{title}: load") == shown(f"{title}: waiting") == both_ends(links)
        counted = {(bad.peer.node.name, bad.peer.number)}
        wait_until(lambda: shown(f"{title}: errors") == counted, f"the errors of {title}")

    repair = f"{exporter.url}/-/repaired?node={bad_own.node.name}&port={bad_own.number}"
    assert fetch(repair, method="POST").status < 300
    prometheus.wait_for("count(link:infiniband_fault:info) == 3")
    faulty = shown("Faults in this time range")
    assert len(faulty) == 2 and faulty < both_ends([bad_own, bad_uplink])


def test_uplinks_of_which_one_in_two_is_idle_are_half_even(lab, fabric, topology):
    prometheus = hurried_prometheus(lab, lab.exporter(fabric))
    host_link, _, busy, _ = topology["leaf0001"].linked_ports
    view = View({"fabric": "simulated", "switch": busy.labels["guid"]}, 60, MINUTE)
    evenness = view.fill(QUERIES["switch: Evenness of the uplinks [A]"]["expr"])

    def send(seconds):
        for port, words in (busy, 1e9), (host_link, 3e9):
            fabric.set(port, "PortCountersExtended", PortXmitData=int(words * seconds))

    (row,) = keep_doing(send, lambda: prometheus.query(f"({evenness}) < 0.51"), "uneven load")
    assert float(row["value"][1]) == pytest.approx(0.5, abs=0.01)
