"""The daemon with state that is old, damaged, too new, locked or cannot be written."""

import resource
import re
import shutil
import subprocess
import signal
import struct
import zlib

import pytest
from host_tree import HOST_ERRORS, HostTree

from simulation import REPOSITORY

ERRORS = "infiniband_port_symbol_errors_total"
WRITABLE = "ibfabric_exporter_state_writable"
DISCARDED = "ibfabric_exporter_state_discarded_total"


def enveloped(version, payload):
    start = b"IBFSTATE" + struct.pack("<I", version)
    return start + struct.pack("<I", zlib.crc32(start + payload)) + payload


@pytest.fixture
def port(topology):
    return topology["leaf0001"][1]


@pytest.fixture
def counted(exporter, fabric, port):
    """An exporter that has served a total of 5."""
    fabric.add(port, SymbolErrorCounter=5)
    exporter.wait_for(ERRORS, 5, port)
    return exporter


def restarted(exporter):
    exporter.start()
    exporter.wait_until_ready()
    return exporter.scrape()


def test_version_1_files_open_whole(lab, fabric, topology, port):
    """They were saved on this topology, after 70,000 symbol errors with one clear at 60,000, the
    loss of the last adapter, and a rise from 40 to 43 in sysfs."""
    state = shutil.copytree(REPOSITORY / "tests/fixtures/state-v1", lab.directory / "state")
    lost = topology.adapters[-1][1]
    fabric.unlink(lost)
    fabric.set(port, SymbolErrorCounter=10_001)
    tree = HostTree(lab.directory / "sys", symbol_errors=44)
    flags = [f"--state.directory={state}", "--state.retention=3650d", tree.flag]

    metrics = lab.exporter(fabric, *flags).scrape()
    assert not any(sample.value for sample in metrics.samples(DISCARDED))
    assert metrics.value(ERRORS, port) == 70_001
    assert metrics.value("infiniband_port_register_clears_total", port, cleared_by="exporter") == 1
    assert metrics.value("infiniband_port_up", lost.peer, **lost.as_remote) == 0
    assert metrics.samples("infiniband_port_sl2vl_info", port)
    assert metrics.value(HOST_ERRORS) == 4


@pytest.mark.parametrize("store, message", [("fabric", "FabricState"), ("sysfs", "HostState")])
def test_the_schema_names_every_field_that_is_saved(lab, fabric, port, store, message):
    tree = HostTree(lab.directory / "sys", symbol_errors=44)
    fabric.set(port, SymbolErrorCounter=60_000)
    exporter = lab.exporter(fabric, "--counters.clear=always", tree.flag)
    exporter.stop()
    decoded = subprocess.run(
        ["protoc", f"--decode={message}", "state.proto"],
        cwd=REPOSITORY / "docs",
        input=(exporter.state_directory / f"{store}.state").read_bytes()[16:],
        capture_output=True,
        check=True,
    ).stdout.decode()
    assert ("by_exporter: 1" if store == "fabric" else "reading: 44") in decoded
    assert not re.search(r"^\s*\d+(:| {)", decoded, re.MULTILINE)


def test_a_clean_stop_saves_once_more(lab, fabric):
    exporter = lab.exporter(fabric, "--sweep.interval=4m")
    file = exporter.state_directory / "fabric.state"
    before = file.read_bytes()
    assert exporter.stop() == 0
    assert file.read_bytes() != before


@pytest.mark.parametrize("damage", ["cut", "nonsense under a good checksum"])
def test_a_damaged_file_is_kept_and_totals_start_again(counted, port, damage):
    counted.stop()
    file = counted.state_directory / "fabric.state"
    damaged = file.read_bytes()[:-9]
    if damage != "cut":
        damaged = enveloped(1, damaged[16:])
        file.with_suffix(".lock").unlink()  # It knows the checksum of the last save.
    file.write_bytes(damaged)

    metrics = restarted(counted)
    assert metrics.value(ERRORS, port) == 0
    assert metrics.value(DISCARDED, store="fabric", reason="damaged") == 1
    assert metrics.value("ibfabric_exporter_state_bytes", store="fabric") > 16
    assert file.with_suffix(".state.damaged-1").read_bytes() == damaged
    counted.wait_for_log("fabric.state.damaged-1")


def test_a_newer_exporters_file_ends_the_start(lab):
    file = lab.directory / "fabric.state"
    file.write_bytes(enveloped(99, b"totals"))
    flags = [f"--state.directory={lab.directory}", "--web.listen-address=127.0.0.1:0"]
    result = lab.command(None, *flags, check=False)
    assert result.returncode == 1
    assert "format version 99" in result.stderr
    assert file.read_bytes() == enveloped(99, b"totals")


def test_a_directory_takes_one_poller_and_one_agent(lab, exporter):
    shared = f"--state.directory={exporter.state_directory}"
    second = lab.command(None, shared, "--web.listen-address=127.0.0.1:0", check=False)
    assert second.returncode == 1
    assert "in use by another ibfabric_exporter" in second.stderr
    assert lab.exporter(None, "--mode=host", shared).scrape().value(WRITABLE, store="host") == 1


def test_with_no_room_it_counts_on_and_never_resumes_from_the_older_file(counted, fabric, port):
    resource.prlimit(counted.pid, resource.RLIMIT_FSIZE, (100, 100))
    fabric.add(port, SymbolErrorCounter=2)
    assert counted.wait_for(ERRORS, 7, port).value(WRITABLE, store="fabric") == 0
    counted.stop(signal.SIGKILL)
    fabric.set(port, SymbolErrorCounter=6)
    assert restarted(counted).value(ERRORS, port) == 0


def test_a_directory_that_cannot_be_made_is_reported_once_and_used_when_it_can(lab):
    obstacle = lab.directory / "obstacle"
    obstacle.touch()
    tree = HostTree(lab.directory / "sys", symbol_errors=40)
    exporter = lab.exporter(None, "--mode=host", tree.flag, f"--state.directory={obstacle}/state")
    tree.set(43)
    assert exporter.wait_for(HOST_ERRORS, 3).value(WRITABLE, store="host") == 0
    exporter.wait_for_log("totals cannot be saved")
    assert exporter.log.count("totals cannot be saved") == 1

    obstacle.unlink()
    exporter.wait_for(WRITABLE, 1, store="host")
    exporter.stop(signal.SIGKILL)
    tree.set(44)
    assert restarted(exporter).value(HOST_ERRORS) == 4
