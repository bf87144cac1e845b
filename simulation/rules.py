"""The Prometheus configuration that the project ships, ready to run in a lab."""

import json
import re
from pathlib import Path

import yaml

from .paths import REPOSITORY
from .prometheus import Json

CONFIG = REPOSITORY / "config/prometheus"
RULE_FILES = sorted(CONFIG.glob("rules/*.yaml"))

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\[|offset |interval: |for: )((?:\d+[smhd])+)\b")


def rule_groups() -> list[Json]:
    return [group for file in RULE_FILES for group in yaml.safe_load(file.read_text())["groups"]]


def alert_rules() -> dict[str, Json]:
    rules = (rule for group in rule_groups() for rule in group["rules"])
    return {rule["alert"]: rule for rule in rules if "alert" in rule}


def hurried_rules(directory: Path, factor: int) -> list[Path]:
    """Copies of the rule files with every interval, window and wait divided by the factor.

    An alert's wait is first cut to three minutes.
    """

    def divide(match: re.Match[str]) -> str:
        seconds = sum(int(n) * _SECONDS[unit] for n, unit in re.findall(r"(\d+)(\w)", match[2]))
        if match[1] == "for: ":
            seconds = min(seconds, 180)
        return f"{match[1]}{seconds * 1000 // factor}ms"

    for file in RULE_FILES:
        (directory / file.name).write_text(_DURATION.sub(divide, file.read_text()))
    return [directory / file.name for file in RULE_FILES]


def poller_job(example: str, *addresses: str, fabric: str = "default") -> Json:
    """The pollers' job from one of the shipped configurations, for these pollers."""
    job: Json = yaml.safe_load((CONFIG / example).read_text())["scrape_configs"][0]
    discovery = "http_sd_configs" if "http_sd_configs" in job else "static_configs"
    entry = json.dumps(job[discovery][0]).replace('"default"', json.dumps(fabric))
    job[discovery] = [json.loads(entry.replace("localhost:10683", each)) for each in addresses]
    return job
