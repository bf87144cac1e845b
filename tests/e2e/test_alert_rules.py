"""The shipped rules under `promtool test rules`. The cases are in rule_cases_*.py."""

import re
import subprocess

import pytest
import rule_cases_chassis  # noqa: F401
import rule_cases_exporter  # noqa: F401
import rule_cases_fabric  # noqa: F401
import yaml
from rule_cases import FIRING, NEAR_MISSES
from rule_cases_links import LINK, UPLINK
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
    timeline.add("ibfabric_exporter_fabric_up", 1, only=storage)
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
    t.verdict(t.uplink, "down")
    for minute, poller in (29, "a"), (30, "a"), (31, "b"), (35, "b"):
        t.fires_on(
            t.uplink, "InfinibandSwitchLinkDown", "down", f"{UPLINK}: down.", minute, by=poller
        )
    t.check(tmp_path)


def test_a_poller_that_has_lost_the_fabric_does_not_speak_for_a_link(tmp_path):
    t = two_pollers_beside_another_fabric()
    t.add("ibfabric_exporter_fabric_up", 0, only=t.pollers[0])
    t.verdict(t.uplink, "down", only=t.pollers[0])
    t.fires_once_under_any_labels("InfinibandPollerFailing")
    t.check(tmp_path)


def test_of_pollers_that_disagree_the_one_with_more_faults_gives_the_alert(tmp_path):
    t = Timeline([Poller("a:10683"), Poller("b:10683")])
    t.verdict(t.host_link, "congested", 4, only=t.pollers[0], remote_node_name="localhost")
    t.verdict(t.host_link, "discards,congested", only=t.pollers[1])
    description = f"{LINK}: discards, congested."
    t.fires_on(t.host_link, "InfinibandLinkDiscards", "discards", description, by="b")
    t.gives("count(link:infiniband_fault:info)", {"{}": 2})
    t.check(tmp_path)


def test_two_pollers_do_not_double_a_rate_or_a_count(tmp_path):
    t = two_pollers_beside_another_fabric()
    t.add("infiniband_port_info", 1, **link_labels(t.uplink))
    t.port("infiniband_port_rate_bytes_per_second", t.uplink, 25e9)
    t.port("infiniband_port_transmit_bytes_total", t.uplink, per_second(5e9))
    t.port("infiniband_port_recent_errors", t.host_link, 7, counter="symbol_errors")
    t.gives(
        "sum by (fabric) (fabric:infiniband_transmit_bytes:rate5m)", {'{fabric="compute"}': 5e9}
    )
    t.gives("sum(port:infiniband_settled_errors:increase2h)", {"{}": 7})
    busiest = "sum by (node_name, remote_node_name) (port:infiniband_named_rankings:top20)"
    t.gives(busiest, {'{node_name="leaf",remote_node_name="spine"}': 0.2})
    t.check(tmp_path)


def test_the_manuals_rule_on_raw_rates_fires_for_the_faster_of_two_ports(tmp_path):
    manual = (REPOSITORY / "docs/alerts.md").read_text()
    (rule,) = yaml.safe_load(re.search(r"```yaml\n(- alert: .*?)```", manual, re.DOTALL)[1])
    t = two_pollers_beside_another_fabric()
    t.port("infiniband_port_symbol_errors_total", t.uplink, per_second(2))
    t.port("infiniband_port_symbol_errors_total", t.host_link, total((40, 3)))
    t.gives(f"count by (port) ({rule['expr']})", {'{port="33"}': 1})
    t.gives("sum(sum_over_time(port:infiniband_errors:increase1m{port='1'}[1h]))", {"{}": 6})
    t.check(tmp_path)


def test_every_fault_of_the_exporter_has_an_alert_and_a_row_in_the_manual():
    source = (REPOSITORY / "collectors/health/fault.h").read_text()
    faults = set(re.findall(r'{"(\w+)", (?:true|false),', source))
    expressions = "".join(rule["expr"] for rule in alert_rules().values())
    assert "flapping" in faults
    assert set(re.findall(r'fault="(\w+)"', expressions)) == faults
    manual = (REPOSITORY / "docs/alerts.md").read_text()
    assert faults <= set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE))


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
    assert "infiniband_link_verdict" in used
    assert used <= set(series.findall((REPOSITORY / "docs/metrics.md").read_text()))


@pytest.mark.parametrize("example", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
def test_promtool_accepts_the_example(example):
    subprocess.run([PROMTOOL, "check", "config", "--lint-fatal", example], check=True)
