"""Faults of pollers and host agents."""

from rule_cases import firing, near_miss
from rule_timeline import Poller, during, link_labels, per_second, total

HOST = Poller("gpu1:10683")
AGENT = {"only": HOST, "job": "infiniband-hosts"}
AGENT_PAGE = {"link": "http://gpu1:10683/"}
FIRST = {"fabric": "compute", "instance": "a:10683"}


def agent_reports(t, faults, end=10**6):
    labels = t.host_link.peer.labels | {"device": "mlx5_0", "fault": faults.split(",")[0]}
    t.add("up", 1, **AGENT)
    verdict = {"faults": faults, "action": "Mend it."}
    t.add("infiniband_host_port_verdict", during(5, end), **AGENT, **labels, **verdict)
    return labels | {"fabric": "compute", "instance": HOST.instance, "host": "gpu1"}


@firing
def only_its_host_sees_a_bad_port(t):
    labels = agent_reports(t, "flapping,errors") | {"action": "Mend it."}
    description = "gpu1 mlx5_0 port 1: flapping, errors."
    t.fires("InfinibandAdapterFault", description, 7, AGENT_PAGE, **labels)


@firing
def a_poller_and_an_agent_see_the_same_link_down(t):
    agent_reports(t, "down")
    t.verdict(t.host_link, "down")
    t.fires_once_under_any_labels("InfinibandHostLinkDown")


@firing
def an_agent_sees_the_link_to_a_dead_leaf_down(t):
    agent_reports(t, "down")
    t.add("infiniband_switch_unreachable", during(5), **t.leaf.labels, node_name="leaf")
    t.fires_once_under_any_labels("InfinibandSwitchUnreachable")


@firing
def an_agents_port_waits_for_a_lost_subnet_manager(t):
    agent_reports(t, "not_active")
    t.add("infiniband_subnet_manager_masters", 0)
    t.fires_once_under_any_labels("InfinibandSubnetManagerLost")


@near_miss("InfinibandAdapterFault")
def a_hosts_port_is_down_for_a_moment(t):
    agent_reports(t, "down", end=6)


def adapter_counts(t, name, value, **labels):
    t.add("up", 1, **AGENT)
    t.add("infiniband_port_info", 1, **link_labels(t.host_link.peer))
    guid = t.host_link.peer.node.labels
    t.add("infiniband_host_port_up", 1, **AGENT, **guid, device="mlx5_0", port="1")
    t.add(f"infiniband_host_{name}_events_total", value, **AGENT, **guid, **labels)
    labels.pop("counter")
    return {"fabric": "compute", "instance": HOST.instance, "host": "gpu1"} | guid | labels


@firing
def an_adapter_keeps_timing_out(t):
    labels = adapter_counts(
        t, "hw", per_second(2), device="mlx5_0", port="1", counter="local_ack_timeout_err"
    )
    description = "gpu1:10683 mlx5_0 port 1 <-> leaf port 1 has 2 transport errors a second."
    t.fires(
        "InfinibandAdapterTransportErrors",
        description,
        notes=AGENT_PAGE,
        remote_node_name="leaf",
        **t.host_link.as_remote,
        **labels,
    )


@firing
def an_adapter_with_no_known_peer_runs_out_of_retries(t):
    labels = adapter_counts(t, "diag", per_second(3), device="mlx4_0", counter="sq_num_tree")
    description = "gpu1:10683 mlx4_0 has 3 transport errors a second."
    t.fires("InfinibandAdapterTransportErrors", description, notes=AGENT_PAGE, **labels)


@near_miss("InfinibandAdapterTransportErrors", "InfinibandHostAgentDown")
def a_host_reboots_and_its_peers_time_out(t):
    adapter_counts(
        t,
        "hw",
        per_second(500, start=5, end=12),
        device="mlx5_0",
        port="1",
        counter="local_ack_timeout_err",
    )
    t.add("up", during(5, 25, 0, otherwise=1), only=Poller("gpu2:10683"), job="infiniband-hosts")


@firing
def a_host_agent_stays_away(t):
    t.add("up", 0, **AGENT)
    description = "gpu1:10683 has not answered for 30 minutes."
    labels = {"fabric": "compute", "instance": HOST.instance, "host": "gpu1"}
    t.fires("InfinibandHostAgentDown", description, **labels)


def every_poller_has(t, fault):
    reports = "".join(f" {poller.instance}: {fault}." for poller in t.pollers)
    description = f"No link of fabric compute is being watched.{reports}"
    t.fires("InfinibandFabricUnmonitored", description, fabric="compute")


@firing
def no_poller_can_be_scraped(t):
    for poller in t.pollers:
        poller.alive = range(5)
    every_poller_has(t, "scrape_failed")


@firing
def the_pollers_lose_their_own_links(t):
    t.add("ibfabric_exporter_fabric_up", during(5, value=0, otherwise=1))
    t.add("infiniband_subnet_manager_masters", during(5, value=0, otherwise=1))
    t.add("ibfabric_exporter_collector_success", during(5, value=0, otherwise=1), collector="sl2vl")
    t.verdict(t.uplink, "down")
    t.add("infiniband_switch_unreachable", during(5), **t.leaf.labels, node_name="leaf")
    t.add("infiniband_host_off", during(5), guid="0x1", host="gpu1")
    every_poller_has(t, "no_fabric")


@firing
def sweeps_stop(t):
    t.add("ibfabric_exporter_sweep_interval_seconds", 15)
    t.add("ibfabric_exporter_last_sweep_timestamp_seconds", lambda now: 60 * min(now, 5))
    every_poller_has(t, "sweeps_stopped")


@firing
def perfmgr_stops_reporting(t):
    t.add("ibfabric_exporter_source_age_seconds", per_second(1))
    every_poller_has(t, "source_stale")


@near_miss("InfinibandFabricUnmonitored", "InfinibandPollerFailing", "InfinibandNoPollerConfigured")
def a_slow_poller_restarts(t):
    t.pollers[0].alive = set(range(10**3)) - {10, 11, 12}
    t.add("ibfabric_exporter_sweep_interval_seconds", 600)
    t.add("ibfabric_exporter_last_sweep_timestamp_seconds", lambda now: 600 * (now // 10))
    t.add("ibfabric_exporter_source_age_seconds", 400)


@firing
def one_poller_dies_beside_another(t):
    t.pollers[0].alive = range(5)
    t.add("up", 1, only=Poller("spare:10683"))
    description = "Poller a:10683 of fabric compute reports scrape_failed."
    t.fires("InfinibandPollerFailing", description, **FIRST)


@firing
def the_job_has_no_target(t):
    t.forget_everything()
    description = "The job infiniband has no target, so no link is being watched."
    t.fires("InfinibandNoPollerConfigured", description, job="infiniband")


def first_poller_has(t, name, value, **labels):
    t.add(f"ibfabric_exporter_{name}", value, only=t.pollers[0], **labels)


@firing
def every_other_sweep_is_skipped(t):
    first_poller_has(t, "sweeps_total", per_second(1 / 30))
    first_poller_has(t, "sweeps_skipped_total", per_second(1 / 30))
    t.fires("InfinibandSweepsSkipped", "a:10683 skips 1 sweeps for each that it makes.", **FIRST)


@firing
def discovery_fails_each_time(t):
    first_poller_has(t, "discovery_failures_total", lambda now: now // 5)
    description = "a:10683 failed to discover the fabric three times or more in 30 minutes."
    t.fires("InfinibandDiscoveryFailing", description, **FIRST)


@firing
def a_collector_fails_each_time(t):
    first_poller_has(t, "collector_success", 0, collector="sl2vl")
    description = "The sl2vl collector of a:10683 is failing."
    t.fires("InfinibandCollectorFailing", description, collector="sl2vl", **FIRST)


@firing
def the_disk_is_full(t):
    first_poller_has(t, "state_writable", 0, store="fabric")
    first_poller_has(t, "state_writable", 0, store="sysfs")
    t.fires("InfinibandStateNotSaved", "a:10683 cannot write to its state directory.", **FIRST)


@firing
def a_live_node_cannot_be_read(t):
    t.add("infiniband_node_unread", 1, only=t.pollers[0], guid="0x1")
    t.fires(
        "InfinibandCountersUnread",
        "a:10683 cannot read the counters of 1 nodes that are up.",
        **FIRST,
    )


@firing
def a_reload_is_refused(t):
    first_poller_has(t, "config_last_reload_successful", 0)
    t.fires("InfinibandReloadFailed", "a:10683 still runs with its old settings.", **FIRST)


@near_miss(
    "InfinibandSweepsSkipped",
    "InfinibandDiscoveryFailing",
    "InfinibandCollectorFailing",
    "InfinibandCountersUnread",
    "InfinibandStateNotSaved",
    "InfinibandReloadFailed",
)
def the_poller_has_passing_troubles(t):
    t.add("infiniband_node_unread", during(5, 13), only=t.pollers[0], guid="0x1")
    first_poller_has(t, "sweeps_total", per_second(1 / 15))
    first_poller_has(t, "sweeps_skipped_total", lambda now: now // 2)
    first_poller_has(t, "discovery_failures_total", total((5, 1), (10, 1)))
    first_poller_has(t, "collector_success", during(5, 30, 0, otherwise=1), collector="sl2vl")
    first_poller_has(t, "state_writable", during(5, 13, 0, otherwise=1), store="fabric")
    first_poller_has(t, "config_last_reload_successful", during(5, 13, 0, otherwise=1))
