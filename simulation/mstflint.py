"""NVIDIA's own mstreg and mstlink, run on simulated devices. `scripts/prepare test` gets them."""

import json
import re
import sysconfig
from pathlib import Path

from .nvidia_devices import NvidiaDevices
from .paths import MSTFLINT
from .topology import Node, Port

_LIBRARIES = MSTFLINT / "usr/lib" / sysconfig.get_config_var("MULTIARCH")


class Mstflint:
    """`requests` gathers every class 0x0A request that the tools have sent."""

    def __init__(self, devices: NvidiaDevices) -> None:
        if not MSTFLINT.exists():
            raise FileNotFoundError(f"{MSTFLINT} is missing: run scripts/prepare test")
        self._devices = devices
        self.requests: list[bytes] = []
        # The tools want their layout files in /usr/share, and mstlink has no option for that.
        # So copies of them name a relative path of the same length.
        self._directory = devices.fabric.directory
        (self._directory / "usr_share").symlink_to(MSTFLINT / "usr/share")
        for name in ("mstreg", "mstlink"):
            program = (MSTFLINT / "usr/bin" / name).read_bytes()
            (self._directory / name).write_bytes(program.replace(b"/usr/share", b"usr_share/"))

    def register(self, node: Node, name: str, op: str = "", **indexes: int) -> dict[str, int]:
        """A register's fields by name. mstreg shows the same bytes as every page or group."""
        options = ["--reg_name", name, "--get", *(["--op", op] if op else [])]
        if indexes:
            options += ["--indexes", ",".join(f"{key}={n}" for key, n in indexes.items())]
        fields = re.findall(r"^(\S+)\s*\| (0x\w+)", self._run("mstreg", node[1], *options), re.M)
        return {field: int(value, 16) for field, value in fields}

    def link(self, port: Port, label: str) -> dict[str, object]:
        """What mstlink tells of the port with that label, such as 12/2, from all its sections."""
        output = json.loads(self._run("mstlink", port, "-p", label, "-m", "-c", "--json"))
        sections = output["result"]["output"].values()
        return {name: value for section in sections for name, value in section.items()}

    def _run(self, name: str, port: Port, *options: str) -> str:
        loader: Path = next(_LIBRARIES.glob("ld-linux*"))
        target = f"lid-{self._devices.fabric.lid(port)}"
        output, requests = self._devices.trace(
            loader, "--library-path", _LIBRARIES, self._directory / name, "-d", target, *options
        )
        self.requests += requests
        return output
