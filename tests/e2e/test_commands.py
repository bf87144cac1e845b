"""The command line, a host with no port, and how the daemon starts and stops."""

import json
import os
import re
import signal
import socket
import time

import pytest
from host_tree import HOST_ERRORS, HostTree

from simulation import REPOSITORY

ERRORS = "infiniband_port_symbol_errors_total"


def samples_in(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_version_and_help(lab):
    version = lab.command(None, "--version").stdout
    assert re.fullmatch(r"ibfabric_exporter \d+\.\d+\.\d+ \(revision \w+\)\n", version)
    assert "--counters.clear=auto|always|never" in lab.command(None, "--help").stdout


def test_check_config_accepts_the_example(lab):
    example = REPOSITORY / "config/exporter.yaml"
    assert "valid" in lab.command(None, "check-config", f"--config.file={example}").stdout


@pytest.mark.parametrize(
    "flag",
    [
        "--config.file",
        "--web.config.file",
        "--fabric.m-key-file",
        "--fabric.node-name-map",
        "--fabric.expected-topology",
    ],
)
def test_check_config_reads_every_named_file(lab, flag):
    file = lab.directory / "wrong"
    file.write_text("# A comment\nnonsense: 1\n")
    result = lab.command(None, "check-config", f"{flag}={file}", check=False)
    assert result.returncode == 1
    assert f"{file}:2: " in result.stderr


def test_once_replaces_a_textfile_with_the_registers_own_values(lab, fabric, topology):
    port = topology["leaf0001"][1]
    fabric.set(port, SymbolErrorCounter=65535)
    output = lab.new_directory("textfile") / "infiniband.prom"
    output.write_text("old\n")
    state = lab.directory / "state"
    flags = [f"--output={output}", f"--state.directory={state}", "--counters.clear=always"]

    with output.open() as reader_of_the_old_file:
        assert lab.command(fabric, "once", *flags).stdout == ""
        assert reader_of_the_old_file.read() == "old\n"

    samples = samples_in(output.read_text())
    assert [s.split()[-1] for s in samples if s.startswith(ERRORS)].count("65535") == 1
    assert "ibfabric_exporter_fabric_up 1" in samples
    assert any(sample.startswith("infiniband_host_port_up") for sample in samples)
    assert not [s for s in samples if s.startswith("process_") or re.search(r"} \S+ \d+$", s)]
    assert list(output.parent.iterdir()) == [output]
    assert not state.exists()
    assert fabric.read(port)["SymbolErrorCounter"] == 65535


def test_once_in_host_mode_reads_sysfs_alone(lab):
    tree = HostTree(lab.directory / "sys", symbol_errors=7)
    samples = samples_in(lab.command(None, "once", "--mode=host", tree.flag).stdout)
    assert [s.split()[-1] for s in samples if s.startswith(HOST_ERRORS)] == ["7"]
    assert all(re.match("infiniband_host_|ibfabric_exporter_(build|collector)", s) for s in samples)


def test_output_never_replaces_what_is_not_a_file(lab):
    pipe = lab.directory / "pipe"
    os.mkfifo(pipe)
    result = lab.command(None, "once", "--mode=host", f"--output={pipe}", check=False)
    assert "not a regular file" in result.stderr
    assert pipe.is_fifo()


def test_without_a_port_the_daemon_serves_on_and_commands_fail_with_its_message(lab):
    tree = HostTree(lab.directory / "sys")
    exporter = lab.exporter(None, tree.flag, "--log.format=json", wait=False)
    exporter.wait_for_log("the fabric cannot be read")
    for errors in (1, 2, 3):
        exporter.wait_for(HOST_ERRORS, errors - 1)
        tree.set(errors)
    assert exporter.scrape().value("ibfabric_exporter_fabric_up") == 0
    assert exporter.get("/-/healthy").status == 200
    assert exporter.get("/-/ready").status == 503
    exporter.wait_for_log('"problem"')
    entries = map(json.loads, exporter.log.splitlines())
    (problem,) = [entry["problem"] for entry in entries if "problem" in entry]

    output = lab.directory / "kept"
    output.write_text("old\n")
    for command in ("once", "sl2vl"):
        result = lab.command(None, command, f"--output={output}", check=False)
        assert (result.returncode, result.stderr) == (1, f"ibfabric_exporter: {problem}\n")
    assert output.read_text() == "old\n"


def test_a_host_agent_exports_its_own_health_and_nothing_of_the_fabric(lab):
    metrics = lab.exporter(None, "--mode=host", HostTree(lab.directory / "sys").flag).scrape()
    assert not [name for name in metrics.names if re.search("fabric_up|sweep|mad|clear_", name)]
    assert metrics.value("ibfabric_exporter_collector_success", collector="sysfs") == 1
    assert metrics.value("ibfabric_exporter_build_info") == 1
    assert 2**20 < metrics.value("process_resident_memory_bytes") < 2**30
    assert 3 <= metrics.value("process_open_fds") < metrics.value("process_max_fds")


def test_a_taken_address_ends_the_start(lab):
    first = lab.exporter(None, "--mode=host")
    flags = [f"--web.listen-address={first.address}", f"--state.directory={lab.directory}"]
    result = lab.command(None, "--mode=host", *flags, check=False)
    assert result.returncode == 1
    assert str(first.port) in result.stderr


def test_systemd_hears_of_readiness_and_of_stopping(lab):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        address = str(lab.directory / "notify")
        systemd.bind(address)
        systemd.settimeout(30)
        exporter = lab.exporter(
            None, "--mode=host", environment={"NOTIFY_SOCKET": address}, wait=False
        )
        assert systemd.recv(100) == b"READY=1"
        assert exporter.get("/-/healthy").status == 200
        assert exporter.stop() == 0
        assert systemd.recv(100) == b"STOPPING=1"


@pytest.mark.sanitized
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_cleanly(exporter, how):
    assert exporter.stop(how) == 0
    assert "level=error" not in exporter.log


def test_it_stops_while_the_fabric_is_frozen(exporter, fabric):
    with fabric.frozen():
        time.sleep(1)  # Long enough for a sweep to start and block.
        assert exporter.stop() == 0


def test_it_outlives_a_frozen_fabric_whose_replies_come_late(lab, fabric):
    exporter = lab.exporter(fabric, "--mad.timeout=100ms", "--mad.window=2", "--mad.retries=1")
    for _ in range(3):
        with fabric.frozen():
            time.sleep(1)
        exporter.wait_for_sweeps()
    assert exporter.stop() == 0


def test_it_stops_while_sysfs_and_a_reload_are_blocked(lab):
    tree = HostTree(lab.directory / "sys")
    settings = lab.directory / "settings.yaml"
    settings.touch()
    exporter = lab.exporter(None, "--mode=host", tree.flag, f"--config.file={settings}")
    for file in (tree.counter, settings):
        file.unlink()
        os.mkfifo(file)
    exporter.wait_for("ibfabric_exporter_collector_success", 0, collector="sysfs")
    exporter.popen.send_signal(signal.SIGHUP)
    with settings.open("w"):  # Returns once the reload has opened it, and keeps the reload waiting.
        assert exporter.stop() == 0
    assert "a thread that is blocked" in exporter.log


def test_the_m_key_shows_nowhere(lab, fabric):
    key = lab.directory / "key"
    key.write_text("0x5ec2e75ec2e7\n")
    exporter = lab.exporter(fabric, f"--fabric.m-key-file={key}", "--log.level=debug")
    pages = [exporter.get(path) for path in ("/metrics", "/", "/api/v1/status")]
    assert {page.status for page in pages} == {200}
    shown = [page.text for page in pages]
    assert not re.search(f"5ec2e7|{0x5EC2E75EC2E7}", "".join(shown) + exporter.log, re.IGNORECASE)
