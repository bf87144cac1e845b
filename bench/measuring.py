"""Clocks, process figures and the table that results are printed in."""

import os
import re
import socket
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from simulation import Exporter, Metrics, fetch, wait_until

PROMETHEUS_HEADERS = {
    "Accept": "application/openmetrics-text;version=1.0.0",
    "Accept-Encoding": "gzip",
}
PATIENCE = 600


def report(what: str, value: float, unit: str = "") -> None:
    decimals = 0 if value >= 100 or not unit else 2 if value >= 1 else 3
    print(f"| {what} | {value:,.{decimals}f} {unit} |", flush=True)


def seconds_taken(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def interleaved_medians(runs: int, timers: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Taking turns spreads whatever else the machine does over all contestants."""
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(runs)]
    return {name: statistics.median(each[name] for each in rounds) for name in timers}


def median_of(runs: int, timer: Callable[[], float]) -> float:
    return statistics.median(timer() for _ in range(runs))


def download(port: int, path: str, headers: Mapping[str, str] = PROMETHEUS_HEADERS) -> int:
    """Returns the bytes received. It keeps none, so that the server is what is timed."""
    lines = [f"GET {path} HTTP/1.1", "Host: localhost", *(f"{k}: {v}" for k, v in headers.items())]
    buffer = bytearray(1 << 20)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        size = connection.recv_into(buffer)
        if not buffer.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{path}: {buffer[:min(size, 300)]!r}")
        while received := connection.recv_into(buffer):
            size += received
    return size


def scrape_at_once(exporter: Exporter, scrapers: int) -> None:
    with ThreadPoolExecutor(scrapers) as pool:
        list(pool.map(lambda _: download(exporter.port, "/metrics"), range(scrapers)))


def own_metric(exporter: Exporter, name: str, **labels: str) -> float:
    """Asks for no fabric series, so that looking costs nothing."""
    metrics = Metrics(exporter.get("/metrics?collect[]=sysfs").text)
    return metrics.value(f"ibfabric_exporter_{name}", **labels) or 0


def post(exporter: Exporter, action: str) -> None:
    if (response := fetch(f"{exporter.url}/-/{action}", method="POST")).status != 200:
        raise RuntimeError(response.text)


def sweep_now(exporter: Exporter) -> float:
    """Returns the sweep's duration, as the exporter measured it, once it is published."""
    before = own_metric(exporter, "sweeps_total")
    post(exporter, "sweep")

    def published() -> bool:
        time.sleep(0.2)
        return own_metric(exporter, "sweeps_total") > before

    wait_until(published, "a sweep", PATIENCE)
    return own_metric(exporter, "last_sweep_duration_seconds")


def megabytes(pid: int, field: str) -> float:
    """VmHWM is the peak resident size, and VmRSS the present one."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{field}:\s+(\d+) kB", status, re.MULTILINE)[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
