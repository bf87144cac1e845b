"""What the verdict's views cost, from a few faulty links up to all of them."""

from functools import partial
from pathlib import Path

from simulation import EXPORTER, Exporter
from simulation.fabric import set_commands

from .measuring import (
    PATIENCE,
    download,
    median_of,
    megabytes,
    report,
    seconds_taken,
    sweep_now,
)
from .testbed import Testbed

_PATHS = (
    "/metrics?collect[]=health",
    "/api/v1/faults",
    "/api/v1/faults?format=csv",
    "/api/v1/drain",
    "/api/v1/overview",
    "/api/v1/nodes?search=gpu[0001-0400]",
    "/api/v1/link?node=leaf0001&port=1",
)


def answers(bed: Testbed, runs: int) -> None:
    exporter = bed.exporter("--health.hold=0s", "--no-collector.sl2vl")
    plan = _write_plan(bed)
    for errors, every in enumerate((67, 1), start=1):
        print(f"| *Errors on one port in {every}* | |")
        bed.run_in_batches([
            command
            for port in bed.console_ports[::every]
            for command in set_commands(port, SymbolErrorCounter=2000 * errors)
        ])
        sweep_now(exporter)
        _time_daemon(exporter, runs)
        check = partial(bed.time_command, EXPORTER, "check", statuses=(2,))
        report("`check`", check(), "s")
        report("`check` with a CSV plan", check(f"--fabric.expected-topology={plan}"), "s")
    exporter.stop()
    bed.run_in_batches([
        command
        for port in bed.console_ports
        for command in set_commands(port, SymbolErrorCounter=0)
    ])


def _time_daemon(exporter: Exporter, runs: int) -> None:
    for path in _PATHS:
        timer = partial(seconds_taken, partial(download, exporter.port, path))
        report(f"`{path}`", median_of(runs, timer) * 1e3, "ms")
    report("State", (exporter.state_directory / "fabric.state").stat().st_size / 1e6, "MB")
    report("Peak memory", megabytes(exporter.pid, "VmHWM"), "MB")
    report("Shutdown", seconds_taken(exporter.stop), "s")
    exporter.start()
    report("Restart, until ready", seconds_taken(lambda: exporter.wait_until_ready(PATIENCE)), "s")


def _write_plan(bed: Testbed) -> Path:
    rows = ["From,From port,To,To port"]
    for line in bed.fabric.tool("ibnetdiscover", "-p").splitlines():
        # SW 2 1 GUID 4x HDR - CA 1 1 GUID ( 'leaf0000' - 'gpu0000 mlx5_0' )
        ends, _, names = line.partition("(")
        if " - " in ends:
            near, far = (end.split() for end in ends.split(" - "))
            near_name, far_name = names.split("'")[1::2]
            rows.append(f"{near_name},{near[2]},{far_name},{far[2]}")
    plan = bed.lab.directory / "plan.csv"
    plan.write_text("\n".join(rows))
    return plan
