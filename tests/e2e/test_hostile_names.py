"""Whatever a node calls itself stays text in every output."""

import csv
import io

import pytest
from test_saved_files import dump_in

from simulation import fat_tree

MACH_NAMES = {
    "=1+1": "'=1+1",
    "+1": "'+1",
    "-1": "'-1",
    "@SUM(A1)": "'@SUM(A1)",
    "a;=1+1": "a;'=1+1",
    "bad \udcff\udcfe byte": "bad \ufffd\ufffd byte",
    "csi \u009b2J": "csi  2J",
    "MF0;leaf-1:MQM8700/U1": "MF0;leaf-1:MQM8700/U1",
}


@pytest.fixture
def topology():
    tree = fat_tree(hosts=len(MACH_NAMES) + 1, radix=8)
    for node, name in zip(tree.adapters, MACH_NAMES):
        node.name = name
    return tree


def test_the_mach_form_is_utf8_and_its_names_stay_text_in_a_spreadsheet(lab, fabric, topology):
    long_named = topology.adapters[-1]
    names = lab.directory / "names"
    names.write_text(f'{long_named.guid:#x} "x{"é" * 40}"\n')
    exporter = lab.exporter(fabric, f"--fabric.node-name-map={names}")
    exporter.wait_for_sweeps()
    text = exporter.get("/api/v1/totals?format=mach").body.decode("utf-8")
    cells = {row[1]: row[0] for row in csv.reader(io.StringIO(text), "excel-tab") if row}
    shown = [cells[hex(node.guid)] for node in topology.adapters]
    assert shown == [*MACH_NAMES.values(), "x" + "é" * 31]


def test_a_name_that_starts_with_a_quote_swallows_no_column(lab):
    file = lab.directory / "dump"  # ibsim cannot give a node such a name.
    file.write_text(dump_in("mach", 0).replace("host1", '"open'))
    exporter = lab.exporter(None, "--counters.source=opensm-dump", f"--opensm.dump-file={file}")
    text = exporter.get("/api/v1/totals?format=mach").text
    rows = [row for row in csv.reader(io.StringIO(text), "excel-tab") if row]
    assert [(row[0], len(row)) for row in rows] == [("Name", 28), ("'\"open", 28)] * 2


def test_the_sl2vl_dump_is_utf8_and_cannot_steer_a_terminal(lab, fabric):
    dump = lab.command(fabric, "sl2vl").stdout
    assert '"bad \ufffd\ufffd byte"' in dump
    assert '"csi  2J"' in dump


def test_an_error_page_that_quotes_the_request_is_utf8(lab):
    response = lab.exporter(None, "--mode=host").get("/metrics?collect[]=%FF")
    assert response.status == 400
    assert "'\ufffd'" in response.body.decode("utf-8")
