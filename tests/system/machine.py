"""Debian's kernel and systemd under QEMU. Only a few loopback ports of the host lead into it."""

import shutil
import socket
from pathlib import Path

from simulation import REPOSITORY, Metrics, Process, fetch, free_port
from simulation.paths import DEPS
from simulation.process import run
from simulation.web import answers_ok

HERE = Path(__file__).parent
PARTS = DEPS / "machine"
PACKAGES = REPOSITORY / "build/packages"
PATIENCE = 180  # The processor is emulated.

SHELL_PORT, CABLE_PORT, EXPORTER_PORT = 2000, 2001, 10683
KERNEL_OPTIONS = [
    "console=ttyS0 quiet systemd.journald.forward_to_console systemd.show_status=0",
    "panic=-1 no_timer_check net.ifnames=0",
    "norandmaps mitigations=off cryptomgr.notests",  # These make emulation faster.
]
END_OF_OUTPUT = "#status "


def build_module(directory):
    shutil.copytree(HERE / "virtual_hca", directory, dirs_exist_ok=True)
    (common,) = PARTS.glob("usr/src/linux-headers-*-common")
    (headers,) = PARTS.glob("usr/src/linux-headers-*-amd64")
    settings = [f"O={headers}", f"M={directory}", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    run(["make", "-C", common, *settings, "modules"], directory)
    return directory / "virtual_hca.ko"


def pack_initrd(directory, payload):
    tree = shutil.copytree(PARTS / "initrd", directory / "tree")
    shutil.copytree(HERE / "guest", tree, dirs_exist_ok=True)
    (tree / "payload").mkdir()
    for file in payload:
        shutil.copy(file, tree / "payload")
    run(["sh", "-c", "find . | cpio -o -H newc >../initrd"], tree)
    return directory / "initrd"


class Machine(Process):
    """It has the packages in /payload, and forgets every change to its disk. Its log is the
    console, where the journal goes too."""

    def __init__(self, directory, module):
        self.ports = {port: free_port() for port in (SHELL_PORT, CABLE_PORT, EXPORTER_PORT)}
        self.url = f"http://127.0.0.1:{self.ports[EXPORTER_PORT]}"
        forwards = [f"hostfwd=tcp:127.0.0.1:{host}-:{guest}" for guest, host in self.ports.items()]
        options = {
            "-accel": "tcg",
            "-m": "1024",
            "-display": "none",
            "-serial": "stdio",
            "-nic": ",".join(["user,model=virtio-net-pci,restrict=on", *forwards]),
            "-kernel": PARTS / "vmlinuz",
            "-initrd": pack_initrd(directory, [module, *PACKAGES.iterdir()]),
            "-append": " ".join(KERNEL_OPTIONS),
            "-drive": f"file={PARTS}/disk.img,format=raw,if=virtio,snapshot=on",
        }
        words = [word for option in options.items() for word in option]
        super().__init__(["qemu-system-x86_64", "-nodefaults", "-no-reboot", *words], directory)

    def wait_until_ready(self):
        self.wait_for_log("Reached target tests.target", timeout=PATIENCE)
        with self.connect(SHELL_PORT) as shell:
            self._shell = shell.makefile("rw")
        self.run("modprobe ib_core && insmod /payload/virtual_hca.ko")

    def connect(self, port):
        return socket.create_connection(("127.0.0.1", self.ports[port]), PATIENCE)

    def attempt(self, script):
        """Runs it as root, up to the first command that fails. Returns its status and output."""
        self._shell.write(f"(set -e\n{script}\n) </dev/null; printf '\\n{END_OF_OUTPUT}%d\\n' $?\n")
        self._shell.flush()
        output = ""
        for line in self._shell:
            if line.startswith(END_OF_OUTPUT):
                return int(line.removeprefix(END_OF_OUTPUT)), output.strip()
            output += line
        raise ConnectionError(f"the machine's shell ended:\n{output}")

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}\nended with status {status}:\n{output}"
        return output

    def wait_for_success(self, script):
        self.wait_until(lambda: self.attempt(script)[0] == 0, script, PATIENCE)

    def scrape(self):
        self.wait_until(lambda: answers_ok(f"{self.url}/-/ready"), "a first sweep", PATIENCE)
        return Metrics(fetch(f"{self.url}/metrics").text)

    def wait_for(self, name, value, of=None, **labels):
        """Returns the first scrape in which the series has that value."""

        def probe():
            metrics = self.scrape()
            return metrics.value(name, of, **labels) == value and metrics

        return self.wait_until(probe, f"{name} {of or ''} {labels} to be {value}", PATIENCE)

    def wait_for_sweeps(self, count):
        def sweeps():
            return self.scrape().value("ibfabric_exporter_sweeps_total")

        target = sweeps() + count
        self.wait_until(lambda: sweeps() >= target, f"{count} more sweeps", PATIENCE)
        return self.scrape()
