"""The collectors and commands beside the port sweep."""

import time

from simulation import Lab, wait_until

from .measuring import cpu_seconds, median_of, report, seconds_taken
from .testbed import Testbed


def _time_once(lab: Lab, runs: int, *flags: str) -> float:
    return median_of(runs, lambda: seconds_taken(lambda: lab.command(None, "once", *flags)))


def sl2vl(bed: Testbed, runs: int) -> None:
    start = time.perf_counter()
    dump = bed.lab.command(bed.fabric, "sl2vl", "--sl2vl.dump-smps-per-second=100000").stdout
    seconds = time.perf_counter() - start
    report("`sl2vl` with its budget lifted", seconds, "s")
    report("SL2VL tables read a second", dump.count(" : ") / seconds)


def dump_reader(bed: Testbed, runs: int) -> None:
    bed.perfmgr_sweep()
    dump = bed.opensm.directory / "opensm_port_counters.log"
    for form in ("mach", ""):
        dump.unlink(missing_ok=True)
        bed.opensm.send_line(f"perfmgr dump_counters {form}")
        wait_until(lambda: dump.exists() and time.time() - dump.stat().st_mtime > 2, "a dump")
        flags = ("--counters.source=opensm-dump", f"--opensm.dump-file={dump}")
        output = f"--output={bed.lab.directory / 'dump.prom'}"
        seconds = _time_once(bed.lab, runs, output, *flags)
        size = f"{dump.stat().st_size / 1e6:.1f} MB"
        report(f"`once` from a {form or 'human'} dump of {size}", seconds, "s")


def sysfs(bed: Testbed, runs: int) -> None:
    for devices in (1, 64):
        flags = ("--mode=host", f"--path.sysfs={_sysfs_tree(bed.lab, devices)}")
        seconds = _time_once(bed.lab, runs, *flags)
        report(f"`once --mode=host`, {devices} adapters of 100 counters", seconds * 1e3, "ms")
    rounds, interval = 100, 0.1
    flags = ("--mode=host", f"--path.sysfs={_sysfs_tree(bed.lab, 9)}")
    agent = bed.lab.exporter(None, *flags, f"--sysfs.interval={interval}s")
    before = cpu_seconds(agent.pid)
    time.sleep(rounds * interval)
    seconds = (cpu_seconds(agent.pid) - before) / rounds
    report("CPU of a host agent's round, 9 adapters of 100 counters", seconds * 1e3, "ms")
    agent.stop()


def _sysfs_tree(lab: Lab, devices: int) -> str:
    root = lab.new_directory("sysfs")
    for index in range(devices):
        device = root / f"class/infiniband/mlx5_{index}"
        counters = device / "ports/1/hw_counters"
        counters.mkdir(parents=True)
        (device / "node_guid").write_text(f"0002:c903:0000:{index + 1:04x}\n")
        (device / "ports/1/state").write_text("4: ACTIVE\n")
        for number in range(100):
            (counters / f"counter_{number}").write_text(f"{number}\n")
    return str(root)
