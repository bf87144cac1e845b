"""Which hosts should take no jobs: /api/v1/drain, and the script that tells Slurm."""

from pathlib import Path

import pytest

from simulation import REPOSITORY, Topology, fetch
from simulation.process import run
from simulation.slurm import Slurm

SCRIPT = REPOSITORY / "packaging/slurm/ibfabric-drain"
HOSTS = [f"n{i}" for i in range(6)]
AT_ONCE = ["--health.hold=0s", "--health.boot-time=0s"]


@pytest.fixture
def topology():
    """Two hosts on each of three leaves. Each has two links, and the poller runs on n0."""
    topology = Topology()
    spine = topology.switch("spine")
    for index, host in enumerate(HOSTS):
        if index % 2 == 0:
            leaf = topology.switch(f"leaf{index // 2}")
            topology.connect(leaf[9], spine[index + 1])
        for rail in 0, 1:
            adapter = topology.adapter(f"{host} mlx5_{rail}")
            topology.connect(leaf[1 + index % 2 * 2 + rail], adapter[1])
    return topology


@pytest.fixture
def slurm(lab):
    slurm = lab.adopt(Slurm(HOSTS, lab.new_directory("slurm")))
    slurm.wait_until_ready()
    return slurm


def wait_for_hosts(exporter, *hosts):
    def probe():
        response = exporter.get("/api/v1/drain")
        lines = response.text.splitlines()
        if response.status == 200 and [line.split("\t")[0] for line in lines] == list(hosts):
            return response

    response = exporter.wait_until(probe, f"the list to be {hosts}")
    return dict(line.split("\t") for line in response.text.splitlines())


def drain(slurm, exporter, *flags):
    environment = slurm.environment | {"no_proxy": "127.0.0.1"}
    return run([SCRIPT, exporter.url, *flags], slurm.directory, environment, check=False)


def test_only_faults_that_harm_jobs_list_a_host(lab, topology, fabric):
    fabric.set(topology["leaf1"][1], SymbolErrorCounter=5000)
    exporter = lab.exporter(fabric, *AT_ONCE)
    assert "old_errors" in exporter.get("/api/v1/faults").text
    assert wait_for_hosts(exporter) == {}

    fabric.unlink(topology["leaf2"][2])
    assert wait_for_hosts(exporter, "n4") == {"n4": "down: leaf2 port 2 to n4 mlx5_1 port 1"}


def test_a_dead_leaf_lists_its_hosts_and_is_one_fault(lab, topology, fabric, exporter):
    fabric.unlink(topology["leaf1"])
    expected = "n2\tunreachable: leaf1\nn3\tunreachable: leaf1\n"
    exporter.wait_until(lambda: exporter.get("/api/v1/drain").text == expected, "both hosts")
    rows = exporter.get("/api/v1/faults?format=csv&host=n3").text.splitlines()
    assert [row.split(",")[:3] for row in rows[1:]] == [['"unreachable"'] * 2 + ['"leaf1"']]
    assert len(exporter.get("/api/v1/faults?format=csv&host=n4").text.splitlines()) == 1


def test_a_poller_that_has_lost_the_fabric_lists_none_and_says_so(lab, topology, fabric, slurm):
    exporter = lab.exporter(fabric, *AT_ONCE, "--web.enable-lifecycle")
    fabric.unlink(topology["leaf2"][2])
    wait_for_hosts(exporter, "n4")
    drain(slurm, exporter, "--apply")

    fabric.unlink(topology["leaf0"][1])
    exporter.wait_until(lambda: exporter.get("/api/v1/drain").status == 503, "a refusal")
    assert "has lost the fabric" in exporter.get("/api/v1/drain").text
    assert exporter.get("/api/v1/faults").status == 503
    result = drain(slurm, exporter, "--apply")
    assert (result.returncode, list(slurm.reasons())) == (1, ["n4"])
    assert "has lost the fabric" in result.stderr

    fetch(f"{exporter.url}/-/pause", method="POST")
    exporter.wait_until(lambda: "is paused" in exporter.get("/api/v1/drain").text, "the pause")


def test_the_script_drains_to_its_cap_and_resumes_only_its_own(lab, topology, slurm):
    listening = Path("/proc/net/tcp").read_text()
    assert f"0100007F:{slurm.port:04X} 00000000:0000 0A" in listening
    topology["leaf2"].name = "leaf2;$(id)`id`\x1b State=DOWN"
    fabric = lab.fabric(topology)
    exporter = lab.exporter(fabric, *AT_ONCE)
    slurm.tool("scontrol", "update", "NodeName=n1,n2", "State=DRAIN", "Reason=bad DIMM")
    others = {"n1": "bad DIMM", "n2": "bad DIMM"}
    pulled = [topology[f"{host} mlx5_1"][1] for host in ("n2", "n4", "n5")]
    for port in pulled:
        fabric.unlink(port)
    wait_for_hosts(exporter, "n2", "n4", "n5")

    assert drain(slurm, exporter).stdout.count("would drain") == 2
    assert slurm.reasons() == others

    reason = "ibfabric: down: leaf2__id_id_  State_DOWN port 2 to n4 mlx5_1 port 1"
    for _ in range(2):
        result = drain(slurm, exporter, "--apply", "--max=1")
        assert (result.returncode, result.stderr) == (2, "over --max=1, so not drained: n5\n")
        assert slurm.reasons() == {**others, "n4": reason}
    assert drain(slurm, exporter, "--apply").returncode == 0
    slurm.tool("scontrol", "update", "NodeName=n5", "State=DRAIN", "Reason=mine now")

    for port in pulled:
        fabric.relink(port)
    for port in pulled:
        exporter.wait_for("infiniband_port_up", 1, port)
    exporter.wait_for_sweeps()
    wait_for_hosts(exporter)
    assert drain(slurm, exporter).stdout == "would resume n4\n"
    result = drain(slurm, exporter, "--apply")
    assert (result.stdout, result.stderr) == ("resume n4\n", "")
    assert slurm.reasons() == {**others, "n5": "mine now"}
