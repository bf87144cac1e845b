"""Describes what exporters serve minute by minute, and has promtool run the rules over it."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass

from simulation import PROMTOOL, Topology
from simulation.rules import RULE_FILES, alert_rules, rule_groups


def total(*events):
    """A counter that rises by n at each (minute, n)."""
    return lambda now: sum(n for minute, n in events if minute <= now)


def per_second(rate, start=0, end=10**6):
    return lambda now: int(60 * rate * max(0, min(now, end) - start))


def during(start, end=10**6, value=1, otherwise=None):
    return lambda now: value if start <= now < end else otherwise


@dataclass
class Poller:
    """It cannot be scraped outside `alive`, and sees everything `lag` minutes late."""

    instance: str
    alive: range = range(10**6)
    lag: int = 0
    fabric: str = "compute"


class Timeline:
    """leaf has 32 hosts on its ports 1 to 32, and spine's port 1 on its port 33."""

    def __init__(self, pollers, minutes=45):
        self.pollers = pollers
        self.minutes = minutes
        self._series = {}
        self._faults = {}
        self._expected = []
        self._queries = []
        topology = Topology()
        self.leaf, self.spine = topology.switch("leaf"), topology.switch("spine")
        for number in range(1, 33):
            topology.connect(self.leaf[number], topology.adapter(f"gpu{number}")[1])
        topology.connect(self.leaf[33], self.spine[1])
        self.host_link, self.uplink = self.leaf[1], self.leaf[33]
        self.add("up", 1)
        self.add("ibfabric_exporter_fabric_up", 1)
        self.add("infiniband_subnet_manager_masters", 1)

    def add(self, name, value, only=None, **labels):
        """A series of every poller, or of one. The value may be a function of the minute."""
        for poller in [only] if only else self.pollers:
            target = {"job": "infiniband", "instance": poller.instance, "fabric": poller.fabric}
            pairs = ",".join(f'{k}="{v}"' for k, v in sorted((target | labels).items()) if v)
            self._series[f"{name}{{{pairs}}}"] = (poller, value, 0 if name == "up" else None)

    def port(self, name, port, value, **labels):
        self.add(name, value, **port.labels, **port.peer.as_remote, **labels)

    def verdict(self, link, faults, start=5, end=10**6, only=None, **labels):
        """What the health collector serves for a link with these faults, worst first."""
        labels = link_labels(link) | labels
        worst = faults.split(",")[0]
        verdict = {"fault": worst, "faults": faults, "action": f"Mend {worst}."}
        self.add("infiniband_link_verdict", during(start, end), only, **labels, **verdict)
        labels.pop("serial_number", None)
        for fault in faults.split(","):
            spans = self._faults.setdefault((str(labels), fault, only and only.instance), [])
            spans.append(range(start, end))
            self.add("infiniband_link_fault", _within(spans), only, **labels, fault=fault)

    def node(self, node, up):
        self.add(
            "infiniband_node_up", up, **node.labels, node_name=node.name, node_type=_type(node)
        )

    def forget_everything(self):
        self._series.clear()

    def fires(self, alert, description, at=None, notes={}, **labels):
        """It is firing at that minute, by default the last. No other alert may ever fire.

        Notes are its further annotations that hold templates.
        """
        annotations = description and notes | {"description": description}
        self._expected.append((alert, at or self.minutes, annotations, labels))

    def fires_on(self, link, alert, fault, description, at=None, details=None, by="a", **labels):
        page = f"http://{by}:10683/#node={link.labels['guid']}&port={link.number}"
        notes = {"link": page} | ({"details": details} if details else {})
        labels = link_labels(link) | {"action": f"Mend {fault}."} | labels
        self.fires(alert, description, at, notes, fabric="compute", fault=fault, **labels)

    def fires_once_under_any_labels(self, alert):
        self.fires(alert, None)

    def gives(self, query, values):
        """At the last minute, the query returns these values, by their series' labels."""
        samples = [{"labels": labels, "value": value} for labels, value in values.items()]
        self._queries.append(
            {"expr": query, "eval_time": f"{self.minutes}m", "exp_samples": samples}
        )

    @property
    def expected_alerts(self):
        return {alert for alert, *_ in self._expected}

    def check(self, directory):
        ever = f'count_over_time(ALERTS{{alertstate="firing"}}[{self.minutes}m])'
        identities = {(alert, str(labels)) for alert, _, _, labels in self._expected}
        counts = Counter(f'{{alertname="{alert}"}}' for alert, _ in identities)
        self.gives(f"count by (alertname) ({ever})", counts)
        test = {
            "interval": "1m",
            "input_series": [
                {"series": name, "values": self._values(*rest)}
                for name, rest in self._series.items()
            ],
            "alert_rule_test": [_alert_test(*each) for each in self._expected if each[2]],
            "promql_expr_test": self._queries,
        }
        file = directory / "test.yaml"
        file.write_text(
            json.dumps(
                {
                    "rule_files": [str(path) for path in RULE_FILES],
                    "evaluation_interval": "1m",
                    "group_eval_order": _GROUP_ORDER,
                    "tests": [test],
                }
            )
        )
        result = subprocess.run([PROMTOOL, "test", "rules", file], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def _values(self, poller, value, while_dead):
        values, previous = [], None
        for minute in range(self.minutes + 1):
            now = value(max(0, minute - poller.lag)) if callable(value) else value
            now = now if minute in poller.alive else while_dead
            values.append(str(now) if now is not None else "_" if previous is None else "stale")
            previous = now
        return " ".join(values)


def link_labels(port):
    host = port.peer.node.name if _type(port.peer.node) == "adapter" else ""
    return port.labels | port.peer.as_remote | _names(port) | {"host": host}


def _within(spans):
    return lambda now: 1 if any(now in span for span in spans) else None


def _type(node):
    return "switch" if node.kind == "Switch" else "adapter"


def _names(port):
    return {
        "node_name": port.node.name,
        "node_type": _type(port.node),
        "remote_node_name": port.peer.node.name,
        "remote_node_type": _type(port.peer.node),
    }


def _alert_test(alert, minute, annotations, labels):
    rule = _ALERTS[alert]
    expected = {
        "exp_labels": {name: text for name, text in (labels | rule["labels"]).items() if text},
        "exp_annotations": rule["annotations"] | annotations,
    }
    return {"alertname": alert, "eval_time": f"{minute}m", "exp_alerts": [expected]}


_ALERTS = alert_rules()
# A server runs the groups in any order. A fixed one makes the minute of an alert repeatable.
_FIRST = ["infiniband-links", "infiniband-links-slow"]
_GROUP_ORDER = _FIRST + [group["name"] for group in rule_groups() if group["name"] not in _FIRST]
