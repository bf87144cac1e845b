"""Faults and oddities of the host that the exporter runs on: its log, disk, libraries, adapters."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from host_tree import HOST_ERRORS, HostTree

from simulation.exporter import Placement
from simulation.metrics import Metrics
from simulation.paths import BUILD, EXPORTER
from simulation.process import Process
from simulation.waiting import TIMEOUT
from simulation.web import answers_ok, fetch, free_port

ERRORS = "infiniband_port_symbol_errors_total"
SENT = "infiniband_host_port_transmit_bytes_total"
WRITABLE = "ibfabric_exporter_state_writable"
FABRIC_UP = "ibfabric_exporter_fabric_up"


def replace_text(file, text):
    draft = file.with_name(".draft")
    draft.write_text(f"{text}\n")
    draft.replace(file)


def test_a_build_against_older_rdma_core_discovers_with_this_one(fabric, topology):
    metrics = Metrics(fabric.tool(BUILD / "exporter_for_old_rdma_core", "once"))
    for adapter in topology.adapters:
        assert metrics.value("infiniband_port_up", adapter[1], **adapter[1].peer.as_remote) == 1


@pytest.fixture
def gagged(lab, fabric):
    """A daemon whose standard error is a full pipe, its URL, and the pipe's other end."""
    directory = lab.new_directory("exporter")
    os.mkfifo(directory / "pipe")
    pipe = lab.enter_context(open(directory / "pipe", "r+b", buffering=0))
    pipe.write(b"\n" * fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
    os.set_blocking(pipe.fileno(), False)
    address = f"127.0.0.1:{free_port()}"
    (directory / "settings.yaml").touch()
    command = ["sh", "-c", 'LD_PRELOAD="$PRELOAD" exec "$@" 2>pipe', "sh", EXPORTER]
    command += [f"--web.listen-address={address}", "--state.directory=state", "--log.format=json"]
    command += ["--sweep.interval=250ms", "--web.enable-lifecycle", "--config.file=settings.yaml"]
    environment = Placement(fabric).environment
    environment["PRELOAD"] = environment.pop("LD_PRELOAD")
    daemon = lab.adopt(Process(command, directory, environment))
    daemon.wait_until(lambda: answers_ok(f"http://{address}/-/ready"), "the first sweep")
    return daemon, f"http://{address}", pipe


def test_a_blocked_log_stops_neither_sweeps_nor_the_shutdown(gagged, fabric, topology):
    daemon, url, _ = gagged
    port = topology["leaf0001"][1]
    for total in (5, 10):
        fabric.add(port, SymbolErrorCounter=5)
        daemon.wait_until(
            lambda: Metrics(fetch(f"{url}/metrics").text).value(ERRORS, port) == total, "errors"
        )
    assert daemon.stop(signal.SIGTERM) == 0


def test_lines_beyond_the_backlog_are_dropped_and_counted(gagged):
    daemon, url, pipe = gagged
    (daemon.log_file.parent / "settings.yaml").write_text("x" * 100 + ": 1\n")
    reloads = 6000
    opener = build_opener(ProxyHandler({}))
    for _ in range(reloads):
        with pytest.raises(HTTPError):
            opener.open(f"{url}/-/reload", b"", TIMEOUT)

    log = bytearray()

    def has_notice():
        while text := pipe.read(1 << 20):
            log.extend(text)
        return b"were dropped" in log and log.endswith(b"\n")

    daemon.wait_until(has_notice, "the number of dropped lines")
    notice = next(json.loads(line) for line in log.splitlines() if b"were dropped" in line)
    assert notice["lines"] > 0
    assert log.count(b"the reload was refused") + notice["lines"] == reloads


@pytest.fixture
def waiting(lab, topology):
    """An exporter whose port is not Active yet, and the sysfs folder that ibsim made up for it."""
    fabric = lab.fabric(topology, opensm=None)
    exporter = lab.exporter(fabric, wait=False)
    exporter.wait_for_log("check that a subnet manager is running")
    return fabric, exporter, exporter.log_file.parent / f"sys-{exporter.pid}/sys/class/infiniband"


def test_health_checks_fail_while_the_sweeper_is_stuck(waiting):
    _, exporter, devices = waiting
    os.mkfifo(devices.parent / "pipe")
    (devices.parent / "pipe").replace(devices / "ibsim0/ports/1/lid")
    exporter.wait_until(lambda: exporter.get("/-/healthy").status == 503, "a failed check", 30)
    assert "Stuck" in exporter.get("/-/ready").text
    assert "is stuck" in exporter.get("/api/v1/drain").text


def test_the_end_of_a_capture_is_logged_once(lab, fabric):
    pipe = fabric.directory / "unread.pcap"
    os.mkfifo(pipe)
    with open(pipe, "r+b", buffering=0):
        exporter = lab.exporter(fabric, f"--mad.capture={pipe}")
        exporter.wait_for_log("the capture has ended")
        assert exporter.wait_for_sweeps().value(FABRIC_UP) == 1
    assert exporter.log.count("the capture has ended") == 1


def add_adapter(devices, name, files):
    """An Active copy of ibsim's adapter, with a GUID of its own and no umad device."""
    draft = shutil.copytree(devices / "ibsim0", devices.parent / name)
    gid = f"fe80:0000:0000:0000:0002:c903:0000:000{name[-1]}"
    for file, text in {"ports/1/state": "4: ACTIVE", "ports/1/gids/0": gid, **files}.items():
        (draft / file).parent.mkdir(parents=True, exist_ok=True)
        (draft / file).write_text(f"{text}\n")
    draft.rename(devices / name)


def test_nvlink_bridges_are_passed_over_and_named(lab, waiting):
    fabric, exporter, devices = waiting
    slot = "PCI_SLOT_NAME=0000:05:00."
    add_adapter(devices, "bridge1", {"device/uevent": f"{slot}1", "device/vpd": "\0SMDL=SW_MNG"})
    add_adapter(devices, "bridge0", {"device/uevent": f"{slot}0"})
    exporter.wait_for_log("bridge0 port 1 leads to this host's own NVLink switches")

    lab.opensm(fabric)
    replace_text(devices / "ibsim0/ports/1/state", "4: ACTIVE")
    exporter.wait_for(FABRIC_UP, 1)
    exporter.wait_for_sweeps()
    exporter.wait_for_log("passed_over=")
    (line,) = (line for line in exporter.log.splitlines() if "passed_over=" in line)
    assert "--fabric.device" in line
    assert "bridge0 port 1 (NVLink bridge), bridge1 port 1" in line


def test_sl2vl_names_the_ports_that_it_passes_over(lab, fabric, exporter, tmp_path):
    devices = exporter.log_file.parent / f"sys-{exporter.pid}/sys/class/infiniband"
    add_adapter(devices, "mlx5_1", {})

    # ibsim makes up a sysfs folder for each client, named after its process ID.
    def plant_adapter():
        own = tmp_path / f"sys-{os.getpid()}/sys/class/infiniband"
        shutil.copytree(devices / "mlx5_1", own / "mlx5_1")

    result = subprocess.run(
        [EXPORTER, "sl2vl"],
        cwd=tmp_path,
        env=Placement(fabric).environment,
        preexec_fn=plant_adapter,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert result.returncode == 0
    assert 'passed_over="mlx5_1 port 1"' in result.stderr


def test_a_missing_smi_device_is_told_from_a_virtual_function(waiting):
    _, exporter, devices = waiting
    no_smi = {"ports/1/cap_mask": "0x00000400"}
    add_adapter(devices, "mlx5_0", no_smi)
    exporter.wait_for_log("rdma dev add smi0 type SMI parent mlx5_0")
    assert "physical function" not in exporter.log
    add_adapter(devices, "mlx5_1", {**no_smi, "device/physfn/uevent": "DRIVER=mlx5_core"})
    exporter.wait_for_log("mlx5_1 port 1 cannot send subnet management packets (run on a physical")


@pytest.mark.parametrize("mode", ["fabric", "host"])
def test_no_total_falls_back_after_a_disk_that_could_not_be_changed(lab, fabric, topology, mode):
    tree = HostTree(lab.directory / "sys")
    port = topology["leaf0001"][1]
    series = (ERRORS, port) if mode == "fabric" else (HOST_ERRORS, None)
    exporter = lab.exporter(fabric, f"--mode={mode}", *([tree.flag] if mode == "host" else []))

    def set_errors(count):
        tree.set(count)
        fabric.set(port, SymbolErrorCounter=count)

    set_errors(500)
    exporter.wait_for(series[0], 500, series[1])
    away = exporter.state_directory.rename(lab.directory / "away")
    exporter.state_directory.symlink_to(tree.counter)
    exporter.wait_for(WRITABLE, 0, store=mode)
    set_errors(507)
    metrics = exporter.wait_for(series[0], None, series[1])
    assert metrics.samples("infiniband_port_up" if mode == "fabric" else "infiniband_host_port_up")

    exporter.stop(signal.SIGKILL)
    set_errors(0)
    exporter.state_directory.unlink()
    away.rename(exporter.state_directory)
    exporter.start()
    exporter.wait_until_ready()
    assert exporter.scrape().value(*series) == 500


def test_an_older_copy_of_the_state_file_is_not_resumed_from(lab):
    tree = HostTree(lab.directory / "sys")
    exporter = lab.exporter(None, "--mode=host", tree.flag)
    file = exporter.state_directory / "host.state"
    tree.set(500)
    exporter.wait_for(HOST_ERRORS, 500)
    older = file.read_bytes()
    tree.set(507)
    exporter.wait_for(HOST_ERRORS, 507)
    exporter.stop()
    file.write_bytes(older)
    tree.set(0)
    exporter.start()
    exporter.wait_until_ready()
    assert exporter.scrape().value(HOST_ERRORS) == 0


@pytest.mark.parametrize("name, driver", [("hfi1_0", ""), ("opap5s0", "DRIVER=hfi1")])
def test_omni_path_counts_flits_of_eight_bytes(lab, name, driver):
    tree = HostTree(lab.directory / "sys")
    words = tree.counter.with_name("port_xmit_data")
    replace_text(words, 1000)
    exporter = lab.exporter(None, "--mode=host", tree.flag)
    replace_text(words, 1100)
    exporter.wait_for(SENT, 400)
    exporter.stop()

    # The saved total is now that of version 0.1.0, which took flits for words. It must not jump.
    device = tree.counter.parents[3].rename(tree.counter.parents[4] / name)
    (device / "device").mkdir()
    replace_text(device / "device/uevent", driver)
    replace_text(device / "ports/1/counters/port_xmit_data", 1110)
    exporter.start()
    exporter.wait_until_ready()
    assert exporter.scrape().value(SENT) == 400 + 80
    assert Metrics(lab.command(None, "once", "--mode=host", tree.flag).stdout).value(SENT) == 8880


@pytest.mark.parametrize("false_value", [0, 65535, 2**32 - 1])
def test_one_false_reading_of_a_file_adds_nothing(lab, false_value):
    tree = HostTree(lab.directory / "sys", symbol_errors=40)
    exporter = lab.exporter(None, "--mode=host", tree.flag)
    os.mkfifo(lab.directory / "pipe")
    (lab.directory / "pipe").replace(tree.counter)
    with tree.counter.open("w") as one_reading:
        tree.set(43)
        one_reading.write(f"{false_value}\n")
    exporter.wait_for(HOST_ERRORS, 3)
