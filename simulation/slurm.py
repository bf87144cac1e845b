"""Debian's slurmctld on loopback, with nodes that run no slurmd."""

import getpass
import os
import socket
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from .paths import SLURM
from .process import Process, run
from .web import free_port

_LIBRARIES = SLURM / "usr/lib" / sysconfig.get_config_var("MULTIARCH")


class Slurm(Process):
    def __init__(self, nodes: Sequence[str], directory: Path) -> None:
        self.directory = directory
        self.port = free_port()
        # Held and never listened on, so that the calls to slurmd reach nobody.
        self._slurmd = socket.socket()
        self._slurmd.bind(("127.0.0.1", 0))
        settings = {
            "ClusterName": "lab",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "SlurmctldPort": self.port,
            "SlurmdPort": self._slurmd.getsockname()[1],
            "SlurmdTimeout": 0,
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "SlurmUser": getpass.getuser(),
            "AuthType": "auth/none",
            "CredType": "cred/none",
            "MailProg": "/bin/true",
            "PluginDir": _LIBRARIES / "slurm-wlm",
            "StateSaveLocation": directory,
            "SlurmctldPidFile": directory / "pid",
            "PartitionName": "all Nodes=ALL",
        }
        lines = [f"NodeName={node} NodeAddr=127.0.0.1" for node in nodes]
        lines += [f"{name}={value}" for name, value in settings.items()]
        (directory / "slurm.conf").write_text("\n".join(lines) + "\n")
        self.environment = {
            "SLURM_CONF": str(directory / "slurm.conf"),
            "LD_LIBRARY_PATH": str(_LIBRARIES / "slurm-wlm"),
            "PATH": f"{SLURM}/usr/bin:{os.environ['PATH']}",
        }
        # slurmctld listens at the address of its host's name, and trusts every client.
        as_localhost = {
            "LD_PRELOAD": str(_LIBRARIES / "libnss_wrapper.so"),
            "NSS_WRAPPER_HOSTNAME": "localhost",
        }
        if run(["hostname"], directory, as_localhost).stdout != "localhost\n":
            raise RuntimeError("libnss_wrapper.so has no effect: run scripts/prepare test")
        server = directory / "slurmctld"  # Its plugins check that it has this name.
        server.symlink_to(SLURM / "usr/sbin/slurmctld-wlm")
        super().__init__([server, "-D", "-c"], directory, self.environment | as_localhost)

    def wait_until_ready(self) -> None:
        self.wait_for_log("Running as primary controller")
        # With no slurmd, the nodes start in a state that Slurm cannot resume them to.
        self.tool("scontrol", "update", "NodeName=ALL", "State=DOWN", "Reason=new")
        self.tool("scontrol", "update", "NodeName=ALL", "State=RESUME")

    def tool(self, *command: str) -> str:
        return run(command, self.directory, self.environment).stdout

    def reasons(self) -> dict[str, str]:
        """By each node that is out of service."""
        lines = self.tool("sinfo", "--noheader", "--Node", "--list-reasons", "--format=%N|%E")
        return dict(line.split("|", 1) for line in lines.splitlines())
