"""The exporter against PerfMgr, ibqueryerrors and a bare MAD loop."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from simulation import BUILD, EXPORTER, Exporter
from simulation.nvidia_devices import COLLECTORS, PRELOAD, NvidiaDevices
from simulation.process import run

from .measuring import interleaved_medians, megabytes, post, report, sweep_now
from .testbed import MODERN_AGENTS, Testbed

_PORT_COUNTERS, _PORT_COUNTERS_EXTENDED = 0x12, 0x1D


def sweeps(bed: Testbed, runs: int) -> None:
    bed.add_traffic()
    for preload in (MODERN_AGENTS, ()):
        bed.use_preload(preload)
        times = _race_sweeps(bed, runs, preload)
        condition = "on modern agents" if preload else "on plain ibsim"
        for name, seconds in times.items():
            report(f"Sweep {condition}: {name}", seconds, "s")
        report(f"PerfMgr / exporter, {condition}", times["PerfMgr"] / times["exporter"], "x")
        report(f"Exporter / bare loop, {condition}", times["exporter"] / times["bare loop"], "x")


def _race_sweeps(bed: Testbed, runs: int, preload: Sequence[Path]) -> dict[str, float]:
    ports = bed.lab.directory / "ports"
    attributes = [_PORT_COUNTERS_EXTENDED] + ([] if preload else [_PORT_COUNTERS])
    ports.write_text("".join(
        f"{lid} {port} {attribute}\n"
        for lid, port in bed.lids_and_ports
        for attribute in attributes
    ))
    environment = bed.fabric.environment(None, preload)

    def bare_loop() -> float:
        return float(run([BUILD / "bare_loop", ports], bed.lab.directory, environment).stdout)

    exporter = bed.exporter(preload=preload)
    times = interleaved_medians(runs, {
        "exporter": lambda: sweep_now(exporter),
        "bare loop": bare_loop,
        "PerfMgr": bed.perfmgr_sweep,
    })
    exporter.stop()
    return times


def beside_nvidia(bed: Testbed, runs: int) -> None:
    """Each exporter rests during the other's turn, as they share the simulator."""
    steering = NvidiaDevices(bed.fabric).steering

    def start(*flags: str) -> Exporter:
        exporter = bed.exporter(*flags, preload=[PRELOAD], environment=steering)
        post(exporter, "pause")
        return exporter

    def turn(exporter: Exporter) -> float:
        post(exporter, "resume")
        time.sleep(3)  # Lets its collectors get under way.
        seconds = sweep_now(exporter)
        post(exporter, "pause")
        return seconds

    exporters = {"without": start(), "with": start(*COLLECTORS)}
    times = interleaved_medians(runs, {name: partial(turn, e) for name, e in exporters.items()})
    report("Sweep with NVIDIA's collectors / without", times["with"] / times["without"], "x")
    for name, exporter in exporters.items():
        report(f"Peak memory {name} them, early in a round", megabytes(exporter.pid, "VmHWM"), "MB")
        exporter.stop()


def one_shots(bed: Testbed, runs: int) -> None:
    """On plain ibsim, which is ibqueryerrors' best case: it waits for each reply."""
    bed.add_traffic()
    query = ("ibqueryerrors", "--data", "--verbose", "--skip-sl")
    times = interleaved_medians(runs, {
        "once": lambda: bed.time_command(EXPORTER, "once"),
        "check": lambda: bed.time_command(EXPORTER, "check", statuses=(0, 2)),
        # It ends with status 1 when it finds a counter above its threshold.
        "ibqueryerrors": lambda: bed.time_command(*query, statuses=(0, 1)),
    })
    for name, seconds in times.items():
        report(f"`{name}`", seconds, "s")
    for name in ("once", "check"):
        report(f"ibqueryerrors / {name}", times["ibqueryerrors"] / times[name], "x")
