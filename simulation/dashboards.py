"""The committed dashboards' queries, run against Prometheus the way Grafana would run them."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .paths import REPOSITORY
from .prometheus import Json, Prometheus

DASHBOARDS: dict[str, Json] = {
    file.stem: json.loads(file.read_text())
    for file in sorted(REPOSITORY.glob("dashboards/grafana/*.json"))
}


@dataclass(frozen=True)
class View:
    """What a user has chosen: the variables, and the seconds shown and between two points."""

    variables: Mapping[str, str]
    seconds: float
    step: float
    end: float | None = None  # Now, unless a Unix time is given.

    def fill(self, query: str) -> str:
        values = {
            **self.variables,
            "__interval": f"{self.step * 1000:.0f}ms",
            "__range": f"{self.seconds:.0f}s",
            "__rate_interval": f"{self.step * 4000:.0f}ms",
        }
        return re.sub(r"\$([a-z_]+)", lambda name: values[name[1]], query)

    def run(self, prometheus: Prometheus, target: Json) -> list[dict[str, str]]:
        """The labels of each series that a panel's query returns."""
        query = self.fill(target["expr"])
        end = self.end or time.time()
        if target.get("instant"):
            result = prometheus.api("query", {"query": query, "time": str(end)})["result"]
        else:
            span = {"start": str(end - self.seconds), "end": str(end), "step": str(self.step)}
            result = prometheus.api("query_range", {"query": query, **span})["result"]
        return [series["metric"] for series in result]

    def options(self, prometheus: Prometheus, variable: Json) -> dict[str, str]:
        """A variable's values, each with the text that its menu shows."""
        query = self.fill(variable["query"])
        if call := re.fullmatch(r"label_values\((.*), (\w+)\)", query):
            values = prometheus.api(f"label/{call[2]}/values", {"match[]": call[1]})
            return {value: value for value in values}
        pattern = variable["regex"].strip("/").replace("(?<", "(?P<")
        instant = {"expr": query.removeprefix("query_result"), "instant": True}
        rows = (
            ", ".join(f'{name}="{value}"' for name, value in labels.items())
            for labels in self.run(prometheus, instant)
        )
        return {found["value"]: found["text"] for row in rows if (found := re.search(pattern, row))}


def targets() -> Iterator[tuple[str, Json, Json]]:
    """A name for each query, its panel, and the query."""
    for name, dashboard in DASHBOARDS.items():
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                yield f"{name}: {panel['title']} [{target['refId']}]", panel, target


def variables() -> Iterator[tuple[str, Json]]:
    for name, dashboard in DASHBOARDS.items():
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                yield f"{name}: ${variable['name']}", variable
