"""The conventions of Grafana's dashboard-linter, with `fabric` for its `job` and `instance`."""

import json
import re
import subprocess

import pytest

from simulation import PROMTOOL
from simulation.dashboards import DASHBOARDS, View, targets

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
UNITS = {"Bps", "bytes", "ops", "percentunit", "pps", "s", "short"}
UNITS |= {"celsius", "rotrpm", "sci", "watt"}

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)


def variable_names(dashboard):
    return {variable["name"] for variable in dashboard["templating"]["list"]}


def expressions(dashboard):
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


def test_there_are_eight_dashboards():
    assert sorted(DASHBOARDS) == "exporter hardware hosts job link overview qos switch".split()


@each_dashboard
def test_it_is_read_only_and_follows_the_chosen_data_source_and_time(dashboard):
    assert dashboard["editable"] is False
    datasource, *others = dashboard["templating"]["list"]
    assert (datasource["name"], datasource["query"]) == ("datasource", "prometheus")
    for item in others + dashboard["panels"]:
        assert item["datasource"] == DATASOURCE
    for variable in others:
        assert variable["refresh"] == 2
        # All of a hidden variable's values are just those that the visible ones lead to.
        if variable.get("includeAll") and not variable.get("hide"):
            assert variable["allValue"] == ".+"


@each_dashboard
def test_panels_are_described_and_do_not_overlap(dashboard):
    cells = []
    for panel in dashboard["panels"]:
        assert panel["title"] and panel["description"] and panel["interval"] == "1m"
        assert panel["fieldConfig"]["defaults"]["unit"] in UNITS
        assert 0 < len(panel["targets"]) == len({target["refId"] for target in panel["targets"]})
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        assert x + width <= 24
        cells += [(x + i, y + j) for i in range(width) for j in range(height)]
    assert len(cells) == len(set(cells))
    for key in ("id", "title"):
        assert len({panel[key] for panel in dashboard["panels"]}) == len(dashboard["panels"])


@each_dashboard
def test_queries_keep_to_one_fabric_and_take_rates_of_counters(dashboard):
    for expr in expressions(dashboard):
        assert set(re.findall(r"\$([a-z]+)", expr)) <= variable_names(dashboard)
        assert not re.search(r"(infiniband|ibfabric)_[\w:]+(?![\w:{])", expr), "a bare selector"
        for matchers in re.findall(r"{(.*?)}", expr):
            assert 'fabric="$fabric"' in matchers or 'instance="$host"' in matchers, expr
        rated = re.findall(r"rate\(\w+_total{[^}]*}\[\$__rate_interval\]\)", expr)
        assert len(rated) == expr.count("_total{") == len(re.findall(r"\brate\(", expr)), expr


@each_dashboard
def test_links_lead_to_dashboards_and_variables_that_exist(dashboard):
    assert dashboard["links"][0]["tags"] == dashboard["tags"] == ["infiniband"]
    by_uid = {each["uid"]: each for each in DASHBOARDS.values()}
    for uid, query in re.findall(r'"/d/([\w-]+)\?([^"]*)"', json.dumps(dashboard)):
        assert set(re.findall(r"var-(\w+)=", query)) <= variable_names(by_uid[uid])


def test_every_query_parses(tmp_path):
    view = View({name: "x" for each in DASHBOARDS.values() for name in variable_names(each)}, 60, 1)
    rules = [
        {"record": f"query{i}", "expr": view.fill(target["expr"])}
        for i, (_, _, target) in enumerate(targets())
    ]
    file = tmp_path / "queries.yaml"
    file.write_text(json.dumps({"groups": [{"name": "dashboards", "rules": rules}]}))
    subprocess.run([PROMTOOL, "check", "rules", file], check=True)
