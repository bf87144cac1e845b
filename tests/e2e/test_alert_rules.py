"""The shipped rules under `promtool test rules`. The cases are in rule_cases_*.py."""

import re
import subprocess

import pytest
import rule_cases_chassis  # noqa: F401
import rule_cases_exporter  # noqa: F401
import rule_cases_fabric  # noqa: F401
from rule_cases import FIRING, NEAR_MISSES
from rule_cases_links import HAD_ERRORS
from rule_timeline import Poller, Timeline, link_labels, per_second, total

from simulation import PROMTOOL, REPOSITORY
from simulation.rules import CONFIG, RULE_FILES, alert_rules


def one_poller():
    return Timeline([Poller("a:10683")])


def two_pollers_beside_another_fabric():
    """The second poller is a minute behind. The other fabric is healthy and has the same GUIDs."""
    timeline = Timeline([Poller("a:10683"), Poller("b:10683", lag=1)])
    storage = Poller("c:10683", fabric="storage")
    timeline.add("up", 1, only=storage)
    for port in (timeline.host_link, timeline.uplink):
        timeline.add("infiniband_link_info", 1, only=storage, **link_labels(port))
        timeline.both_ends("up", port, 1, only=storage)
    return timeline


@pytest.mark.parametrize("deployment", [one_poller, two_pollers_beside_another_fabric])
@pytest.mark.parametrize("case", FIRING + NEAR_MISSES, ids=lambda case: case.__name__)
def test_exactly_the_expected_alerts_fire(case, deployment, tmp_path):
    timeline = deployment()
    case(timeline)
    timeline.check(tmp_path)


def test_alerts_keep_firing_under_the_same_identity_when_another_poller_takes_over(tmp_path):
    t = Timeline([Poller("a:10683", alive=range(30)), Poller("b:10683", alive=range(31, 99))])
    t.add("up", 1, only=Poller("b:10683"))
    t.add("up", 1, only=Poller("a:10683"))
    t.down(t.uplink, 5)
    t.port("receive_errors_total", t.host_link, total((5, 2)))
    for minute in range(29, 36):
        down = "leaf port 33 <-> spine port 1 is down."
        t.fires_on(t.uplink, "InfinibandSwitchLinkDown", "down", down, minute)
        errors = f"{HAD_ERRORS} leaf counted 2 receive_errors."
        t.fires_on(t.host_link, "InfinibandLinkErrors", "errors", errors, minute)
    t.check(tmp_path)


def test_a_link_is_not_down_because_one_of_two_pollers_is_cut_off_from_it(tmp_path):
    t = two_pollers_beside_another_fabric()
    t.both_ends("up", t.uplink, 0, only=t.pollers[0])
    t.check(tmp_path)


def test_pollers_that_name_a_node_differently_give_one_alert(tmp_path):
    t = two_pollers_beside_another_fabric()
    renamed = link_labels(t.host_link) | {"remote_node_name": "localhost"}
    t.add("infiniband_link_info", None, only=t.pollers[1], **link_labels(t.host_link))
    t.add("infiniband_link_info", 1, only=t.pollers[1], **renamed)
    t.down(t.host_link, 5)
    t.fires_once_under_any_labels("InfinibandHostLinkDown")
    t.check(tmp_path)


def test_two_pollers_do_not_double_a_rate(tmp_path):
    t = two_pollers_beside_another_fabric()
    t.port("transmit_bytes_total", t.uplink, per_second(5e9))
    t.gives(
        "sum by (fabric) (fabric:infiniband_transmit_bytes:rate5m)", {'{fabric="compute"}': 5e9}
    )
    busiest = "sum by (node_name, remote_node_name) (port:infiniband_named_rankings:top20)"
    t.gives(busiest, {'{node_name="leaf",remote_node_name="spine"}': 0.2})
    t.check(tmp_path)


def test_errors_are_forgotten_after_two_hours(tmp_path):
    t = Timeline([Poller("a:10683")], minutes=132)
    t.port("receive_errors_total", t.host_link, total((5, 1)))
    description = f"{HAD_ERRORS} leaf counted 1 receive_errors."
    t.fires_on(t.host_link, "InfinibandLinkErrors", "errors", description, at=125)
    t.gives("ALERTS", {})
    t.check(tmp_path)


def test_every_alert_has_a_case_that_fires_and_a_near_miss():
    fired = set()
    for case in FIRING:
        timeline = one_poller()
        case(timeline)
        fired |= timeline.expected_alerts
    assert fired == set(alert_rules())
    assert {alert for case in NEAR_MISSES for alert in case.near} == set(alert_rules())


@pytest.mark.parametrize("name, rule", alert_rules().items(), ids=alert_rules())
def test_every_alert_has_a_severity_a_summary_and_a_runbook_entry(name, rule):
    assert rule["labels"]["severity"] in ("critical", "warning", "info")
    assert "{{" not in rule["annotations"]["summary"]
    page, _, anchor = rule["annotations"]["runbook"].partition("#")
    assert anchor == name.lower()
    manual = (REPOSITORY / page).read_text()
    entry = manual.split(f"\n### {name}\n\n")[1].split("\n#")[0]
    wait = f", after {rule['for']}" if "for" in rule else ""
    assert entry.startswith(f"{rule['labels']['severity'].capitalize()}{wait}. ")


def test_the_rules_read_only_series_that_the_exporter_has():
    series = re.compile(r"(?<![\w:])(?:infiniband|ibfabric_exporter)_\w+(?![\w:])")
    used = {name for file in RULE_FILES for name in series.findall(file.read_text())}
    assert "infiniband_port_up" in used
    assert used <= set(series.findall((REPOSITORY / "docs/metrics.md").read_text()))


@pytest.mark.parametrize("example", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
def test_promtool_accepts_the_example(example):
    subprocess.run([PROMTOOL, "check", "config", "--lint-fatal", example], check=True)
