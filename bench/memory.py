"""The daemon's resident memory, without the discovery child's."""

import time

from simulation import Exporter
from simulation.nvidia_devices import COLLECTORS, PRELOAD, NvidiaDevices

from .measuring import download, megabytes, own_metric, post, report, scrape_at_once, sweep_now
from .testbed import MODERN_AGENTS, Testbed


def peak(bed: Testbed, runs: int) -> None:
    exporter = bed.exporter(preload=MODERN_AGENTS)
    _report_peaks(bed, exporter, runs)


def peak_with_nvidia(bed: Testbed, runs: int) -> None:
    exporter = bed.exporter(
        *COLLECTORS, "--mad.vendor-per-second=30000",
        preload=[*MODERN_AGENTS, PRELOAD], environment=NvidiaDevices(bed.fabric).steering,
    )
    names = [flag.removeprefix("--collector.") for flag in COLLECTORS]
    while not all(own_metric(exporter, "collector_duration_seconds", collector=n) for n in names):
        time.sleep(5)
        sweep_now(exporter)
    _report_peaks(bed, exporter, runs)


def _report_peaks(bed: Testbed, exporter: Exporter, runs: int) -> None:
    bed.add_traffic()
    discoveries = own_metric(exporter, "discoveries_total")
    post(exporter, "discover")
    while (runs := runs - 1) >= 0 or own_metric(exporter, "discoveries_total") == discoveries:
        sweep_now(exporter)
        scrape_at_once(exporter, 10)
    report("Peak memory, with ten scrapers between sweeps", megabytes(exporter.pid, "VmHWM"), "MB")

    last = own_metric(exporter, "sweeps_total") + 5
    while own_metric(exporter, "sweeps_total") < last:
        post(exporter, "sweep")
        scrape_at_once(exporter, 10)
    report("With ten that never pause", megabytes(exporter.pid, "VmHWM"), "MB")
    exporter.stop()


def flat(bed: Testbed, runs: int) -> None:
    exporter = bed.exporter("--sweep.interval=50ms", "--discovery.interval=1s")
    for sweeps in (100, 1100):
        while own_metric(exporter, "sweeps_total") < sweeps:
            download(exporter.port, "/metrics")
            time.sleep(0.25)
        discoveries = own_metric(exporter, "discoveries_total")
        report(f"Memory after {sweeps} sweeps and {discoveries} discoveries",
               megabytes(exporter.pid, "VmRSS"), "MB")
    exporter.stop()
