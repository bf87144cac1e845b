"""What the process takes from its host, and how it fares when the host has no more to give."""

import os
import resource
import shutil
import signal
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from host_tree import HostTree
from test_web_security import IDENTITY, Site

from simulation.waiting import TIMEOUT


@pytest.fixture
def agent(lab):
    """With nine adapters, between two rounds that are minutes apart."""
    tree = HostTree(lab.directory / "sys")
    first = lab.directory / "sys/class/infiniband/mlx5_0"
    for number in range(1, 9):
        shutil.copytree(first, first.with_name(f"mlx5_{number}"))
    return lab.exporter(None, "--mode=host", "--sweep.interval=4m", tree.flag)


def threads(process):
    return os.listdir(f"/proc/{process.pid}/task")


def context_switches(process):
    """Of each thread, or None if one ended meanwhile."""
    try:
        states = [Path(f"/proc/{thread}/status").read_text() for thread in threads(process)]
    except OSError:
        return None
    return [line for state in states for line in state.splitlines() if "ctxt_switches" in line]


def processor_ticks(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def stays_the_same(measure, process):
    before = measure(process)
    time.sleep(1)
    return before is not None and measure(process) == before


def connect(stack, port, count, first_bytes=b""):
    clients = [
        stack.enter_context(socket.create_connection(("127.0.0.1", port), TIMEOUT))
        for _ in range(count)
    ]
    for client in clients:
        client.sendall(first_bytes)
    return clients


def is_open(client):
    client.setblocking(False)
    try:
        client.recv(1)
    except BlockingIOError:
        return True
    except ConnectionResetError:
        pass
    return False


def test_the_agent_has_few_threads(agent):
    at_rest = len(threads(agent))
    readers = 9  # One for each adapter, during a round.
    assert at_rest + readers <= 20
    with ExitStack() as stack:
        connect(stack, agent.port, 100)
        assert agent.scrape().value("process_threads") + readers <= 20


def test_the_agent_sleeps_between_rounds(agent):
    agent.scrape()
    agent.wait_until(lambda: stays_the_same(context_switches, agent), "a second of sleep", 20)


@pytest.mark.sanitized
@pytest.mark.parametrize("mode", ["host", "fabric"])
@pytest.mark.parametrize("first_bytes", [b"", b"GET /metr"])
def test_unfinished_requests_hold_up_no_health_check(lab, mode, first_bytes):
    exporter = lab.exporter(None, f"--mode={mode}", wait=False)
    exporter.wait_until_healthy()
    with ExitStack() as stack:
        idle = connect(stack, exporter.port, 200, first_bytes)
        assert exporter.get("/-/healthy").status == 200
        assert all(map(is_open, idle)), "the answer came only after others had timed out"


@pytest.mark.sanitized
def test_unfinished_handshakes_hold_up_no_health_check(lab):
    site = Site(lab)
    site.serve(tls_server_config=IDENTITY)
    with ExitStack() as stack:
        idle = connect(stack, site.port, 200, b"\x16\x03\x01")
        assert site.get(site.client()).status == 200
        assert all(map(is_open, idle))


def test_a_certificate_file_that_hangs_holds_up_no_handshake(lab):
    site = Site(lab)
    site.serve(tls_server_config=IDENTITY)
    os.mkfifo(site.folder / "pipe")
    (site.folder / "pipe").replace(site.folder / "server.crt")
    time.sleep(1)  # The files are due to be read again.
    assert [site.get(site.client()).status for _ in range(3)] == [200] * 3


def test_a_client_that_sends_nothing_is_sent_away(lab):
    exporter = lab.exporter(None, "--mode=host", "--web.response-timeout=1s")
    with ExitStack() as stack:
        assert connect(stack, exporter.port, 1)[0].recv(1) == b""


def test_idle_connections_leave_descriptors_for_the_rest(agent):
    resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (64, 64))
    with ExitStack() as stack:
        idle = connect(stack, agent.port, 200)
        assert agent.scrape().value("process_open_fds") < 32
        assert is_open(idle[-1])


def test_with_no_free_descriptor_it_rests_says_so_and_recovers(agent):
    limits = resource.prlimit(agent.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with ExitStack() as stack:
        (client,) = connect(stack, agent.port, 1, b"GET /-/healthy HTTP/1.0\r\n\r\n")
        agent.wait_until(lambda: stays_the_same(processor_ticks, agent), "an idle second", 20)
        agent.wait_for_log("Too many open files")
        resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, limits)
        assert client.recv(12) == b"HTTP/1.1 200"


def test_running_out_of_memory_is_named(lab):
    names = lab.directory / "names"
    names.write_text("")
    exporter = lab.exporter(None, f"--fabric.node-name-map={names}", wait=False)
    exporter.wait_until_healthy()
    names.write_text("".join(f'{guid:#x} "node{guid}"\n' for guid in range(1, 200_000)))
    resource.prlimit(exporter.pid, resource.RLIMIT_DATA, (1, 1))
    exporter.popen.send_signal(signal.SIGHUP)
    assert exporter.popen.wait(TIMEOUT) == os.EX_OSERR
    assert "out of memory; raise its limit" in exporter.log
