"""One simulated fabric under OpenSM with PerfMgr, whose counters can be made to move."""

import random
import struct
import subprocess
import time
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from simulation import BUILD, Exporter, Lab, Topology, wait_until
from simulation.fabric import set_commands
from simulation.process import tethered

from .measuring import PATIENCE, cpu_seconds

MODERN_AGENTS = [BUILD / "libmodern_agents.so"]
_WORDS_PER_STEP = 2_000_000_000
# Of the plugin's table: see opensm-plugin/table_layout.h.
_TABLE_HEADER = struct.Struct("16xI44x")
_SLOT_TIMES = struct.Struct("16xQQ240x")


class Testbed:
    def __init__(self, lab: Lab, topology: Topology | Path) -> None:
        self.lab = lab
        self.fabric = lab.fabric(topology, opensm=None)
        self._plugin_directory = lab.new_directory("plugin")
        self._start_opensm(())
        listing = [line.split() for line in self.fabric.tool("ibnetdiscover", "-p").splitlines()]
        linked = [fields for fields in listing if " - " in " ".join(fields[:8])]
        self.lids_and_ports = [(fields[1], fields[2]) for fields in linked]
        self.console_ports = self._name_ports()
        self._random = random.Random(1)
        self._words = 0

    def _name_ports(self) -> list[str]:
        ports, node = [], ""
        for line in self.fabric.topology_file.read_text(errors="replace").splitlines():
            if line.startswith(("Switch", "Ca", "Rt")):
                node = line.split('"')[1]
            elif line.startswith("["):
                ports.append(f'"{node}"{line[:line.index("]") + 1]}')
        return ports

    def _start_opensm(self, preload: Sequence[Path]) -> None:
        self._preload = preload
        options = {
            "perfmgr": "TRUE",
            "perfmgr_sweep_time_s": 60000,
            # Its default of 500 deadlocks ibsim, unless modern_agents holds the surplus back.
            "perfmgr_max_outstanding_queries": 500 if preload else 64,
            "sweep_interval": 0,
            "event_plugin_name": "ibfabric_opensm",
            "event_plugin_options": f"--ibfabric-directory={self._plugin_directory}",
        }
        environment = {**self.fabric.environment(None, preload), "LD_LIBRARY_PATH": str(BUILD)}
        self.opensm = self.lab.opensm(self.fabric, options, environment=environment)

    def use_preload(self, preload: Sequence[Path]) -> None:
        if preload != self._preload:
            self.opensm.stop()
            self._start_opensm(preload)

    def exporter(
        self, *flags: str, preload: Sequence[Path] = (), environment: Mapping[str, str] = {}
    ) -> Exporter:
        """With default settings, but hardly sweeping unless asked to, unless the flags differ."""
        if not any(flag.startswith("--sweep.interval") for flag in flags):
            flags = (*flags, "--sweep.interval=4m", "--discovery.interval=1h")
        exporter = self.lab.exporter(
            self.fabric, "--web.enable-lifecycle", *flags,
            preload=preload, environment=environment, wait=False,
        )
        exporter.wait_until_ready(PATIENCE)
        return exporter

    def time_command(self, *command: str | Path, statuses: Container[int] = (0,)) -> float:
        """As a client of the fabric. Its output is thrown away, so that only it is timed."""
        start = time.perf_counter()
        result = subprocess.run(
            tethered(command, self.fabric.environment()), cwd=self.lab.directory,
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False,
        )
        if result.returncode not in statuses:
            raise RuntimeError(f"{command} ended with {result.returncode}: {result.stderr}")
        return time.perf_counter() - start

    def add_traffic(self) -> None:
        """Raises every port's traffic and wait counters, each by an amount of its own."""
        self._words += _WORDS_PER_STEP
        commands = []
        for port in self.console_ports:
            registers = {}
            for direction in ("Xmit", "Rcv"):
                data = self._words + self._random.randrange(_WORDS_PER_STEP)
                packets = data // 499
                registers[f"Port{direction}Data"] = data
                registers[f"Port{direction}Pkts"] = packets
                registers[f"PortUnicast{direction}Pkts"] = packets - packets // 1000
                registers[f"PortMultiCast{direction}Pkts"] = packets // 1000
            commands += set_commands(port, "PortCountersExtended", **registers)
            commands += set_commands(port, PortXmitWait=data // 97)
        self.run_in_batches(commands)

    def run_in_batches(self, commands: Sequence[str]) -> None:
        """ibsim answers no MAD while it works through a batch."""
        for first in range(0, len(commands), 500):
            self.fabric.console(*commands[first:first + 500])

    def perfmgr_sweep(self) -> float:
        """The time from the first plugin event of a sweep to its last."""
        # A new PerfMgr spends its first sweeps on ClassPortInfo, and reads only some ports.
        for _ in range(5):
            start = time.time_ns()
            self.opensm.send_line("perfmgr sweep")
            self._wait_until_opensm_rests()
            times = [event for event in self._plugin_event_times() if event > start]
            if len(times) >= 2 * len(self.lids_and_ports):
                return (max(times) - min(times)) / 1e9
        raise RuntimeError("PerfMgr does not read every port")

    def _wait_until_opensm_rests(self) -> None:
        def rests() -> bool:
            before = cpu_seconds(self.opensm.pid)
            time.sleep(0.4)
            return cpu_seconds(self.opensm.pid) == before

        wait_until(rests, "PerfMgr's sweep", PATIENCE)

    def _plugin_event_times(self) -> list[int]:
        with (self._plugin_directory / "counters.table").open("rb") as table:
            (slots,) = _TABLE_HEADER.unpack(table.read(_TABLE_HEADER.size))
            content = table.read(slots * _SLOT_TIMES.size)
        return [event for slot in _SLOT_TIMES.iter_unpack(content) for event in slot]
