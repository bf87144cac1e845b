"""Prometheus with the shipped rules, on a clock where a minute takes two seconds."""

import time

from simulation import wait_until
from simulation.rules import hurried_rules

FACTOR = 30
MINUTE = 60 / FACTOR


def hurried_prometheus(lab, *jobs):
    rules = hurried_rules(lab.new_directory("rules"), FACTOR)
    return lab.prometheus(*jobs, rule_files=rules, interval="500ms")


def wait_for_history(prometheus, minutes):
    """An increase shows only against a sample from before it."""
    prometheus.wait_for(f"ibfabric_exporter_fabric_up offset {round(minutes * MINUTE)}s")


def keep_doing(action, probe, what):
    """Returns the first true result of probe(), and calls action(seconds so far) before each."""
    start = time.monotonic()

    def step():
        action(time.monotonic() - start)
        return probe()

    return wait_until(step, what)


def unhealthy_rules(prometheus):
    rules = (rule for group in prometheus.api("rules")["groups"] for rule in group["rules"])
    return {rule["name"]: rule["lastError"] for rule in rules if rule["health"] == "err"}
