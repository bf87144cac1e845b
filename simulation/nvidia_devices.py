"""Makes a fabric's nodes answer as Quantum-2 and ConnectX-7 do, and steers what they report.

    devices = NvidiaDevices(fabric)
    exporter = lab.exporter(fabric, preload=[PRELOAD], environment=devices.steering)
    devices.fade(topology["leaf0000"][1], db_per_second=0.1)

All start healthy, with a transceiver in every port.
"""

import time
from pathlib import Path
from typing import Literal

from .fabric import Fabric
from .paths import BUILD
from .process import run
from .topology import Node, Port

PRELOAD = BUILD / "libnvidia_preload.so"
COLLECTORS = [f"--collector.{name}" for name in ("firmware", "chassis", "cables", "phy")]

Cable = Literal["none", "copper", "active_optical", "transceiver"]
Manner = Literal["answers", "busy", "refuses", "ignores"]


class NvidiaDevices:
    def __init__(self, fabric: Fabric) -> None:
        if not PRELOAD.exists():
            raise FileNotFoundError(f"{PRELOAD} is missing: build the target nvidia_preload")
        self.fabric = fabric
        self._file = fabric.directory / "nvidia_devices"
        self._file.write_text(f"{time.time()}\n")
        self.steering = {"NVIDIA_DEVICES": str(self._file)}

    def tool(self, *command: str | Path) -> str:
        """Like Fabric.tool, but the program sees NVIDIA's devices."""
        return self.trace(*command)[0]

    def trace(self, *command: str | Path) -> tuple[str, list[bytes]]:
        """What the program prints, and the class 0x0A requests that it sends."""
        log = self.fabric.directory / "nvidia_requests"
        log.write_text("")
        environment = self.fabric.environment(preload=[PRELOAD]) | self.steering
        result = run(command, self.fabric.directory, environment | {"NVIDIA_REQUESTS": str(log)})
        return result.stdout, [bytes.fromhex(line) for line in log.read_text().split()]

    def set(self, where: Node | Port, **values: object) -> None:
        """Sets values by their names in simulation/nvidia/steering.cc.

        A port's counters, light and heat also take a rate, such as symbol_errors_per_second.
        """
        node, index = (where.node, where.number) if isinstance(where, Port) else (where, 0)
        self._write(node, index, **values)

    def plug(self, port: Port, cable: Cable, serial_number: str, meters: float = 3) -> None:
        """Puts one cable into both ends of a link."""
        part = {"copper": "MCP4Y10-N003", "active_optical": "MFA7U10-H003"}.get(cable, "MMA4Z00-NS")
        for end in (port, port.peer):
            self.set(end, cable=cable, serial_number=serial_number, part_number=part, meters=meters)

    def fade(self, port: Port, db_per_second: float, lane: int = 0) -> None:
        """Dims one of the port's lasers, as both ends see it. 0 stops the fading."""
        self.set(port, **{f"transmit_dbm_{lane}_per_second": -db_per_second})
        self.set(port.peer, **{f"receive_dbm_{lane}_per_second": -db_per_second})

    def blame(self, port: Port, reason: int) -> None:
        """Records at both ends that this one took the link down, with NVIDIA's code."""
        self.set(port, down=f"1 {reason}")
        self.set(port.peer, down=f"2 {reason}")

    def set_wide_errors(self, port: Port, counter: int, count: int) -> None:
        """Lifts a 64-bit error counter by `count` above ibsim's narrow one, which stops early.

        Counter 0 is SymbolErrorCounter, and the rest follow as `perfquery -x` lists them.
        A clear removes the lift only for the process that sent it.
        """
        with self._file.open("a") as file:
            file.write(f"0 {self.fabric.lid(port)} wide_errors {port.number} {counter} {count}\n")

    def set_fan(self, switch: Node, fan: int, rpm: int) -> None:
        """Fans count from 1 to 14, and fail below 4,000 rpm."""
        self._write(switch, fan, fan_rpm=rpm)

    def set_supply(self, switch: Node, supply: int, ok: bool) -> None:
        """Supplies are 0 and 1."""
        self._write(switch, supply, supply_ok=int(ok))

    def set_temperature(self, node: Node, celsius: float, sensor: int = 0) -> None:
        self._write(node, sensor, sensor_celsius=celsius)

    def make_managed(self, switch: Node) -> None:
        """A managed switch shows no fans and no watts."""
        self.set(switch, managed=1)

    def set_manner(self, node: Node, manner: Manner) -> None:
        self.set(node, manner=manner)

    def _write(self, node: Node, index: int, **values: object) -> None:
        with self._file.open("a") as file:
            for name, value in values.items():
                file.write(f"{time.time()} {node.guid} {name} {index} {value}\n")
