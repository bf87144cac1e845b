"""A Prometheus server on loopback."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .metrics import Metrics
from .paths import PROMETHEUS, PROMETHEUS_PAGES
from .process import Process
from .waiting import TIMEOUT
from .web import answers_ok, fetch, free_port

Json = dict[str, Any]


def scrape_job(addresses: Sequence[str], name: str = "infiniband", **settings: object) -> Json:
    """One entry of scrape_configs. Settings are its further keys, such as scheme or params."""
    targets = {"targets": list(addresses), "labels": {"fabric": "simulated"}}
    return {"job_name": name, "static_configs": [targets], **settings}


class Prometheus(Process):
    def __init__(
        self,
        directory: Path,
        jobs: Sequence[Json],
        rule_files: Sequence[Path],
        interval: str,
        alertmanagers: Sequence[str] = (),
    ) -> None:
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        config = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": list(alertmanagers)}]}]},
            "rule_files": [str(file) for file in rule_files],
            "scrape_configs": list(jobs),
        }
        (directory / "prometheus.yml").write_text(json.dumps(config))  # JSON is YAML.
        super().__init__(
            [
                PROMETHEUS,
                f"--config.file={directory}/prometheus.yml",
                f"--storage.tsdb.path={directory}/data",
                f"--web.listen-address={address}",
                f"--web.external-url={self.url}",
                f"--web.local-assets={PROMETHEUS_PAGES}",
            ],
            directory,
        )

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: answers_ok(f"{self.url}/-/ready"), "Prometheus to start")

    def api(self, endpoint: str, parameters: Mapping[str, str] = {}) -> Any:
        """The data of /api/v1/ENDPOINT."""
        answer = json.loads(fetch(f"{self.url}/api/v1/{endpoint}?{urlencode(parameters)}").body)
        if answer["status"] != "success":
            raise RuntimeError(f"{endpoint} {parameters}: {answer['error']}")
        return answer["data"]

    def query(self, expression: str) -> list[Json]:
        """An instant vector: [{"metric": labels, "value": [time, "number"]}, ...]."""
        return list(self.api("query", {"query": expression})["result"])

    def wait_for(self, expression: str, timeout: float = TIMEOUT) -> list[Json]:
        """Returns the first result that is not empty."""
        return self.wait_until(lambda: self.query(expression), expression, timeout)

    def own_metrics(self) -> Metrics:
        return Metrics(fetch(f"{self.url}/metrics").text)
