"""What a fabric costs Prometheus, with the shipped scrape configuration, rules and dashboards.

Every port carries traffic. 1% have errors, and another 1% are congested.
"""

import json
import signal
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from simulation import Exporter, Lab, Prometheus
from simulation.dashboards import View, targets, variables
from simulation.fabric import set_commands
from simulation.rules import RULE_FILES, poller_job, rule_groups

from .measuring import PATIENCE, cpu_seconds, megabytes, report
from .testbed import Testbed

EXAMPLES = {"full": "prometheus.yaml", "compact": "compact.yaml", "health": "health.yaml"}
TICK = 30
MINUTES = 6


def advance_load(bed: Testbed, tick: int) -> None:
    commands = []
    for index, port in enumerate(bed.console_ports):
        words = tick * TICK * 10**7 * (1 + index % 97)
        commands += set_commands(port, "PortCountersExtended", PortXmitData=words)
        registers = {}
        if index % 100 == 0:
            registers = {"SymbolErrorCounter": 20 * tick, "PortRcvErrors": tick}
        if index % 100 == 1:
            registers["PortXmitWait"] = (tick % 2 + 1) * 15 * 10**8
        commands += set_commands(port, "PortCounters", **registers)
    bed.run_in_batches(commands)


def number(prometheus: Prometheus, query: str) -> float:
    return float(prometheus.query(query)[0]["value"][1])


def watch(prometheus: Prometheus, bed: Testbed) -> None:
    """Reports on the last two minutes, by when the rules' five-minute windows are full."""
    prometheus.wait_for("up == 1", timeout=PATIENCE)
    start = time.monotonic()
    ticks = MINUTES * 60 // TICK
    rule_times = []
    cpu = []
    for tick in range(1, ticks + 1):
        advance_load(bed, tick)
        time.sleep(max(0, start + tick * TICK - time.monotonic()))
        if tick >= ticks - 120 // TICK:
            groups = prometheus.api("rules")["groups"]
            rule_times.append(sum(g["evaluationTime"] * 60 / g["interval"] for g in groups))
            cpu.append((time.monotonic(), cpu_seconds(prometheus.pid)))
    broken = [r["name"] for g in groups for r in g["rules"] if r["health"] == "err"]
    if broken:
        raise RuntimeError(f"rules failed: {broken}")
    if not prometheus.query("ibfabric_exporter_fabric_up == 1"):
        raise RuntimeError("the exporter is down, or has lost the fabric")

    missed = prometheus.own_metrics().samples("prometheus_rule_group_iterations_missed_total")
    report("Series scraped", number(prometheus, "scrape_samples_scraped"))
    report("Series recorded", number(prometheus, 'count({__name__=~".+:infiniband_.+"})'))
    report("Prometheus's peak memory", megabytes(prometheus.pid, "VmHWM"), "MB")
    report("Prometheus's CPU", (cpu[-1][1] - cpu[0][1]) / (cpu[-1][0] - cpu[0][0]), "cores")
    median_scrape = "quantile_over_time(0.5, scrape_duration_seconds[2m])"
    report("Scrape", number(prometheus, median_scrape), "s")
    report("Scrapes completed, of 8", number(prometheus, "sum_over_time(up[2m])"))
    report("Alerts firing", number(prometheus, 'count(ALERTS{alertstate="firing"}) or vector(0)'))
    report("Rule evaluation a minute", statistics.median(rule_times), "s")
    report("Evaluations missed", sum(sample.value for sample in missed))


def make_idle(prometheus: Prometheus) -> None:
    """With no scrapes and no rules, the CPU time that it uses is that of our queries."""
    (prometheus.log_file.parent / "prometheus.yml").write_text(json.dumps({}))
    prometheus.popen.send_signal(signal.SIGHUP)
    prometheus.wait_for_log("Completed loading of configuration file", times=2)
    prometheus.wait_until(lambda: not prometheus.api("targets")["activeTargets"], "scrapes to end")


def replay(prometheus: Prometheus, queries: dict[str, Callable[[], object]], what: str) -> None:
    """The median of three rounds, since garbage collection is charged to whatever is running."""
    rounds: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for _ in range(3):
        for name, run in queries.items():
            cpu, wall = cpu_seconds(prometheus.pid), time.monotonic()
            run()
            rounds[name].append((cpu_seconds(prometheus.pid) - cpu, time.monotonic() - wall))
    costs = sorted(((sorted(each)[1], name) for name, each in rounds.items()), reverse=True)
    (_, wall), name = costs[0]
    report(f"CPU of all {what}, once each", sum(cpu for (cpu, _), _ in costs), "s")
    report(f"The slowest (`{name.strip()}`)", wall, "s")


def measure(bed: Testbed, exporter: Exporter, profile: str) -> None:
    with Lab() as lab:
        job = poller_job(EXAMPLES[profile], exporter.address) | {"scrape_timeout": "15s"}
        prometheus = lab.prometheus(job, rule_files=RULE_FILES, interval="15s")
        watch(prometheus, bed)
        if profile == "health":  # It has no counters for the dashboards to draw.
            return
        switch = prometheus.query('infiniband_node_up{node_type="switch"}')[0]["metric"]["guid"]
        chosen = {"fabric": "default", "job": "infiniband", "instance": ".+"}
        chosen |= {"switch": switch, "node": switch, "port": "1", "host": exporter.address}
        chosen |= {"hosts": "gpu000.", "leaves": switch}
        view = View(chosen, seconds=3 * 3600, step=60, end=time.time())
        make_idle(prometheus)

        def rule_query(expr: str) -> Callable[[], object]:
            return partial(view.run, prometheus, {"expr": f"count({expr})", "instant": True})

        rules = {
            f"{rule.get('record') or rule['alert']} {rule.get('labels', '')}": rule_query(
                rule["expr"]
            )
            for group in rule_groups()
            for rule in group["rules"]
        }
        panels: dict[str, Callable[[], object]] = {
            **{name: partial(view.run, prometheus, target) for name, _, target in targets()},
            **{name: partial(view.options, prometheus, variable) for name, variable in variables()},
        }
        replay(prometheus, rules, "rule queries")
        replay(prometheus, panels, "dashboard queries")


def cost(profile: str, bed: Testbed, runs: int) -> None:
    # An SL2VL round takes hours at its default pace, and would add series all along.
    exporter = bed.exporter("--sweep.interval=15s", "--sl2vl.smps-per-second=2000")
    measure(bed, exporter, profile)
    report("The exporter's peak memory", megabytes(exporter.pid, "VmHWM"), "MB")
    exporter.stop()
