"""From the exporter's verdict on a link to its one alert. The verdict itself is tested in C++."""

from rule_cases import firing, near_miss
from rule_timeline import during, link_labels

LINK = "leaf port 1 <-> gpu1 port 1"
UPLINK = "leaf port 33 <-> spine port 1"
# The faults of a host's link whose alerts say no more than the verdict.
PLAIN = {
    "down": "InfinibandHostLinkDown",
    "not_active": "InfinibandLinkNotActive",
    "peer_silent": "InfinibandLinkPeerSilent",
    "bit_errors": "InfinibandLinkBitErrors",
    "optics": "InfinibandLinkOptics",
    "miscabled": "InfinibandLinkMiscabled",
    "missing": "InfinibandLinkMissing",
    "old_errors": "InfinibandLinkOldErrors",
    "discards": "InfinibandLinkDiscards",
    "congested": "InfinibandLinkCongested",
}


@firing
def each_link_has_another_fault(t):
    for number, (fault, alert) in enumerate(PLAIN.items(), start=1):
        t.verdict(t.leaf[number], fault)
        description = f"leaf port {number} <-> gpu{number} port 1: {fault}."
        t.fires_on(t.leaf[number], alert, fault, description)


@firing
def links_that_are_down_alert_at_the_next_evaluation(t):
    t.verdict(t.uplink, "down")
    t.verdict(t.host_link, "down")
    t.fires_on(t.uplink, "InfinibandSwitchLinkDown", "down", f"{UPLINK}: down.", at=6)
    t.fires_on(t.host_link, "InfinibandHostLinkDown", "down", f"{LINK}: down.", at=6)


@firing
def a_cable_with_four_faults_has_one_alert(t):
    t.verdict(t.host_link, "flapping,down,errors,congested")
    t.port("infiniband_link_recent_drops", t.host_link, 9)
    description = f"{LINK}: flapping, down, errors, congested."
    t.fires_on(t.host_link, "InfinibandLinkFlapping", "flapping", description, details="Drops: 9.")


@firing
def a_link_with_errors_gains_a_lesser_fault_and_keeps_its_alert(t):
    t.verdict(t.host_link, "errors", 5, 20)
    t.verdict(t.host_link, "errors,discards", 20)
    errors = "infiniband_port_recent_errors"
    t.port(errors, t.host_link, 1400000, counter="receive_errors")
    t.port(errors, t.host_link.peer, 31, counter="symbol_errors")
    details = "Recent errors: leaf counted 1400000 receive_errors. gpu1 counted 31 symbol_errors."
    for minute, faults in (5, "errors"), (30, "errors, discards"):
        description = f"{LINK}: {faults}."
        t.fires_on(t.host_link, "InfinibandLinkErrors", "errors", description, minute, details)


@firing
def a_narrow_and_slow_link_is_named_by_its_panel_and_cable(t):
    t.verdict(t.uplink, "degraded", panel="1/17/1", serial_number="MT2201")
    degraded = "infiniband_port_degraded"
    t.port(degraded, t.uplink, 1, reason="width", actual="1x", expected="4x")
    t.port(degraded, t.uplink, 1, reason="speed", actual="EDR", expected="HDR")
    t.fires_on(
        t.uplink,
        "InfinibandLinkDegraded",
        "degraded",
        "leaf port 33 (panel 1/17/1) <-> spine port 1, cable MT2201: degraded.",
        details="Its speed is EDR, not HDR. Its width is 1x, not 4x.",
        panel="1/17/1",
        serial_number="MT2201",
    )


@firing
def a_far_end_has_never_answered(t):
    far = ["remote_guid", "remote_port", "remote_node_name", "remote_node_type", "host"]
    unknown = dict.fromkeys(far, "")
    t.verdict(t.host_link, "peer_silent", **unknown)
    description = "leaf port 1 <-> an unknown node: peer_silent."
    t.fires_on(t.host_link, "InfinibandLinkPeerSilent", "peer_silent", description, **unknown)


@firing
def an_expected_switch_and_its_hosts_have_never_been_seen(t):
    for number in (2, 3, 4):
        far = {"remote_guid": t.leaf.labels["guid"], "remote_node_name": "leaf", "host": ""}
        near = t.spine[number].labels | {"node_name": "spine"}
        t.verdict(t.leaf[number], "missing", **link_labels(t.leaf[number]) | near | far)
        t.verdict(t.leaf[number], "missing")
    guid = t.leaf.labels["guid"]
    t.fires(
        "InfinibandNodeLinksMissing",
        f"3 expected links to leaf ({guid}) are missing.",
        fabric="compute",
        expected_guid=guid,
        expected_node_name="leaf",
    )


@near_miss(
    "InfinibandSwitchLinkDown",
    "InfinibandHostLinkDown",
    "InfinibandLinkNotActive",
    "InfinibandLinkPeerSilent",
    "InfinibandLinkDegraded",
    "InfinibandLinkOptics",
    "InfinibandLinkMiscabled",
    "InfinibandLinkCongested",
    "InfinibandLinkMissing",
    "InfinibandNodeLinksMissing",
)
def faults_pass_before_their_alerts_are_due(t):
    t.pollers[:] = t.pollers[:1]  # One that lags would draw each fault out.
    t.verdict(t.uplink, "down", 5, 6)
    minutes = {"down": 1, "not_active": 2, "peer_silent": 2, "degraded": 1, "optics": 4}
    minutes |= {"miscabled": 2, "congested": 14, "missing": 19}
    for number, (fault, length) in enumerate(minutes.items(), start=1):
        t.verdict(t.leaf[number], fault, 5, 5 + length)
    for number in (20, 21, 22):
        t.verdict(t.leaf[number], "missing", 5, 24, remote_guid="0x1", remote_node_name="absent")


@near_miss(
    "InfinibandLinkFlapping",
    "InfinibandLinkErrors",
    "InfinibandLinkBitErrors",
    "InfinibandLinkOldErrors",
    "InfinibandLinkDiscards",
)
def counts_that_the_exporter_lets_pass_are_no_fault(t):
    t.port("infiniband_link_recent_drops", t.host_link, 50)
    t.port("infiniband_port_errors_found", t.host_link, 10**6, counter="symbol_errors")
    for counter in ("symbol_errors", "receive_errors", "transmit_discards"):
        t.port("infiniband_port_recent_errors", t.host_link, during(5, value=1e6), counter=counter)
