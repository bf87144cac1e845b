"""Runs benchmarks on one simulated fabric and prints a Markdown table."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from simulation import Lab, fat_tree

from . import answers, memory, prometheus_cost, race, serving, side_jobs
from .testbed import Testbed

BENCHMARKS: dict[str, Callable[[Testbed, int], None]] = {
    "start-up": serving.start_up,
    "scrapes": serving.scrapes,
    "rendering": serving.rendering,
    "one-shots": race.one_shots,
    "dump": side_jobs.dump_reader,
    "sysfs": side_jobs.sysfs,
    "sweeps": race.sweeps,
    "beside-nvidia": race.beside_nvidia,
    "answers": answers.answers,
    "memory": memory.peak,
    "memory-nvidia": memory.peak_with_nvidia,
    "each-second": serving.each_second,
    "flat-memory": memory.flat,
    "sl2vl": side_jobs.sl2vl,
    "prometheus-full": partial(prometheus_cost.cost, "full"),
    "prometheus-compact": partial(prometheus_cost.cost, "compact"),
    "prometheus-health": partial(prometheus_cost.cost, "health"),
}
DEFAULTS = ["start-up", "scrapes", "rendering", "one-shots", "dump", "sysfs", "sweeps", "memory"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("benchmarks", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--hosts", type=int, default=8192, help="of the fat tree (default 8192)")
    parser.add_argument("--radix", type=int, default=64, help="of its switches (default 64)")
    parser.add_argument("--topology", type=Path, help="ibnetdiscover output, in place of the tree")
    parser.add_argument("--runs", type=int, default=5, help="of which the median counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.benchmarks) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {', '.join(unknown)}")

    with Lab() as lab:
        bed = Testbed(lab, arguments.topology or fat_tree(arguments.hosts, arguments.radix))
        print(f"| {len(bed.lids_and_ports):,} ports, load average {os.getloadavg()[0]:.1f} | |")
        print("|---|---|")
        for name in arguments.benchmarks or DEFAULTS:
            print(f"| **{name}** | |")
            BENCHMARKS[name](bed, arguments.runs)


main()
