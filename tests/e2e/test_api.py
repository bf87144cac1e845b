"""/api/v1/ and the status page's files, from the running daemon."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from simulation.nvidia_devices import PRELOAD, NvidiaDevices


@pytest.mark.sanitized
def test_answers_agree_with_the_series_while_sweeps_go_on(exporter, fabric, topology):
    port = topology["leaf0001"][3]
    exporter.wait_for_sweeps()
    fabric.add(port, SymbolErrorCounter=12)
    names = ["status", "overview", "nodes", "events", "host", "totals", "link?node=leaf0001&port=3"]

    def ask(name):
        return json.loads(exporter.get(f"/api/v1/{name}").text)

    with ThreadPoolExecutor(len(names)) as pool:
        exporter.wait_until(lambda: list(pool.map(ask, names))[3]["events"], "an event")
    metrics = exporter.wait_for("infiniband_port_symbol_errors_total", 12, port)

    assert ask("status")["fabric"]["ports"] == len(topology.linked_ports)
    assert ask("overview")["counts"]["links"] == len(metrics.samples("infiniband_link_info"))
    assert ask("events")["events"][0]["far_end"]["name"] == port.peer.node.name
    totals = ask("totals?node=leaf0001&port=3")["nodes"][0]["ports"][0]["totals"]
    assert totals["symbol_errors"] == 12
    for name in totals:
        assert metrics.samples(f"infiniband_port_{name.partition('/')[0]}_total", port)


def test_search_finds_what_ibnetdiscover_prints_and_a_cables_serial_number(lab, fabric, topology):
    port = topology["leaf0001"][2]
    devices = NvidiaDevices(fabric)
    devices.plug(port, "active_optical", "MT2231FT04711")
    flags = ["--collector.cables", "--cables.interval=1s"]
    exporter = lab.exporter(fabric, *flags, preload=[PRELOAD], environment=devices.steering)

    def search(text):
        nodes = json.loads(exporter.get(f"/api/v1/nodes?{urlencode({'search': text})}").text)
        return {(n["name"], p["end"]["port"]) for n in nodes["nodes"] for p in n["ports"]}

    block = fabric.tool("ibnetdiscover").partition('# "gpu0000 mlx5_3"\n')[2]
    port_guid, far_end, lid = re.match(r"\[1\]\((\w+)\)\s+(\S+)\s+# (lid \d+)", block).groups()
    assert search(port_guid) == search(lid) == {("gpu0000 mlx5_3", 1)}
    assert search(far_end) == search("leaf0001 port 2") == {("leaf0001", 2)}
    assert search("gpu[0000-0003]") == {(node.name, 1) for node in topology.adapters}
    both_ends = {("leaf0001", 2), ("gpu0000 mlx5_3", 1)}
    exporter.wait_until(lambda: search("mt2231ft04711") == both_ends, "the cable to be read")


def test_the_page_may_load_nothing_from_elsewhere(exporter):
    policy = exporter.get("/").headers["Content-Security-Policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}


def test_last_reset_is_when_the_totals_began_and_survives_a_restart(exporter):
    def last_reset():
        header, row = exporter.get("/api/v1/totals?format=mach").text.splitlines()[1:3]
        return dict(zip(header.split("\t"), row.split("\t")))["Last Reset"]

    began = last_reset()
    assert abs(time.mktime(time.strptime(began)) - time.time()) < 300
    time.sleep(1.1)  # The layout has whole seconds.
    exporter.stop()
    exporter.start()
    exporter.wait_until_ready()
    assert last_reset() == began
