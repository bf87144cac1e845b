"""The exporter beside a real OpenSM whose PerfMgr sweeps every second."""

import csv
import os
import signal
import socket
import stat
import subprocess

import pytest

from simulation import BUILD, REPOSITORY

SYMBOL_ERRORS = "infiniband_port_symbol_errors_total"
RECEIVE_ERRORS = "infiniband_port_receive_errors_total"
AGE = "ibfabric_exporter_source_age_seconds"
DUMP_SCRIPT = REPOSITORY / "packaging/opensm/ibfabric-opensm-dump"


def mach_rows(text):
    """As a site's script would read the mach form."""
    lines = [line for line in text.splitlines() if line]
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return {(int(row["GUID"], 16), int(row["Port"])): row for row in rows if row["GUID"] != "GUID"}


class Site:
    """A fabric whose registers hold old counts, under an OpenSM with PerfMgr and the plugin."""

    def __init__(self, lab, topology):
        self.lab = lab
        self.fabric = lab.fabric(topology, opensm=None)
        self.port = topology["leaf0001"][3]
        self.host_port = topology.adapters[5][1]
        for port in (self.port, self.host_port):
            self.fabric.set(port, SymbolErrorCounter=1000, PortRcvErrors=70)
        self.directory = lab.new_directory("table")
        self.table = self.directory / "counters.table"
        self.dump_file = lab.new_directory("dump") / "counters.log"

    def start_opensm(self, **options):
        settings = {
            "perfmgr": "TRUE",
            "perfmgr_sweep_time_s": 1,
            "event_db_dump_file": self.dump_file,
            "event_plugin_name": "ibfabric_opensm",
            "event_plugin_options": f"--other=1 --ibfabric-directory={self.directory} --more",
            **options,
        }
        self.opensm = self.lab.opensm(self.fabric, settings, None, {"LD_LIBRARY_PATH": str(BUILD)})

    def console(self, command):
        """Returns once OpenSM has carried it out."""
        prompts = max(self.opensm.log.count("OpenSM $ "), 1)
        self.opensm.send_line(command)
        self.opensm.wait_for_log("OpenSM $ ", prompts + 1)

    def dump(self, form="mach"):
        self.console(f"perfmgr dump_counters {form}")
        return self.dump_file.read_text()

    def perfmgr_row(self, port):
        """Empty until PerfMgr has read both the port's errors and its traffic."""
        row = mach_rows(self.dump()).get((port.node.guid, port.number), {})
        unread = any(value.endswith((" 1969", " 1970")) for value in row.values())
        return {} if unread else row

    def wait_for_perfmgr(self, port, symbol_errors):
        self.opensm.wait_until(
            lambda: self.perfmgr_row(port).get("symbol_err_cnt") == str(symbol_errors),
            f"PerfMgr to count {symbol_errors} symbol errors",
        )

    def drive_past_the_clear_threshold(self, total_before):
        self.fabric.add(self.port, SymbolErrorCounter=50_000)
        self.wait_for_perfmgr(self.port, total_before + 50_000)
        self.opensm.wait_until(
            lambda: self.fabric.read(self.port)["SymbolErrorCounter"] == 0, "PerfMgr to clear"
        )

    def plugin_exporter(self):
        exporter = self.lab.exporter(
            self.fabric,
            "--counters.source=opensm-plugin",
            f"--opensm.plugin-directory={self.directory}",
        )
        for port in (self.port, self.host_port):
            exporter.wait_for(SYMBOL_ERRORS, 0, port)
        return exporter

    def dump_exporter(self, fabric, file=None):
        flags = ["--counters.source=opensm-dump", f"--opensm.dump-file={file or self.dump_file}"]
        return self.lab.exporter(fabric, *flags)


@pytest.fixture
def site(lab, topology):
    made = Site(lab, topology)
    made.start_opensm()
    made.wait_for_perfmgr(made.port, 1000)
    return made


def counter_lines(metrics):
    names = [name for name in metrics.names if name.startswith("infiniband_port_")]
    counters = [name for name in names if name.endswith("_total")]
    return sorted(line for line in metrics.text.splitlines() if line.split("{")[0] in counters)


def series_of(metrics):
    return {line.rpartition("}")[0] for line in counter_lines(metrics)}


def test_plugin_gives_perfmgrs_increases_across_a_kill_and_a_freeze(site):
    exporter = site.plugin_exporter()
    site.drive_past_the_clear_threshold(1000)
    exporter.wait_for(SYMBOL_ERRORS, 50_000, site.port)

    exporter.stop(signal.SIGKILL)
    site.drive_past_the_clear_threshold(51_000)
    exporter.start()
    exporter.wait_until_ready()
    exporter.wait_for(SYMBOL_ERRORS, 100_000, site.port)

    with exporter.frozen():
        site.drive_past_the_clear_threshold(101_000)
        site.fabric.add(site.port, SymbolErrorCounter=3, PortRcvErrors=4)
        site.wait_for_perfmgr(site.port, 151_003)
    metrics = exporter.wait_for(SYMBOL_ERRORS, 150_003, site.port)
    assert metrics.value(RECEIVE_ERRORS, site.port) == 4
    assert site.perfmgr_row(site.port)["rcv_err"] == "74"
    assert metrics.value("ibfabric_exporter_mads_sent_total", **{"class": "performance"}) == 0
    assert metrics.value(AGE) < 30


@pytest.mark.parametrize("table_survives", [True, False])
def test_restart_of_opensm_neither_lowers_nor_raises_a_total(site, table_survives):
    exporter = site.plugin_exporter()
    site.fabric.add(site.port, SymbolErrorCounter=5)
    exporter.wait_for(SYMBOL_ERRORS, 5, site.port)

    # The exporter misses the end of one OpenSM and the start of the next.
    exporter.stop()
    if table_survives:
        site.fabric.add(site.port, SymbolErrorCounter=20)
        site.wait_for_perfmgr(site.port, 1025)
    site.opensm.stop(signal.SIGKILL)
    if not table_survives:
        site.table.unlink()
    site.start_opensm()
    before = 25 if table_survives else 5
    site.wait_for_perfmgr(site.port, 1000 + before)
    site.fabric.add(site.port, SymbolErrorCounter=300)
    site.wait_for_perfmgr(site.port, 1300 + before)
    exporter.start()
    exporter.wait_until_ready()
    metrics = exporter.wait_for(SYMBOL_ERRORS, before + 300, site.port)
    assert metrics.value(RECEIVE_ERRORS, site.port) == 0


def test_a_node_that_returns_is_not_counted_again(site):
    exporter = site.plugin_exporter()
    site.fabric.unlink(site.host_port)
    site.opensm.wait_until(lambda: not site.perfmgr_row(site.host_port), "PerfMgr to drop the node")
    site.fabric.relink(site.host_port.node)
    site.wait_for_perfmgr(site.host_port, 1000)
    site.fabric.add(site.host_port, SymbolErrorCounter=2)
    metrics = exporter.wait_for(SYMBOL_ERRORS, 2, site.host_port)
    assert metrics.value(RECEIVE_ERRORS, site.host_port) == 0


def test_the_table_is_private_and_damage_to_it_spares_opensm(lab, site, topology):
    exporter = site.plugin_exporter()
    assert stat.S_IMODE(site.table.stat().st_mode) == 0o640

    # On another fabric: ibsim can lose an SMP to a starting OpenSM and never time it out, which
    # stops the master's sweeps.
    other = Site(lab, topology)
    other.directory = site.directory
    other.start_opensm(perfmgr="FALSE")
    assert "another OpenSM writes here" in other.opensm.log

    os.truncate(site.table, 0)
    site.fabric.add(site.port, SymbolErrorCounter=5)
    site.wait_for_perfmgr(site.port, 1005)
    exporter.wait_for_log("cut short")
    assert exporter.scrape().value(SYMBOL_ERRORS, site.port) == 0
    assert site.opensm.stop(signal.SIGTERM) == 0


def test_the_plugin_refuses_a_directory_that_others_can_write_to(lab, topology):
    site = Site(lab, topology)
    site.directory.chmod(0o777)
    site.start_opensm()
    assert "nobody else may write" in site.opensm.log
    assert not site.table.exists()


def test_both_dump_forms_and_the_plugin_give_the_series_of_direct_polling(site, lab):
    files = {form: lab.new_directory(form) / "dump" for form in ("mach", "human")}

    def dump_one_run_in_both_forms():
        site.console("perfmgr disable")
        site.opensm.wait_until(lambda: site.dump() == site.dump(), "the last replies")
        for form, file in files.items():
            file.write_text(site.dump(form))
        site.console("perfmgr enable")

    plugin = site.plugin_exporter()
    dump_one_run_in_both_forms()
    readers = [site.dump_exporter(site.fabric, file) for file in files.values()]
    for reader in readers:
        reader.wait_for(SYMBOL_ERRORS, 0, site.port)
    site.drive_past_the_clear_threshold(1000)
    dump_one_run_in_both_forms()
    for reader in readers:
        reader.wait_for(SYMBOL_ERRORS, 50_000, site.port, **site.port.peer.as_remote)
    mach, human = (reader.wait_for_sweeps() for reader in readers)
    assert files["human"].read_text().startswith('"')
    assert counter_lines(mach) == counter_lines(human)

    direct = lab.exporter(site.fabric, "--counters.clear=never", "--no-collector.details")
    assert series_of(mach) == series_of(plugin.scrape()) == series_of(direct.wait_for_sweeps())

    ours = mach_rows(readers[0].get("/api/v1/totals?format=mach").text)
    key = (site.port.node.guid, site.port.number)
    theirs = mach_rows(files["mach"].read_text())[key]
    assert list(ours[key]) == list(theirs)
    for column in ("Name", "GUID", "Active", "Last Data Update"):
        assert ours[key][column] == theirs[column]
    assert ours[key]["symbol_err_cnt"] == "50000"


def test_dump_without_a_fabric_survives_cuts_and_resets(site):
    site.dump()
    exporter = site.dump_exporter(None)
    exporter.wait_for(SYMBOL_ERRORS, 0, site.port, remote_guid="")
    site.fabric.add(site.port, SymbolErrorCounter=12_000)
    site.wait_for_perfmgr(site.port, 13_000)
    exporter.wait_for(SYMBOL_ERRORS, 12_000, site.port)

    whole = site.dump()
    for size in (0, whole.index("\t13000\t") + 3, len(whole)):
        site.dump_file.write_text(whole[:size])
        assert exporter.wait_for_sweeps().value(SYMBOL_ERRORS, site.port) == 12_000

    # The new OpenSM's total is higher than the old one's, so only Last Reset tells.
    site.opensm.stop()
    site.fabric.add(site.port, SymbolErrorCounter=500)
    site.start_opensm()
    site.wait_for_perfmgr(site.port, 13_500)
    assert exporter.wait_for_sweeps().value(SYMBOL_ERRORS, site.port) == 12_000
    site.fabric.add(site.port, SymbolErrorCounter=1)
    site.wait_for_perfmgr(site.port, 13_501)
    assert exporter.wait_for(SYMBOL_ERRORS, 12_001, site.port).value(AGE) < 30


def test_zeroing_at_the_console_loses_nothing_through_the_plugin(lab, topology):
    site = Site(lab, topology)
    site.start_opensm(perfmgr_sweep_time_s=3600)

    def swept(symbol_errors):
        site.console("perfmgr sweep")
        return site.perfmgr_row(site.port).get("symbol_err_cnt") == str(symbol_errors)

    site.opensm.wait_until(lambda: swept(1000), "the first reading")
    exporter = site.plugin_exporter()
    site.opensm.wait_until(lambda: exporter.scrape().value(AGE) > 1, "a later second")
    site.console("perfmgr clear_counters")
    site.fabric.add(site.port, SymbolErrorCounter=8)
    site.opensm.wait_until(lambda: swept(8), "the next reading")
    exporter.wait_for(SYMBOL_ERRORS, 8, site.port)


def test_the_timers_script_gets_a_dump_and_leaves_an_operator_alone(lab, topology):
    site = Site(lab, topology)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        command = [DUMP_SCRIPT, str(port)]
        assert "console loopback" in subprocess.run(command, capture_output=True, text=True).stderr
    site.start_opensm(console="loopback", console_port=port)

    def dumped():
        asked = subprocess.run(command).returncode == 0
        return asked and (site.port.node.guid, 3) in mach_rows(site.dump_file.read_text())

    def free_console():
        """OpenSM may not have handled the script's "quit" yet."""
        connection = socket.create_connection(("127.0.0.1", port), timeout=60)
        if connection.recv(100) == b"OpenSM $ ":
            return connection
        with connection:
            connection.sendall(b"n\n")

    site.opensm.wait_until(dumped, "a dump")
    with site.opensm.wait_until(free_console, "the console to be free") as operator:
        assert "someone else" in subprocess.run(command, capture_output=True, text=True).stderr
        operator.sendall(b"perfmgr\n")
        assert b"Performance Manager status" in operator.recv(1000)


@pytest.mark.parametrize("name", ["counters.log", "counters-mach.log"])
def test_dumps_of_a_real_topology_are_read(lab, real_data, name):
    file = lab.new_directory("dump") / name
    file.write_bytes((real_data / f"opensm/mixed-speeds.{name}").read_bytes())
    os.utime(file, (2**32, 2**32))  # Later than any time in it.
    exporter = lab.exporter(None, "--counters.source=opensm-dump", f"--opensm.dump-file={file}")
    rows = mach_rows((real_data / "opensm/mixed-speeds.counters-mach.log").read_text())
    samples = exporter.wait_for_sweeps().samples(SYMBOL_ERRORS)
    found = {(int(sample.labels["guid"], 16), int(sample.labels["port"])) for sample in samples}
    assert found == {key for key in rows if key[1] != 0}
