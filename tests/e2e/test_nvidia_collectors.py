"""The exporter's NVIDIA collectors on ibsim, against NVIDIA's own tools."""

import time

from nvidia_oracle import read_with_nvidia_tools
from test_nvidia_tools_agree import COUNTERS, each_arrangement

from simulation.exporter import Placement, run_command
from simulation.metrics import Metrics
from simulation.mstflint import Mstflint
from simulation.nvidia_devices import COLLECTORS, PRELOAD, NvidiaDevices
from simulation.process import run

SENSORS = {"asic": 0, "ambient": 2}
NOT_EXPORTED = ("local_port", "panel", "fec_mode", "module_volts", "bias_amperes", "down.code")


def once(devices, *flags):
    placement = Placement(devices.fabric, preload=[PRELOAD])
    placement.environment |= devices.steering
    arguments = ["once", *COLLECTORS, *flags]
    return Metrics(run_command(placement, devices.fabric.directory, arguments, True).stdout)


def by_the_oracles_names(metrics, port):
    def of_node(name):
        return metrics.samples(f"infiniband_node_{name}", port.node)

    def of_port(name):
        return metrics.samples(f"infiniband_port_{name}", port)

    firmware, cable = of_node("firmware_info")[0].labels, of_port("cable_info")[0].labels
    hardware = of_node("hardware_info")[0].labels
    values = {"firmware": firmware["version"], "psid": firmware["psid"]}
    values["uptime"] = time.time() - of_node("boot_time_seconds")[0].value
    values |= {f"chassis.{k}": hardware[k] for k in ("serial_number", "part_number", "product")}
    for key in ("kind", "vendor", "part_number", "serial_number", "firmware"):
        values[f"cable.{key}"] = cable.get(key, "")
    if cable.get("length"):
        values["cable.meters"] = float(cable["length"])
    for name, samples, label in [
        ("celsius", of_node("temperature_celsius"), "sensor"),
        ("warning_celsius", of_node("temperature_limit_celsius"), "sensor"),
        ("fan_rpm", of_node("fan_speed_rpm"), "fan"),
        ("fan_ok", of_node("fan_ok"), "fan"),
        ("supply_ok", of_node("power_supply_ok"), "supply"),
        ("supply_watts", of_node("power_supply_watts"), "supply"),
        ("module_celsius", of_port("module_temperature_celsius"), "lane"),
        ("receive_watts", of_port("module_receive_power_watts"), "lane"),
        ("transmit_watts", of_port("module_transmit_power_watts"), "lane"),
    ]:
        for sample in samples:
            part = sample.labels.get(label, "0")
            values[f"{name}.{SENSORS.get(part, part)}"] = sample.value
    values |= {name: each.value for name in COUNTERS for each in of_port(f"phy_{name}_total")}
    return values | {"down.side": each.labels["side"] for each in of_port("last_down_info")}


@each_arrangement
def test_once_prints_what_nvidias_tools_read(fabric, topology, arrange):
    devices = NvidiaDevices(fabric)
    port = arrange(devices, topology)
    for i, counter in enumerate(COUNTERS, 1):
        devices.set(port, **{f"{counter}_per_second": 0, counter: 0x0102030405060708 * i})

    theirs = read_with_nvidia_tools(Mstflint(devices), port)
    if theirs.get("supply_ok.1") == 0:  # One look has never seen it work.
        theirs = {key: value for key, value in theirs.items() if key[:7] + key[-2:] != "supply_.1"}

    assert by_the_oracles_names(once(devices), port) == {
        key: value
        for key, value in theirs.items()
        if not key.startswith(NOT_EXPORTED) and not key.endswith((".low", ".high"))
    }


def test_the_daemon_serves_a_dim_laser_and_a_failed_fan(lab, fabric, topology):
    devices = NvidiaDevices(fabric)
    often = [f"--{name}.interval=1s" for name in ("chassis", "cables", "phy")]
    exporter = lab.exporter(
        fabric, *COLLECTORS, *often, preload=[PRELOAD], environment=devices.steering
    )
    port = topology["leaf0001"][1]
    exporter.wait_for("infiniband_port_phy_symbol_errors_total", 0, port)

    devices.set(port, receive_dbm_1=-10, symbol_errors=2)
    devices.set_fan(port.node, 3, rpm=0)

    exporter.wait_for("infiniband_port_module_receive_power_watts", 1e-4, port, lane="1")
    exporter.wait_for("infiniband_port_phy_symbol_errors_total", 2, port)
    exporter.wait_for("infiniband_link_fault", 1, port, fault="optics")
    exporter.wait_for("infiniband_node_fan_ok", 0, port.node, fan="3")


def test_the_capture_holds_every_vendor_request(fabric):
    capture = fabric.directory / "mads.pcap"
    metrics = once(NvidiaDevices(fabric), f"--mad.capture={capture}")

    requests = "infiniband.mad.mgmtclass == 0x0a && infiniband.mad.method == 1 && !_ws.malformed"
    shown = run(["tshark", "-n", "-r", capture, "-Y", requests], capture.parent).stdout

    sent = metrics.value("ibfabric_exporter_mads_sent_total", **{"class": "vendor"})
    assert len(shown.splitlines()) == sent > 0
