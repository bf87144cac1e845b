"""The .deb's units, on the kernel's own MAD layer."""

import base64

import pytest
from cable import DEVICE, Frame

from simulation import REPOSITORY

POLLER = "ibfabric-exporter-fabric@fabric"
AGENT = "ibfabric-exporter-host"
ERRORS = "infiniband_port_symbol_errors_total"
CLEARS = "infiniband_port_register_clears_total"
FABRIC_UP = "ibfabric_exporter_fabric_up"
PERFORMANCE_CLASS, PORT_COUNTERS = 0x04, 0x12
DIRECTED_CLASS, PORT_INFO = 0x81, 0x15
VENDOR_CLASS, GENERAL_INFO = 0x0A, 0x17


@pytest.fixture(scope="module", autouse=True)
def package(machine):
    machine.run("dpkg --install /payload/ibfabric-exporter_*.deb")
    assert machine.attempt(f"systemctl is-active {POLLER} {AGENT}")[1] == "inactive\ninactive"


@pytest.fixture(autouse=True)
def clean_slate(machine, cable):
    configure(machine)
    yield
    machine.run(f"systemctl stop {POLLER} {AGENT}; rm -rf /var/lib/ibfabric_*")


def configure(machine, more=""):
    settings = f"sweep: {{interval: 1s}}\n{more}"
    machine.run(f"echo '{settings}' | tee /etc/ibfabric_exporter/{{fabric,host}}.yaml")


def start(machine, unit):
    """Returns its process ID."""
    return machine.run(f"systemctl start {unit}; systemctl show -P MainPID {unit}")


def assert_same_process(machine, unit, pid):
    assert machine.run(f"systemctl show -P MainPID {unit}") == pid


def assert_sandboxed(machine, pid, user):
    lines = machine.run(f"cat /proc/{pid}/status").splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert set(status["Uid"]) == {machine.run(f"id -u {user}")}
    assert (status["Seccomp"], status["NoNewPrivs"]) == (["2"], ["1"])
    assert int(status["CapBnd"][0], 16) == 0
    assert "Read-only" in machine.attempt(f"touch /proc/{pid}/root/etc/written")[1]


def test_the_poller_exports_the_fabric_from_its_sandbox(machine, fabric, topology, port):
    pid = start(machine, POLLER)
    machine.wait_for(ERRORS, 0, port)
    fabric.set(port, SymbolErrorCounter=5)
    machine.wait_for(ERRORS, 5, port)
    assert len(machine.wait_for_sweeps(2).samples(ERRORS)) == len(topology.linked_ports)
    assert_sandboxed(machine, pid, "ibfabric_exporter")
    machine.run("test -s /var/lib/ibfabric_exporter/fabric/fabric.state")


def test_a_nearly_full_register_is_cleared_and_its_total_kept(machine, fabric, port):
    configure(machine, "counters: {clear: always}")
    start(machine, POLLER)
    machine.wait_for(ERRORS, 0, port)
    fabric.set(port, SymbolErrorCounter=60_000)
    machine.wait_for(CLEARS, 1, port, cleared_by="exporter")
    assert fabric.read(port)["SymbolErrorCounter"] == 0
    assert machine.wait_for_sweeps(2).value(ERRORS, port) == 60_000


def test_the_agent_reads_sysfs_from_its_sandbox(machine, fabric, topology):
    pid = start(machine, AGENT)
    machine.wait_for("infiniband_host_port_symbol_errors_total", 0)
    fabric.set(topology.adapters[0][1], SymbolErrorCounter=7)
    machine.wait_for("infiniband_host_port_symbol_errors_total", 7)
    assert_sandboxed(machine, pid, "ibfabric_host")
    machine.run(f"test ! -e /proc/{pid}/root/dev/infiniband")


def test_udev_gives_the_poller_its_files_and_no_more(machine):
    machine.run("modprobe ib_umad; udevadm settle")
    files = f"/dev/infiniband/umad0 /dev/infiniband/issm0 {DEVICE}/device/vpd"
    assert machine.run(f"stat -c '%U:%G %a' {files}").splitlines() == [
        "root:ibfabric_umad 660",
        "root:root 600",
        "root:ibfabric_umad 440",
    ]


def test_the_poller_recognises_an_nvlink_bridge(machine, cable):
    cable.unplug()
    cable.plug(vpd="SMDL=SW_MNG")
    start(machine, POLLER)
    machine.wait_for_log("leads to this host's own NVLink switches")


@pytest.mark.parametrize("unit", [POLLER, AGENT])
def test_a_reload_keeps_the_process(machine, unit):
    pid = start(machine, unit)
    reloaded = "ibfabric_exporter_config_last_reload_successful"
    configure(machine, "no_such_key: 1")
    machine.run(f"systemctl reload {unit}")
    machine.wait_for(reloaded, 0)
    configure(machine, "log: {level: warn}")
    machine.run(f"systemctl reload {unit}")
    machine.wait_for(reloaded, 1)
    assert_same_process(machine, unit, pid)


def test_totals_go_on_through_an_unplug(machine, cable, fabric, port):
    pid = start(machine, POLLER)
    machine.wait_for(ERRORS, 0, port)
    fabric.set(port, SymbolErrorCounter=5)
    machine.wait_for(ERRORS, 5, port)
    cable.unplug()
    machine.wait_for(FABRIC_UP, 0)
    fabric.set(port, SymbolErrorCounter=8)
    cable.plug()
    machine.wait_for(FABRIC_UP, 1)
    machine.wait_for(ERRORS, 8, port)
    assert_same_process(machine, POLLER, pid)


def test_a_reply_after_the_kernels_timeout_changes_no_total(machine, cable, fabric, port):
    start(machine, POLLER)
    machine.wait_for(ERRORS, 0, port)
    fabric.set(port, SymbolErrorCounter=5)
    machine.wait_for(ERRORS, 5, port)
    wanted = (fabric.lid(port), PERFORMANCE_CLASS, PORT_COUNTERS, port.number)
    held = []

    def is_wanted(frame):
        return (frame.lid, frame.mad_class, frame.attribute, frame.mad[65]) == wanted

    def hold_one(frame):
        (held.append if is_wanted(frame) and not held else cable.to_machine)(frame)

    def slip_in_the_old_one(frame):
        if is_wanted(frame):
            cable.to_machine(held[0])
        cable.to_machine(frame)

    cable.on_reply = hold_one
    machine.wait_until(lambda: held, "a reply to hold back")
    fabric.set(port, SymbolErrorCounter=9)
    machine.wait_for(ERRORS, 9, port)

    # If it were believed, its 5 would look like someone's clear, and be counted again.
    cable.on_reply = slip_in_the_old_one
    machine.wait_for_sweeps(2)
    cable.on_reply = cable.to_machine
    metrics = machine.wait_for_sweeps(2)
    assert metrics.value(ERRORS, port) == 9
    assert not any(sample.value for sample in metrics.samples(CLEARS, port))


def test_vendor_requests_are_gets_on_queue_pair_1_with_an_empty_body(machine, cable, port):
    asked = []

    def offer_the_class(frame):
        mad = bytearray(frame.mad)
        if (frame.mad_class, frame.attribute) == (DIRECTED_CLASS, PORT_INFO) and any(mad[84:88]):
            mad[85] |= 0x10  # Bit 20 of CapabilityMask.
        cable.to_machine(Frame(frame.header, bytes(mad)))

    def answer_as_nvidia(frame):
        if frame.mad_class != VENDOR_CLASS:
            return cable.to_fabric(frame)
        asked.append(frame)
        mad = bytearray(frame.mad)
        mad[3] = 0x81  # GetResp
        mad[0x41:0x44] = 31, 20, 10
        mad[0x50:0x5D] = b"MT_0000000579"
        cable.to_machine(Frame(frame.header, bytes(mad)))

    cable.on_request, cable.on_reply = answer_as_nvidia, offer_the_class
    configure(machine, "collector: {firmware: true}")
    start(machine, POLLER)
    firmware = {"version": "31.20.0010", "psid": "MT_0000000579"}
    machine.wait_for("infiniband_node_firmware_info", 1, guid=port.labels["guid"], **firmware)
    kinds = {(frame.header[6], frame.mad[3], frame.attribute) for frame in asked}
    assert kinds == {(1, 0x01, GENERAL_INFO)}
    assert not any(any(frame.mad[24:]) for frame in asked)


def test_an_upgrade_restarts_the_poller_and_keeps_version_1_totals(machine, fabric, topology, port):
    """The file was saved after 70,000 symbol errors, with one clear at 60,000."""
    saved = base64.b64encode((REPOSITORY / "tests/fixtures/state-v1/fabric.state").read_bytes())
    folder = "/var/lib/ibfabric_exporter/fabric"
    machine.run(f"mkdir -p {folder}; echo {saved.decode()} | base64 -d >{folder}/fabric.state")
    configure(machine, "state: {retention: 3650d}")
    fabric.unlink(topology.adapters[-1][1])
    fabric.set(port, SymbolErrorCounter=10_001)
    pid = start(machine, POLLER)
    machine.wait_for(ERRORS, 70_001, port)

    machine.run("dpkg --install /payload/ibfabric-exporter_*.deb")
    assert machine.run(f"systemctl show -P MainPID {POLLER}") not in (pid, "0")
    machine.run("grep 3650d /etc/ibfabric_exporter/fabric.yaml")
    fabric.set(port, SymbolErrorCounter=10_002)
    machine.wait_for(ERRORS, 70_002, port)
