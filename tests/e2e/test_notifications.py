"""From a fault to a webhook, through Prometheus and Alertmanager with the shipped files."""

import shutil
import time

import yaml
from host_tree import HostTree
from hurried import FACTOR

from simulation import fat_tree, fetch, wait_until
from simulation.alertmanager import CONFIG_FILE
from simulation.prometheus import scrape_job
from simulation.rules import CONFIG, RULE_FILES, hurried_rules, poller_job, rule_groups

SWEEP = 15  # The exporter's default, in seconds.
SCRAPE = yaml.safe_load((CONFIG / "health.yaml").read_text())["global"]["scrape_interval"]


def seconds(duration):
    return int(duration.removesuffix("s"))


def test_the_shipped_delays_add_up_to_under_a_minute():
    """Errors are read in one sweep, and counted in the next if the link has not dropped."""
    (links,) = (group for group in rule_groups() if group["name"] == "infiniband-links")
    (rule,) = (rule for rule in links["rules"] if rule.get("alert") == "InfinibandLinkErrors")
    route = yaml.safe_load(CONFIG_FILE.read_text())["route"]
    grouping = max(seconds(route["group_wait"]), seconds(route["group_interval"]))
    rules = seconds(links["interval"]) + seconds(rule.get("for", "0s"))
    assert 2 * SWEEP + seconds(SCRAPE) + rules + grouping < 60


def test_a_burst_of_errors_is_notified_unless_its_host_is_in_maintenance(lab):
    """Nothing is hurried. Run it with -s to see how long the notification takes."""
    topology = fat_tree(hosts=16, radix=8)
    fabric = lab.fabric(topology)
    noisy, serviced = topology.adapters[1][1].peer, topology.adapters[-1][1].peer
    exporter = lab.exporter(fabric, f"--sweep.interval={SWEEP}s")
    alertmanager = lab.alertmanager()
    prometheus = lab.prometheus(
        poller_job("health.yaml", exporter.address),
        rule_files=RULE_FILES,
        interval=SCRAPE,
        alertmanagers=[alertmanager.address],
    )
    prometheus.wait_for("ibfabric_exporter_fabric_up")
    host, other_host = (port.peer.node.name.split()[0] for port in (noisy, serviced))
    assert host != other_host
    alertmanager.amtool("silence", "add", "fabric=default", f"host={other_host}", "--comment=Work")

    start = time.monotonic()
    for port in (serviced, noisy):
        fabric.add(port, SymbolErrorCounter=500)
    first = wait_until(lambda: alertmanager.notifications, "a notification", timeout=180)[0]
    print(f"Notified after {first.time - start:.1f} s")

    assert first.body["receiver"] == "tickets"
    assert first.body["groupLabels"] == {"fabric": "default", "host": host}
    (alert,) = first.body["alerts"]
    assert alert["labels"]["alertname"] == "InfinibandLinkErrors"
    notes = alert["annotations"]
    assert notes["details"] == f"Recent errors: {noisy.node.name} counted 500 symbol_errors."
    assert "reseat" in alert["labels"]["action"]
    assert notes["link"] == f"{exporter.url}/#node={noisy.labels['guid']}&port={noisy.number}"
    assert fetch(notes["link"]).status == 200
    silenced = alertmanager.amtool("alert", "query", "--silenced", "--output=extended")
    assert f'host="{other_host}"' in silenced and f'host="{host}"' not in silenced


def test_a_host_agent_alone_alerts_on_errors_and_on_a_vanished_adapter(lab, tmp_path):
    tree = HostTree(tmp_path)
    agent = lab.exporter(None, "--mode=host", tree.flag, "--health.hold=1s")
    rules = hurried_rules(lab.new_directory("rules"), FACTOR)
    job = scrape_job([agent.address], "infiniband-hosts", params={"collect[]": ["health"]})
    prometheus = lab.prometheus(job, rule_files=[f for f in rules if f.name == "hosts.yaml"])
    firing = 'ALERTS{alertname="InfinibandAdapterFault", alertstate="firing", host="127.0.0.1"'

    tree.set(500)
    prometheus.wait_for(firing + ', device="mlx5_0", fault="errors"}')
    shutil.rmtree(tmp_path / "class/infiniband/mlx5_0")
    prometheus.wait_for(firing + ', device="mlx5_0", fault="down"}')
