"""Name maps, topologies, dumps and settings, as people write and save them."""

import re
import signal
import time

import pytest

from simulation import REPOSITORY, fat_tree
from simulation.metrics import Metrics

INFO = "infiniband_port_info"
SEEDS = REPOSITORY / "tests/fuzz/seeds"

# rdma-core takes all of these. Each is for another node.
ODD_ENTRIES = [
    '{:#x} "no closing quote',
    '{:#x} no opening quote"',
    '{:#x} "rack #1"',
    '{:#x} ""doubled""',
    '{:#x} "first" "second"',
    '{:#x} before"inside"after',
    '{:#x} "back\\"slash"',
    "{:#x} 'single quotes'",
    "{:#x} bare words # comment",
    "{:#x} # only a comment",
    "{:#x}#glued",
    '{:#x} "#hash first"',
    '{:#x} ""',
    "{:#x}",
    '{0:#x} ""\n{0:#x} "second try"\n{0:#x} "third"',
    ' \t{:#X}\t\t"  padded  "',
    '{:d} "decimal"',
    '0{:o} "octal"',
    '+{:#x} "signed"',
    '{:#024x} "many zeros"',
    '{:#x} "nœud"',
    "{:#x} cut\0here",
]


def names_in(metrics):
    return {s.labels["guid"]: s.labels["node_name"] for s in metrics.samples(INFO)}


def skipped_lines(log, file):
    return [int(number) for number in re.findall(rf"{re.escape(str(file))}:(\d+): ", log)]


def under_script(command, output):
    """What `script` records of a session in bash."""
    prompt = "\x1b[?2004h\x1b]0;root@mgmt1: ~\a\x1b[01;32mroot@mgmt1\x1b[00m:~# "
    enter = "\n\x1b[?2004l\r"
    session = f"{prompt}{command}{enter}{output}{prompt}exti\b\b\x1b[Kit{enter}exit\n"
    return (
        'Script started on 2026-03-02 10:00:00+00:00 [TERM="xterm" TTY="/dev/pts/0"]\n'
        + session.replace("\n", "\r\n")
        + '\nScript done on 2026-03-02 10:00:09+00:00 [COMMAND_EXIT_CODE="0"]\n'
    ).encode()


def test_a_name_map_gives_the_names_that_ibnetdiscover_gives(lab):
    topology = fat_tree(hosts=len(ODD_ENTRIES), radix=8)
    fabric = lab.fabric(topology)
    file = lab.directory / "names"
    text = "".join(e.format(n.guid) + "\n" for e, n in zip(ODD_ENTRIES, topology.adapters))
    file.write_text(text)
    listing = fabric.tool("ibnetdiscover", "--node-name-map", file)
    found = re.findall(r'^\[.*".-(\w+)"\[.*?# [^"]*"(.*)" lid', listing, re.MULTILINE)
    theirs = {f"0x{guid}": name.strip() for guid, name in found}
    assert sum(theirs[n.labels["guid"]] != n.name for n in topology.nodes) == len(ODD_ENTRIES) - 2

    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.removesuffix("\n")):
        file.write_bytes(saved.encode())
        once = lab.command(fabric, "once", f"--fabric.node-name-map={file}")
        assert names_in(Metrics(once.stdout)) == theirs
        assert skipped_lines(once.stderr, file) == [13, 14, 15, 17]


def test_bad_lines_of_a_name_map_are_logged_and_stop_nothing(lab, fabric, topology):
    port = topology["leaf0001"][1]
    file = lab.directory / "names"
    flags = [f"--fabric.node-name-map={file}", "--log.format=json"]
    file.write_text(f'not an entry\n{port.node.guid:x} "no 0x"\n{port.node.guid:#x} "one"\n')
    for command in ("check-config", "once", "sl2vl"):
        assert skipped_lines(lab.command(fabric, command, *flags).stderr, file) == [1, 2]
    exporter = lab.exporter(fabric, *flags)
    exporter.wait_for(INFO, 1, port, node_name="one")

    file.write_text(f'{port.node.guid:#x} "two\n\nnonsense\n')
    exporter.popen.send_signal(signal.SIGHUP)
    exporter.wait_for(INFO, 1, port, node_name="two")
    exporter.wait_for_log("reloaded the settings")
    assert skipped_lines(exporter.log, file) == [1, 2, 3]
    assert all(line.startswith("{") for line in exporter.log.splitlines() if str(file) in line)


def test_a_topology_saved_under_script_expects_every_link(lab, fabric, topology):
    file = lab.directory / "typescript"
    clean = lab.directory / "clean"
    clean.write_text(fabric.tool("ibnetdiscover"))
    output = fabric.tool("ibswitches") + "ibwarn: [7] mad_rpc: failed\n" + clean.read_text()
    file.write_bytes(under_script("ibswitches; ibnetdiscover", output))
    fabric.unlink(topology["leaf0001"][1])

    def link_series(file):
        text = lab.command(fabric, "once", f"--fabric.expected-topology={file}").stdout
        return re.findall(r"^infiniband_\w*(?:link_|expected|cabl)\w*\{.*", text, re.MULTILINE)

    series = link_series(clean)
    assert any("missing" in line and line.endswith(" 1") for line in series)
    assert link_series(file) == series


def test_settings_saved_under_script_are_read_to_their_last_line(lab):
    file = lab.directory / "typescript"
    file.write_bytes(under_script("cat exporter.yaml", "mode: host\nlog:\n  format: json\n"))
    exporter = lab.exporter(None, f"--config.file={file}")
    exporter.wait_for_log('"mode":"host"')


def once_on_dump(lab, text):
    file = lab.directory / "dump"
    file.write_bytes(text.encode())
    flags = ["--counters.source=opensm-dump", f"--opensm.dump-file={file}"]
    result = lab.command(None, "once", *flags, check=False)
    return result, re.findall(r"^infiniband_.*", result.stdout, re.MULTILINE)


def dump_in(form, last_number):
    """Two ports. `last_number` is the second one's last counter."""
    seed = (SEEDS / "perfmgr_dump" / form).read_text()
    record = re.match(r"(?s).*?multicast_rcv_pkts(\n.*?\n| .*?\n)", seed)[0]
    record = re.sub(r"Tue Nov .{16}", time.ctime(), record)
    second = re.sub(r"0x\w+", "0x77", record, count=1)
    return record + re.sub(r"\d+(?=( \(.*\))?\n\Z)", str(last_number), second)


SAVED_FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no last newline": lambda text: text.removesuffix("\n"),
    "stripped": str.strip,
    "blank lines": lambda text: f"\n\n{text}\n\n",
}


@pytest.mark.parametrize("saved", SAVED_FORMS)
@pytest.mark.parametrize("form, last_number", [("mach", 0), ("human", 123)])
def test_a_dump_reads_alike_however_it_was_saved(lab, form, last_number, saved):
    text = dump_in(form, last_number)
    _, expected = once_on_dump(lab, text)
    assert len([line for line in expected if "symbol_errors_total" in line]) == 2
    result, series = once_on_dump(lab, SAVED_FORMS[saved](text))
    assert series == expected, result.stderr


@pytest.mark.parametrize("form, lost", [("mach", 1), ("mach", 2), ("mach", 30), ("human", 30)])
def test_once_refuses_a_dump_that_may_be_cut_short(lab, form, lost):
    result, series = once_on_dump(lab, dump_in(form, 123)[:-lost])
    assert (result.returncode, series) == (1, [])
    assert re.search(r"line \d+: .* is cut short", result.stderr)
