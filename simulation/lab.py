"""Starts the parts of a simulation, and stops them all on the way out."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from .alertmanager import Alertmanager, Webhook
from .exporter import Exporter, Placement, run_command
from .fabric import Fabric
from .opensm import OpenSm, Options
from .process import Process
from .prometheus import Json, Prometheus, scrape_job
from .topology import Node, Topology

P = TypeVar("P", bound=Process)


class Lab(ExitStack):
    """Each method returns once what it started is ready. Call them from the main thread."""

    def __init__(self) -> None:
        super().__init__()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ibfabric-")))
        self.processes: list[Process] = []

    def __enter__(self) -> "Lab":
        return self

    def new_directory(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.directory))

    def adopt(self, process: P) -> P:
        self.processes.append(process)
        self.callback(process.stop)
        return process

    def fabric(self, topology: Topology | Path, opensm: Options | None = {}) -> Fabric:
        """ibsim under an OpenSM with these options. With None, call opensm() yourself."""
        fabric = self.adopt(Fabric(topology, self.new_directory("ibsim")))
        fabric.wait_until_ready()
        if opensm is not None:
            self.opensm(fabric, opensm)
        return fabric

    def opensm(
        self,
        fabric: Fabric,
        options: Options = {},
        host: Node | None = None,
        environment: Mapping[str, str] = {},
    ) -> OpenSm:
        fabric.forget_dead_clients()
        directory = self.new_directory("opensm")
        opensm = self.adopt(OpenSm(fabric, directory, options, host, environment))
        opensm.wait_until_ready()
        return opensm

    def exporter(
        self,
        fabric: Fabric | None,
        *flags: str,
        host: Node | None = None,
        preload: Sequence[Path] = (),
        environment: Mapping[str, str] = {},
        wait: bool = True,
    ) -> Exporter:
        """The daemon, once it has published a sweep. Write flags as --name=value."""
        placement = Placement(fabric, host, preload)
        directory = self.new_directory("exporter")
        exporter = self.adopt(Exporter(placement, directory, flags, environment))
        if wait:
            exporter.wait_until_ready()
        return exporter

    def command(
        self, fabric: Fabric | None, *arguments: str, host: Node | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs `ibfabric_exporter once`, or another command, to its end."""
        return run_command(Placement(fabric, host), self.directory, arguments, check)

    def alertmanager(self) -> Alertmanager:
        webhook = self.enter_context(Webhook())
        self.callback(webhook.shutdown)
        alertmanager = self.adopt(Alertmanager(self.new_directory("alertmanager"), webhook))
        alertmanager.wait_until_ready()
        return alertmanager

    def prometheus(
        self,
        *targets: Exporter | Json,
        rule_files: Sequence[Path] = (),
        interval: str = "1s",
        alertmanagers: Sequence[str] = (),
    ) -> Prometheus:
        """Scrapes the exporters as one job, and any other jobs as given."""
        jobs = [target for target in targets if isinstance(target, dict)]
        if addresses := [target.address for target in targets if isinstance(target, Exporter)]:
            jobs.append(scrape_job(addresses))
        directory = self.new_directory("prometheus")
        prometheus = self.adopt(Prometheus(directory, jobs, rule_files, interval, alertmanagers))
        prometheus.wait_until_ready()
        return prometheus
