"""Is it cabled as planned, and which cables do I replace: spreadsheets in and out."""

import csv
import io
import json

import pytest

from simulation import EXPORTER, fat_tree
from simulation.nvidia_devices import PRELOAD, NvidiaDevices
from simulation.process import run

HEADER = ["From", "From port", "To", "To port", "Rate"]


def cables_of(*nodes):
    ports = [port for node in nodes for port in node.linked_ports]
    return [[a.node.name, a.number, a.peer.node.name, a.peer.number, "4xHDR"] for a in ports]


def plan(lab, rows):
    """As a spreadsheet saves it where the comma is the decimal mark."""
    path = lab.directory / "plan.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([['Pod "A", v2', ""], [""] * 5, HEADER, *rows])
    return f"--fabric.expected-topology={path}"


def check(lab, fabric, *flags):
    result = lab.command(fabric, "check", "--format=csv", *flags, check=False)
    assert result.returncode != 1, result.stderr
    return rows_of(result.stdout)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def brief(rows):
    return [(row["fault"], row["node"], row["port"], row["remote_node"]) for row in rows]


def test_a_plan_of_names_finds_swapped_slow_and_missing_cables(lab, topology):
    rows = cables_of(*topology.nodes) + [["spine0000", 4, "", ""]]
    leaf, absent = topology["leaf0001"], topology["leaf0003"][2]
    left, right = leaf[1].peer, leaf[2].peer
    topology.connect(leaf[1], right)
    topology.connect(leaf[2], left)
    slow = topology["leaf0002"][1]
    topology.connect(slow, slow.peer, "4xEDR")
    topology.nodes.remove(absent.peer.node)
    del absent.node.cables[absent.number]
    fabric = lab.fabric(topology)

    found = check(lab, fabric, plan(lab, rows))

    assert brief(found) == [
        ("degraded", "leaf0002", "1", "gpu0000 mlx5_4"),
        ("miscabled", "leaf0001", "1", "gpu0000 mlx5_3"),
        ("miscabled", "leaf0001", "2", "gpu0000 mlx5_2"),
        ("missing", "leaf0003", "2", "gpu0000 mlx5_7"),
    ]
    assert found[1]["detail"] == "leaf0001 port 1 should lead to gpu0000 mlx5_2 port 1"
    assert found[3]["remote_guid"] == ""
    exporter = lab.exporter(fabric, plan(lab, rows), "--health.hold=0s")
    assert brief(rows_of(exporter.get("/api/v1/faults?format=csv").text)) == brief(found)


@pytest.mark.parametrize("form", ["csv", "ibnetdiscover"])
def test_a_plan_of_one_pod_limits_the_check_to_it(lab, form):
    topology = fat_tree(hosts=16, radix=8)
    leaf = topology["leaf0001"]
    fabric = lab.fabric(topology)
    fabric.set(topology["leaf0002"][1], SymbolErrorCounter=5000)
    if form == "csv":
        flag = plan(lab, cables_of(leaf)[1:])
    else:
        section = next(s for s in str(topology).split("\n\n") if f"{leaf}\t\t#" in s)
        lines = [line for line in section.splitlines() if not line.startswith("[1]")]
        (lab.directory / "pod.net").write_text("\n".join(lines))
        flag = f"--fabric.expected-topology={lab.directory}/pod.net"

    report = json.loads(lab.command(fabric, "check", "--format=json", flag, check=False).stdout)

    (extra,) = report["faults"]
    assert (extra["end"]["name"], extra["end"]["port"]) == ("leaf0001", 1)
    assert extra["faults"][0]["detail"] == "not in the expected topology"
    assert (report["links"], report["faults_elsewhere"]) == (8, 1)


@pytest.mark.parametrize(
    "row, problem",
    [
        (["leaf0001", 1, "gpu0000", 1], "row 5: 'gpu0000' fits 8 nodes, such as 'gpu0000 mlx5_0'"),
        (["leaf0001", "", "x", 1], "row 5: 'leaf0001' is a switch; say which port"),
        (["leaf0001", 9, "x", 1], "row 5: 'leaf0001' has no port 9"),
        (["leaf0001", "1/1/1", "x", 1], "row 5: 'leaf0001' has no panel label 1/1/1"),
        (["LEAF0000", 1, "x", 1], "row 5: row 4 has another cable in the same port"),
    ],
)
def test_a_row_that_cannot_be_matched_is_an_error(lab, fabric, row, problem):
    flag = plan(lab, [["leaf0000", 1, "gpu0000", "mlx5_0"], row])
    result = lab.command(fabric, "check", flag, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert problem in result.stderr

    exporter = lab.exporter(fabric, flag)
    exporter.wait_for_log(problem)
    (listed,) = json.loads(exporter.get("/api/v1/faults").text)["plan_problems"]
    assert listed.startswith(problem)


def test_a_plan_may_use_panel_labels_and_a_managed_switchs_own_name(lab, topology):
    topology["leaf0001"].name = "MF0;leaf0001:MQM9700/U1"
    fabric = lab.fabric(topology)
    rows = [["leaf0001", "1/1/1", "gpu0000", "mlx5_2"], ["leaf0001", "'1/1/2", "gpu0000", "mlx5_3"]]
    rows.append(["leaf0009", "IB1/12/2", "gpu0009", ""])
    environment = fabric.environment(preload=[PRELOAD]) | NvidiaDevices(fabric).steering
    command = [EXPORTER, "check", "--format=csv", plan(lab, rows)]

    (row,) = rows_of(run(command, lab.directory, environment, check=False).stdout)

    ends = {(row["node"], row["port"]), (row["remote_node"], row["remote_port"])}
    assert (row["fault"], ends) == ("missing", {("leaf0009", "24"), ("gpu0009", "1")})


def test_the_list_of_cables_stays_text_in_a_spreadsheet(lab, topology):
    port = topology["leaf0001"][2]
    port.node.name = "@SUM(1;+2)"
    port.peer.node.name = "gpu7 mlx5_0"
    fabric = lab.fabric(topology)
    devices = NvidiaDevices(fabric)
    devices.plug(port, "copper", "0012E4")
    fabric.set(topology["leaf0002"][1], SymbolErrorCounter=5000)
    flags = ["--collector.cables", "--cables.interval=1s", "--health.hold=0s"]
    exporter = lab.exporter(fabric, *flags, preload=[PRELOAD], environment=devices.steering)
    fabric.add(port, SymbolErrorCounter=500)

    def probe():
        response = exporter.get("/api/v1/faults?format=csv")
        return response if "0012E4" in response.text else None

    response = exporter.wait_until(probe, "the cable's serial number")
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    worst, other = rows_of(response.text)
    assert (worst["fault"], other["fault"]) == ("errors", "old_errors")
    assert (worst["node"], worst["serial_number"]) == ("'@SUM(1;'+2)", "'0012E4")
    assert (worst["panel"], worst["remote_panel"]) == ("'1/1/2", "")
    assert worst["action"].startswith("Clean and reseat")

    (link,) = json.loads(exporter.get("/api/v1/faults?host=gpu%5B5-7%5D").text)["faults"]
    assert (link["end"]["name"], link["host"]) == (port.node.name, "gpu7")
    assert [(e["counter"], e["increase"]) for e in link["events"]] == [("symbol_errors", 500)]
    for query in "host=gpu%5B", "host=absent", "format=xml", "node=x":
        assert exporter.get(f"/api/v1/faults?{query}").status == 400
