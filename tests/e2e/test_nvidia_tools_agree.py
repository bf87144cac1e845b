"""NVIDIA's mstreg and mstlink against our requests and decoders, on the simulated devices."""

import pytest
from nvidia_oracle import read_with_nvidia_tools

from simulation import BUILD, fat_tree
from simulation.mstflint import Mstflint
from simulation.nvidia_devices import PRELOAD, NvidiaDevices
from simulation.process import run

COUNTERS = ["received_bits", "corrected_bits", "effective_errors", "symbol_errors"]
COUNTERS += ["sent_codewords", "resent_codewords"]
# mstreg leaves stray memory behind a register that is shorter than the MAD.
REGISTER_BYTES = {0x507F: 0x50, 0x9021: 0x80, 0x9009: 0x10, 0x900A: 0x20, 0x9001: 8, 0x9003: 8}
REGISTER_BYTES |= {0x9007: 0xC, 0x900D: 0xA0, 0x500A: 0x10, 0x5002: 0x40}


@pytest.fixture
def devices(fabric):
    return NvidiaDevices(fabric)


def probe(devices, port):
    """What our decoders read, and the requests that got it."""
    lid = devices.fabric.lid(port)
    output, requests = devices.trace(BUILD / "nvidia_probe", str(lid), str(port.number))
    lines = (line.partition(" ") for line in output.splitlines())
    return {name: number_or_text(value) for name, _, value in lines}, requests


def number_or_text(text):
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def comparable(request):
    """Without the transaction ID, and without what follows the register."""
    size = REGISTER_BYTES.get(int.from_bytes(request[20:24], "big"), 220)
    return (request[:8] + request[16:36] + request[36:][:size]).hex()


def troubled_optics(devices, topology):
    port = topology["leaf0001"][4]
    devices.set(port, receive_dbm_2=-9.5, transmit_dbm_1=-2, celsius=71.5)
    devices.set(port.node[3], receive_dbm_2=3)  # The other port of the same cage.
    devices.blame(port.peer, reason=2)
    devices.set_fan(port.node, 12, rpm=900)
    devices.set_fan(port.node, 3, rpm=30000)
    devices.set_supply(port.node, 1, ok=False)
    devices.set_temperature(port.node, 107.125)
    return port


def copper_on_a_managed_switch(devices, topology):
    port = topology["leaf0001"][1]
    devices.plug(port, "copper", "COPPER1", meters=1.5)
    devices.set(port, fec_mode=7)
    devices.make_managed(port.node)
    return port


def active_cable_on_an_adapter(devices, topology):
    port = topology.adapters[5][1]
    devices.plug(port, "active_optical", "ACTIVE1", meters=30)
    devices.blame(port, reason=23)
    return port


def old_firmware_with_whole_dbm(devices, topology):
    port = topology["spine0001"][2]
    devices.set(port.node, microwatts=0, firmware="31.2010.6102")
    devices.set(port, receive_dbm_0=-3)
    devices.make_managed(port.node)
    return port


each_arrangement = pytest.mark.parametrize(
    "arrange",
    [
        troubled_optics,
        copper_on_a_managed_switch,
        active_cable_on_an_adapter,
        old_firmware_with_whole_dbm,
    ],
)


@each_arrangement
def test_the_tools_send_our_requests_and_read_our_values(devices, topology, arrange):
    port = arrange(devices, topology)
    for i, counter in enumerate(COUNTERS, 1):
        devices.set(port, **{f"{counter}_per_second": 0, counter: 0x0102030405060708 * i})
    tools = Mstflint(devices)

    ours, our_requests = probe(devices, port)

    assert ours == read_with_nvidia_tools(tools, port)
    tools.register(port.node, "PCAM", access_reg_group=0, feature_group=0)
    unmatched = set(map(comparable, our_requests)) - set(map(comparable, tools.requests))
    # An adapter has no fans or supplies, and the tools know that without asking.
    absent = ["9001", "9007", "900d"] if port.node.kind == "Ca" else []
    assert sorted(request[28:32] for request in unmatched) == absent


def test_nodes_refuse_ignore_and_vanish(devices, topology):
    refusing, ignoring, unplugged = topology.adapters[2:5]
    devices.set_manner(refusing, "refuses")
    devices.set_manner(ignoring, "ignores")
    lid = devices.fabric.lid(unplugged[1])
    devices.fabric.unlink(unplugged)

    assert probe(devices, refusing[1])[0] == {"error": "refused"}
    assert probe(devices, ignoring[1])[0] == {"error": "no reply"}
    assert devices.tool(BUILD / "nvidia_probe", str(lid), "1") == "error no reply\n"


def test_a_laser_fades_at_both_ends(devices, topology):
    port = topology["leaf0000"][3]
    devices.fade(port, db_per_second=1e6, lane=1)

    near, far = probe(devices, port)[0], probe(devices, port.peer)[0]

    assert (near["transmit_watts.1"], far["receive_watts.1"]) == (0, 0)
    assert min(near["receive_watts.1"], far["receive_watts.0"]) > 1e-3


def test_standard_tools_see_nvidia_devices(devices, topology):
    port = topology["leaf0001"][1]
    devices.fabric.set(port, SymbolErrorCounter=7, PortXmitDiscards=9)
    lid = str(devices.fabric.lid(port))

    found = devices.tool("ibnetdiscover")
    before = devices.tool("perfquery", "-x", "-r", lid, "1")

    assert (found.count("devid=0xd2f2"), found.count("devid=0x1021")) == (6, 8)
    assert "IsVendorClassSupported" in devices.tool("smpquery", "portinfo", lid, "0")
    assert "SymbolErrorCounter:..............7\n" in before
    assert "PortXmitDiscards:................9\n" in before
    assert devices.fabric.read(port)["SymbolErrorCounter"] == 0


def test_tshark_decodes_a_capture_of_the_vendor_class(devices, topology):
    lid = devices.fabric.lid(topology.adapters[3][1])
    capture = devices.fabric.directory / "mads.pcap"
    requests = devices.trace(BUILD / "nvidia_probe", str(lid), "1", capture)[1]

    answers = f"infiniband.mad.method == 0x81 && infiniband.lrh.slid == {lid} && !_ws.malformed"
    fields = ["-T", "fields", "-e", "infiniband.mad.attributemodifier"]
    shown = run(["tshark", "-n", "-r", capture, "-Y", answers, *fields], capture.parent).stdout

    assert shown.split() == [f"0x{request[20:24].hex()}" for request in requests] != []


def test_the_exporter_counts_errors_through_the_wide_registers(lab):
    topology = fat_tree(hosts=128, radix=16)
    fabric = lab.fabric(topology)
    devices = NvidiaDevices(fabric)
    exporter = lab.exporter(fabric, preload=[PRELOAD], environment=devices.steering)
    port = topology["leaf0003"][2]

    fabric.set(port, SymbolErrorCounter=5)
    devices.set_wide_errors(port, 0, 100_000)

    exporter.wait_for("infiniband_port_symbol_errors_total", 100_005, port)
