"""Is this fabric sound: the check command."""

import json
import os
import pty
import subprocess

import pytest

from simulation import EXPORTER, fat_tree
from simulation.demo import Faults, Traffic
from simulation.nvidia_devices import COLLECTORS, PRELOAD, NvidiaDevices
from simulation.process import run


def check(lab, fabric, *flags, devices=None):
    environment = fabric.environment(preload=[PRELOAD] if devices else [])
    environment |= devices.steering if devices else {}
    command = [EXPORTER, "check", "--format=json", *flags]
    result = run(command, lab.directory, environment, check=False)
    assert result.returncode in (0, 2), result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (2 if report["faults"] else 0)
    return report


def faults(report):
    return [(row["fault"], row["end"]["name"], row["end"]["port"]) for row in report["faults"]]


def notes(report, kind):
    return [note["text"] for note in report["notes"] if note["kind"] == kind]


class Watch:
    """`check --duration` on a terminal, from the moment that its first look is over."""

    def __init__(self, lab, environment, *flags):
        self.terminal, far_side = pty.openpty()
        self.process = subprocess.Popen(
            [EXPORTER, "check", "--format=json", "--sweep.interval=500ms", *flags],
            cwd=lab.directory,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=far_side,
        )
        lab.callback(self.process.kill)
        lab.callback(os.close, self.terminal)
        os.close(far_side)
        shown = b""
        while b" left, " not in shown:
            shown += os.read(self.terminal, 1000)

    def report(self):
        return json.loads(self.process.communicate()[0])


def test_a_sound_fabric_takes_one_line(lab, fabric):
    result = lab.command(fabric, "check")
    assert result.stdout == "Checked 6 switches, 8 adapters and 16 links: no faults.\n"


def test_it_lists_faults_and_lesser_errors_and_clears_nothing(lab, topology, fabric):
    bad, slightly = topology["leaf0001"][2], topology["leaf0002"][1]
    fabric.set(bad, SymbolErrorCounter=65535)
    fabric.set(slightly, PortXmitDiscards=3)
    flags = ["--counters.clear=always", "--duration=1s", "--sweep.interval=200ms"]

    result = lab.command(fabric, "check", *flags, check=False)

    assert (result.returncode, "\x1b" in result.stderr) == (2, False)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[0] == "Watched 6 switches, 8 adapters and 16 links for 1s: 1 faulty."
    assert lines[3].startswith(
        "old_errors,register_stuck leaf0001 port 2 gpu0000 mlx5_3 port 1 65535 symbol errors"
    )
    assert lines[6].startswith("old_errors Watch whether")
    assert lines[-1] == "counters leaf0002 port 1 to gpu0000 mlx5_4 port 1: transmit_discards 3"
    assert fabric.read(bad)["SymbolErrorCounter"] == 65535


def test_a_watch_reports_what_rose_and_what_went_away(lab, topology, fabric):
    fabric.set(topology["leaf0001"][1], SymbolErrorCounter=7)
    watch = Watch(lab, fabric.environment(), "--duration=8s")
    fabric.set(topology["leaf0001"][1], SymbolErrorCounter=9)
    fabric.unlink(topology["leaf0002"][1])

    report = watch.report()
    assert faults(report) == [("down", "leaf0002", 1)]
    rose = "leaf0001 port 1 to gpu0000 mlx5_2 port 1: symbol_errors +2"
    assert rose in notes(report, "rose")


def test_nodes_limits_it(lab, topology, fabric):
    for leaf in "leaf0001", "leaf0003":
        fabric.set(topology[leaf][1], SymbolErrorCounter=5000)
    for pattern in "leaf000[0-1]", "*0001,absent":
        report = check(lab, fabric, f"--nodes={pattern}")
        assert (faults(report), report["faults_elsewhere"]) == ([("old_errors", "leaf0001", 1)], 1)
    assert len(faults(check(lab, fabric, "--nodes=gpu0000"))) == 2
    assert check(lab, fabric, "--nodes=leaf0002")["links"] == 4


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--nodes=lfea*", "fits no node"),
        ("--nodes=leaf[1", "a [ with no ]"),
        ("--format=xml", "table, csv or json"),
        ("--duration=soon", "like 10m"),
        ("--mode=host", "mode host forbids"),
        ("--fabric.device=absent0", "no port matches"),
    ],
)
def test_it_exits_with_1_if_it_cannot_look(lab, fabric, flag, message):
    result = lab.command(fabric, "check", flag, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_it_notes_what_differs_without_failing(lab):
    topology = fat_tree(hosts=16, radix=8)
    slow, uplink = topology["leaf0001"][2], topology["leaf0002"][5]
    topology.connect(slow, slow.peer, "4xEDR")
    del uplink.peer.node.cables[uplink.peer.number], uplink.node.cables[uplink.number]
    fabric = lab.fabric(topology)
    fabric.tool("ibportstate", str(fabric.lid(uplink)), "5", "disable")
    devices = NvidiaDevices(fabric)
    devices.set(topology["leaf0003"], firmware="31.2010.1000")

    report = check(lab, fabric, "--collector.firmware", devices=devices)

    assert report["faults"] == []
    (slower,) = notes(report, "slower")
    assert slower.startswith("leaf0001 port 2") and slower.endswith("4xEDR beside links of 4xHDR")
    assert notes(report, "uplinks") == ["leaf0002: 3 uplinks, and 3 of the 4 leaves have 4"]
    assert notes(report, "disabled") == ["leaf0002: port 5"]
    (firmware,) = notes(report, "firmware")
    assert firmware.startswith("leaf0003: 31.2010.1000, and others")


def test_one_look_finds_weak_light_and_a_watch_finds_bit_errors(lab, topology, fabric):
    devices = NvidiaDevices(fabric)
    devices.set(topology["leaf0001"][1], receive_dbm_0=-9)
    devices.set(topology["leaf0002"][1], corrected_bits_per_second=1e8)

    report = check(lab, fabric, "--collector.cables", devices=devices)
    assert faults(report) == [("optics", "leaf0001", 1)]
    report = check(lab, fabric, "--collector.phy", "--duration=2s", devices=devices)
    assert faults(report) == [("bit_errors", "leaf0002", 1)]


def test_names_cannot_steer_the_terminal(lab, topology):
    leaf = topology["leaf0001"]
    leaf.name = "a\x1b[2J\x9b\x07b"
    fabric = lab.fabric(topology)
    fabric.set(leaf[1], SymbolErrorCounter=5000)
    fabric.set(leaf[2], SymbolErrorCounter=5)
    for form in "table", "csv", "json":
        output = lab.command(fabric, "check", f"--format={form}", check=False).stdout
        assert "[2J" in output and output.replace("\n", "").isprintable()


def test_it_finds_every_fault_of_the_demo(lab):
    topology = fat_tree(hosts=32, radix=8)
    plan = lab.directory / "plan.net"
    plan.write_text(str(topology))
    demo, traffic = Faults(topology), Traffic(topology)
    fabric = lab.fabric(topology, opensm={"sweep_interval": 1})
    devices = NvidiaDevices(fabric)
    environment = fabric.environment(preload=[PRELOAD]) | devices.steering
    flags = [*COLLECTORS, f"--fabric.expected-topology={plan}", "--duration=15s"]
    # Three of the demo's seconds are spread over the one interval between two looks.
    flags += ["--sweep.interval=15s", "--health.congestion-percent=1"]

    watch = Watch(lab, environment, *flags)
    for second in 0, 30, 90:
        demo.inject(devices, traffic, second)
    devices.fade(demo.fading, db_per_second=1)  # The demo takes a minute over it.

    report = watch.report()
    found = {(name, port): fault for fault, name, port in faults(report)}
    expected = {
        demo.flapping: "flapping",
        demo.pulled: "down",
        demo.narrow: "degraded",
        demo.noisy: "errors",
        demo.fading: "optics",
        demo.congested: "congested",
    }
    assert found == {(port.node.name, port.number): fault for port, fault in expected.items()}
    assert notes(report, "hardware") == ["leaf0007: fan 3 has failed"]


def test_it_notes_the_leaves_of_a_real_fabric_that_lack_uplinks(lab, real_data):
    text = (real_data / "topologies/ndr.net").read_text()
    path = lab.directory / "ndr.net"
    path.write_text(text.replace("xNDR", "xHDR"))  # The fastest that ibsim knows.
    report = check(lab, lab.fabric(path))
    assert (report["faults"], len(notes(report, "uplinks"))) == ([], 12)
    assert all(text.endswith("19 of the 31 leaves have 18") for text in notes(report, "uplinks"))
