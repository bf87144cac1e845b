"""Pause, resume, sweep now and reload, and the event log."""

import signal
import time

import pytest

from simulation import fetch

ERRORS = "infiniband_port_symbol_errors_total"
SWEEPS = "ibfabric_exporter_sweeps_total"
RELOADED = "ibfabric_exporter_config_last_reload_successful"
LIFECYCLE = "--web.enable-lifecycle"


def post(exporter, action, headers={}):
    return fetch(f"{exporter.url}/-/{action}", headers, "POST")


def test_requests_need_the_flag_a_post_and_no_browser(lab):
    closed = lab.exporter(None, "--mode=host")
    opened = lab.exporter(None, "--mode=host", LIFECYCLE)
    for action in ("pause", "resume", "sweep", "reload"):
        assert post(closed, action).status == 403
        assert opened.get(f"/-/{action}").status == 405
        assert post(opened, action, {"Origin": "http://example.test"}).status == 403
    assert opened.scrape().value("ibfabric_exporter_paused") == 0
    assert post(opened, "pause").status == 200


@pytest.mark.sanitized
def test_a_pause_sends_nothing_and_loses_nothing(lab, fabric, topology):
    port = topology["leaf0001"][1]
    host = topology.adapters[1]  # OpenSM and the diagnostic tools are on the first.
    exporter = lab.exporter(fabric, LIFECYCLE, "--sweep.interval=50ms", host=host)
    assert post(exporter, "pause").status == 200
    assert post(exporter, "sweep").status == 409
    fabric.add(port, SymbolErrorCounter=5)

    # ibsim counts every MAD at the port that it enters by.
    def packets_from_the_exporter():
        return fabric.read(host[1].peer, extended=True)["PortRcvPkts"]

    before = packets_from_the_exporter()
    time.sleep(0.5)
    assert packets_from_the_exporter() == before
    metrics = exporter.scrape()
    assert (metrics.value("ibfabric_exporter_paused"), metrics.value(ERRORS, port)) == (1, 0)

    assert post(exporter, "resume").status == 200
    exporter.wait_for(ERRORS, 5, port)
    assert packets_from_the_exporter() > before


def test_a_sweep_can_be_asked_for_and_its_errors_are_logged(lab, fabric, topology):
    port = topology["leaf0001"][1]
    exporter = lab.exporter(fabric, LIFECYCLE, "--sweep.interval=4m")
    fabric.add(port, SymbolErrorCounter=5)
    assert post(exporter, "sweep").status == 200
    assert exporter.wait_for(ERRORS, 5, port).value(SWEEPS) == 2
    exporter.wait_for_log(
        "event=errors counter=symbol_errors increase=5 node_name=leaf0001 "
        f"guid={port.labels['guid']} port=1 remote_node_name="
    )


@pytest.mark.sanitized
def test_a_reload_changes_names_collectors_and_intervals_and_keeps_totals(lab, fabric, topology):
    port = topology["leaf0001"][1]
    settings = lab.directory / "settings.yaml"
    settings.write_text("discovery: {interval: 1h}\n")
    exporter = lab.exporter(fabric, f"--config.file={settings}")
    fabric.add(port, SymbolErrorCounter=5)
    exporter.wait_for(ERRORS, 5, port)

    (lab.directory / "names").write_text(f'{port.labels["guid"]} "rack 7"\n')
    settings.write_text(
        "discovery: {interval: 200ms}\nfabric: {node_name_map: names}\n"
        "collector: {extended_counters: false, sysfs: false}\n"
    )
    exporter.popen.send_signal(signal.SIGHUP)
    exporter.wait_for("infiniband_port_info", 1, port, node_name="rack 7")
    exporter.wait_for("infiniband_port_transmit_bytes_total", None, port)
    exporter.wait_for("infiniband_host_devices", None)
    exporter.wait_until(
        lambda: exporter.scrape().value("ibfabric_exporter_discoveries_total") >= 3, "more walks"
    )
    assert exporter.scrape().value(ERRORS, port) == 5


@pytest.mark.parametrize(
    "mistake, reason",
    [
        ("sysfs: {interval: soon}", "settings.yaml:2: sysfs.interval cannot be 'soon'"),
        ("fabric: {node_name_map: absent}", "absent: cannot be read"),
        ("fabric: {port: 2}", "fabric.port cannot change while the exporter runs"),
    ],
)
def test_a_bad_reload_keeps_all_old_settings_and_says_why(lab, fabric, topology, mistake, reason):
    settings = lab.directory / "settings.yaml"
    settings.touch()
    exporter = lab.exporter(fabric, LIFECYCLE, f"--config.file={settings}", "--sweep.interval=50ms")

    settings.write_text(f"collector: {{port_counters: false}}\n{mistake}\n")
    response = post(exporter, "reload")
    assert response.status == 500
    assert reason in response.text
    exporter.wait_for_log(reason)
    metrics = exporter.wait_for_sweeps()
    assert (metrics.value(RELOADED), metrics.value(ERRORS, topology["leaf0001"][1])) == (0, 0)

    settings.write_text("")
    assert post(exporter, "reload").status == 200
    assert exporter.scrape().value(RELOADED) == 1
