"""What the daemon costs in time and CPU while it is scraped."""

import socket
import threading
import time

from simulation import Exporter

from .measuring import (
    PATIENCE,
    PROMETHEUS_HEADERS,
    cpu_seconds,
    download,
    interleaved_medians,
    median_of,
    megabytes,
    own_metric,
    report,
    scrape_at_once,
    seconds_taken,
    sweep_now,
)
from .testbed import Testbed


def _serve_from_memory(body: bytes, requests: int) -> int:
    """Returns the port of a server that does nothing but send `body`."""
    listener = socket.create_server(("127.0.0.1", 0))
    response = b"HTTP/1.1 200 OK\r\n\r\n" + body

    def serve() -> None:
        with listener:
            for _ in range(requests):
                with listener.accept()[0] as connection:
                    connection.recv(4096)
                    connection.sendall(response)

    threading.Thread(target=serve, daemon=True).start()
    return int(listener.getsockname()[1])


def _cpu_of_first_scrapes(exporter: Exporter, scrapers: int) -> float:
    """After a restart nothing is rendered, so this is all the work that one sweep's text takes."""
    exporter.stop()
    exporter.start()
    exporter.wait_until_ready(PATIENCE)
    while own_metric(exporter, "discoveries_total") == 0:
        sweep_now(exporter)
    before = cpu_seconds(exporter.pid)
    scrape_at_once(exporter, scrapers)
    return cpu_seconds(exporter.pid) - before


def rendering(bed: Testbed, runs: int) -> None:
    exporter = _exporter_with_traffic(bed)
    for scrapers in (1, 10):
        seconds = median_of(runs, lambda: _cpu_of_first_scrapes(exporter, scrapers))
        report(f"CPU to render and compress a sweep, and send it to {scrapers}", seconds, "s")
    exporter.stop()


def _exporter_with_traffic(bed: Testbed, *flags: str) -> Exporter:
    exporter = bed.exporter(*flags)
    # Totals start at 0, so the counters must rise under the exporter's eyes.
    bed.add_traffic()
    sweep_now(exporter)
    return exporter


def scrapes(bed: Testbed, runs: int) -> None:
    exporter = _exporter_with_traffic(bed)
    body = exporter.get("/metrics", PROMETHEUS_HEADERS).body
    baseline = _serve_from_memory(body, runs)
    times = interleaved_medians(runs, {
        "gzip": lambda: seconds_taken(lambda: download(exporter.port, "/metrics")),
        "memory": lambda: seconds_taken(lambda: download(baseline, "/")),
        "plain": lambda: seconds_taken(lambda: download(exporter.port, "/metrics", {})),
    })
    report("gzip scrape", times["gzip"] * 1e3, "ms")
    report("The same bytes from memory", times["memory"] * 1e3, "ms")
    report("gzip scrape / from memory", times["gzip"] / times["memory"], "x")
    report("Plain scrape", times["plain"] * 1e3, "ms")
    report("gzip body", len(body) / 1e6, "MB")
    report("Plain body", download(exporter.port, "/metrics", {}) / 1e6, "MB")
    state = exporter.state_directory / "fabric.state"
    report("State written a sweep", state.stat().st_size / 1e6, "MB")
    _time_api(exporter)
    report("Shutdown", seconds_taken(exporter.stop), "s")
    exporter.start()
    report("Restart, until ready", seconds_taken(lambda: exporter.wait_until_ready(PATIENCE)), "s")
    exporter.stop()


def _time_api(exporter: Exporter) -> None:
    for path in ("/api/v1/overview", "/api/v1/nodes?search=gpu", "/api/v1/totals"):
        report(f"`{path}`", seconds_taken(lambda: download(exporter.port, path)) * 1e3, "ms")


def start_up(bed: Testbed, runs: int) -> None:
    start = time.perf_counter()
    exporter = bed.exporter()
    report("First start, until ready", time.perf_counter() - start, "s")
    report("Discovery", own_metric(exporter, "last_discovery_duration_seconds"), "s")
    report("Sweep", median_of(runs, lambda: sweep_now(exporter)), "s")
    exporter.stop()


def each_second(bed: Testbed, runs: int) -> None:
    exporter = _exporter_with_traffic(bed, "--sweep.interval=1s")
    before = own_metric(exporter, "sweeps_total")
    start = time.monotonic()
    for second in range(60):
        download(exporter.port, "/metrics")
        time.sleep(max(0, start + second + 1 - time.monotonic()))
    report("Sweeps in a minute at 1 s", own_metric(exporter, "sweeps_total") - before)
    report("Sweeps skipped", own_metric(exporter, "sweeps_skipped_total"))
    report("Peak memory at 1 s", megabytes(exporter.pid, "VmHWM"), "MB")
    exporter.stop()
