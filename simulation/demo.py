"""The exporter and Prometheus on a small simulated cluster with traffic and a few faults."""

import math
import signal
import sys
import time

from .exporter import with_defaults
from .fabric import Fabric, set_commands
from .lab import Lab
from .nvidia_devices import COLLECTORS, PRELOAD, NvidiaDevices
from .rules import RULE_FILES
from .topology import Port, Topology, fat_tree

TICK = 0.5
FIRST_FAULT = 20  # Seconds of health, from which the first errors are an increase.
WORDS_PER_SECOND_AND_LANE = 50e9 / 32
WORDS_PER_PACKET = 1024
HIGH_BIT_ERROR_RATE, CABLE_UNPLUGGED = 2, 23  # NVIDIA's reasons for a link's drop.
PORT_XMIT_WAIT = 12  # Its place among the 64-bit error counters.


class Traffic:
    """Each direction of each link carries a slow wave of its own."""

    def __init__(self, topology: Topology) -> None:
        self._words = dict.fromkeys(topology.linked_ports, 0)

    def advance(self, fabric: Fabric, now: float, elapsed: float) -> None:
        commands = []
        for index, port in enumerate(self._words):
            lanes = int(port.node.cables[port.number][1].partition("x")[0])
            load = 0.02 + 0.4 * (1 + math.sin(now / 40 + index)) * (index * 7 % 10 + 1) / 10
            self._words[port] += int(load * lanes * WORDS_PER_SECOND_AND_LANE * elapsed)
            words = self._words[port]
            for end, way in (port, "Xmit"), (port.peer, "Rcv"):
                packets = words // WORDS_PER_PACKET
                registers = {
                    f"Port{way}Data": words,
                    f"Port{way}Pkts": packets,
                    f"PortUnicast{way}Pkts": packets,
                }
                commands += set_commands(end, "PortCountersExtended", **registers)
        fabric.console(*commands)

    def stop_on(self, port: Port) -> None:
        del self._words[port], self._words[port.peer]


class Faults:
    def __init__(self, topology: Topology) -> None:
        self.noisy = topology["leaf0001"][5]
        self.flapping = topology["leaf0002"][6]
        self.pulled = topology["leaf0003"][7]
        self.narrow = topology["leaf0004"][8]
        self.congested = topology["leaf0005"][1]
        self.fading = topology["leaf0006"][2]
        self.failed_fan = topology["leaf0007"]
        self._wait_ticks = 0
        topology.connect(self.narrow, self.narrow.peer, "1xHDR")

    def describe(self) -> str:
        faults = {
            "symbol errors": self.noisy,
            "flapping": self.flapping,
            "cable pulled": self.pulled,
            "one lane of four": self.narrow,
            "congestion": self.congested,
            "fading laser": self.fading,
        }
        return f"  {'failed fan':<18} {self.failed_fan.name}\n" + "\n".join(
            f"  {what:<18} {port.node.name} port {port.number}"
            f" to {port.peer.node.name} port {port.peer.number}"
            for what, port in faults.items()
        )

    def inject(self, devices: NvidiaDevices, traffic: Traffic, second: int) -> None:
        fabric = devices.fabric
        if second == 60:
            devices.fade(self.fading, db_per_second=0)
            devices.set(self.fading.peer, corrected_bits_per_second=1e7)
        if second == 0:
            devices.fade(self.fading, db_per_second=0.1)
            devices.set_fan(self.failed_fan, 3, rpm=0)
            devices.blame(self.flapping, reason=HIGH_BIT_ERROR_RATE)
            devices.blame(self.pulled, reason=CABLE_UNPLUGGED)
            traffic.stop_on(self.pulled)
            fabric.unlink(self.pulled)
            self._count_link_down(fabric, self.pulled)
        if second % 30 == 0:
            self._count_link_down(fabric, self.flapping)
        if second % 5 == 0:
            fabric.add(self.noisy, SymbolErrorCounter=40, PortRcvErrors=2)
        self._wait_ticks += 1_500_000_000
        devices.set_wide_errors(self.congested, PORT_XMIT_WAIT, self._wait_ticks)

    @staticmethod
    def _count_link_down(fabric: Fabric, port: Port) -> None:
        for end in port, port.peer:
            fabric.add(end, LinkDownedCounter=1)


def run_demo(lab: Lab, flags: list[str]) -> None:
    topology = fat_tree(hosts=32, radix=8)
    plan = lab.directory / "plan.net"  # Written first, so the narrow link departs from it.
    plan.write_text(str(topology))
    faults = Faults(topology)
    traffic = Traffic(topology)
    # Routes must avoid the pulled cable before its ends can be reached again.
    fabric = lab.fabric(topology, opensm={"sweep_interval": 1, "qos": "TRUE"})
    defaults = {
        "--sweep.interval": "5s",
        "--fabric.expected-topology": plan,
        **{f"--{name}.interval": "10s" for name in ("firmware", "chassis", "cables", "phy")},
    }
    devices = NvidiaDevices(fabric)
    flags = [*COLLECTORS, *with_defaults(flags, defaults)]
    exporter = lab.exporter(fabric, *flags, preload=[PRELOAD], environment=devices.steering)
    prometheus = lab.prometheus(exporter, rule_files=RULE_FILES, interval="5s")
    ports = prometheus.wait_for("count(infiniband_port_up)")[0]["value"][1]
    print(
        f"\nPrometheus is scraping {ports} simulated ports.\n\n"
        f"  Status page  {exporter.url}/\n"
        f"  Metrics      {exporter.url}/metrics\n"
        f"  Prometheus   {prometheus.url}/\n"
        f"  Alerts       {prometheus.url}/classic/alerts\n\n"
        f"These faults begin in {FIRST_FAULT} s, and the first alerts fire within 5 minutes:\n\n"
        f"{faults.describe()}\n\nThe exporter's log follows. Ctrl-C stops everything.\n",
        flush=True,
    )

    start = previous = time.monotonic()
    next_fault = 0
    with exporter.log_file.open(errors="replace") as log:
        while all(process.running for process in lab.processes):
            time.sleep(TICK)
            now = time.monotonic()
            traffic.advance(fabric, now - start, now - previous)
            previous = now
            if now - start >= FIRST_FAULT + next_fault:
                faults.inject(devices, traffic, next_fault)
                next_fault += 1
            print(log.read(), end="", flush=True)
    ended = next(process for process in lab.processes if not process.running)
    sys.exit(f"{ended.name} ended:\n{ended.log[-2000:]}")


def main() -> None:
    for stop in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(stop, lambda *_: sys.exit())
    with Lab() as lab:
        run_demo(lab, sys.argv[1:])


if __name__ == "__main__":
    main()
