"""Faults of switches and subnet managers, hosts that are off, and fabric-wide settings."""

from rule_cases import firing, near_miss
from rule_timeline import Poller, during, total


def lose_the_leaf(t, start, end=10**6):
    lost = during(start, end, value=33)
    t.add("infiniband_switch_unreachable", lost, **t.leaf.labels, node_name="leaf")


@firing
def a_switch_dies(t):
    lose_the_leaf(t, 5)
    guid = t.leaf.labels["guid"]
    description = (
        f"leaf ({guid}) does not answer. "
        "The 33 links that it takes with it raise no alerts of their own."
    )
    notes = {"link": f"http://a:10683/#node={guid}"}
    labels = {"fabric": "compute", "node_name": "leaf", "guid": guid}
    t.fires("InfinibandSwitchUnreachable", description, 8, notes, **labels)


@near_miss("InfinibandSwitchUnreachable")
def a_switch_misses_a_few_sweeps(t):
    lose_the_leaf(t, 5, 6)


def switch_off(t, numbers, start, end=10**6):
    for host in (t.leaf[number].peer.node for number in numbers):
        t.add("infiniband_host_off", during(start, end), **host.labels, host=host.name)
        agent = Poller(f"{host.name}.cluster:10683", alive=range(start))
        t.add("up", 1, only=agent, job="infiniband-hosts")


@firing
def hosts_with_agents_stay_off(t):
    switch_off(t, (1, 2, 3), 5)
    description = "Hosts that are off: 3. Among them: gpu1 gpu2 gpu3."
    t.fires("InfinibandHostsOff", description, fabric="compute")


@near_miss("InfinibandHostsOff")
def hosts_reboot(t):
    switch_off(t, range(1, 33), 25, 40)


def standby(t, value):
    t.add("infiniband_subnet_manager_info", value, guid="0x2", port="1", state="standby")


@firing
def the_standby_subnet_manager_stops(t):
    standby(t, during(0, 5))
    description = "Standby subnet managers left in fabric compute: 0."
    t.fires("InfinibandStandbySubnetManagerLost", description, fabric="compute")


@near_miss("InfinibandStandbySubnetManagerLost")
def the_standby_subnet_manager_restarts(t):
    standby(t, during(5, 12, None, otherwise=1))


@firing
def the_subnet_manager_dies_and_links_wait_for_it(t):
    t.add("infiniband_subnet_manager_masters", during(5, value=0, otherwise=1))
    t.verdict(t.host_link, "not_active", 6)
    standby(t, during(0, 5))
    description = (
        "Fabric compute has no master subnet manager: "
        "links that come up stay unusable, and nothing is routed around a failure."
    )
    t.fires("InfinibandSubnetManagerLost", description, 8, fabric="compute")


@firing
def two_subnet_managers_stay_master(t):
    t.add("infiniband_subnet_manager_masters", during(5, value=2, otherwise=1))
    description = "Fabric compute has 2 master subnet managers."
    t.fires("InfinibandSubnetManagerConflict", description, fabric="compute")


@firing
def the_standby_subnet_manager_takes_over(t):
    t.add("infiniband_subnet_manager_masters", during(20, 21, 0, otherwise=1))
    t.add("infiniband_subnet_manager_failovers_total", total((21, 1)))
    t.add("infiniband_subnet_manager_info", during(21), node_name="ufm2", state="master")
    description = "The master subnet manager of fabric compute changed. It now runs on ufm2."
    t.fires("InfinibandSubnetManagerFailover", description, fabric="compute")


@near_miss(
    "InfinibandSubnetManagerLost",
    "InfinibandSubnetManagerConflict",
    "InfinibandSubnetManagerFailover",
)
def the_subnet_manager_restarts_and_a_standby_negotiates(t):
    t.add("infiniband_subnet_manager_masters", lambda now: {5: 0, 6: 0, 20: 2, 21: 2}.get(now, 1))
    t.add("infiniband_subnet_manager_failovers_total", during(0, 10, 3, otherwise=0))


@firing
def nobody_clears_full_registers(t):
    t.verdict(t.uplink, "register_stuck")
    description = "Links with a full register: 1. Among them: leaf port 33 <-> spine port 1."
    t.fires("InfinibandRegistersStuck", description, fabric="compute")


@near_miss("InfinibandRegistersStuck", "InfinibandSl2vlChanged")
def a_full_register_is_cleared_after_the_grace_period(t):
    t.verdict(t.uplink, "register_stuck", 1, 8)


@firing
def an_adapters_sl2vl_map_changes(t):
    t.verdict(t.host_link, "sl2vl_changed")
    description = "Links whose map changed recently: 1. Among them: leaf port 1 <-> gpu1 port 1."
    t.fires("InfinibandSl2vlChanged", description, fabric="compute")
