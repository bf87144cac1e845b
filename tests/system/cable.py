"""Gives the virtual machine an adapter, and carries its MADs to a simulated fabric and back."""

import os
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass

from machine import CABLE_PORT

from simulation import Process

DEVICE = "/sys/class/infiniband/virtual0"
_PARAMETERS = "/sys/module/virtual_hca/parameters"
_HEADER_BYTES, _FRAME_BYTES = 8, 264  # Of struct virtual_hca_frame.


@dataclass
class Frame:
    header: bytes
    mad: bytes

    @property
    def lid(self):
        """Of the far end, for requests and replies alike."""
        return int.from_bytes(self.header[4:6], "little")

    @property
    def mad_class(self):
        return self.mad[1]

    @property
    def attribute(self):
        return int.from_bytes(self.mad[16:18], "big")


def _frames(stream):
    while len(frame := stream.read(_FRAME_BYTES)) == _FRAME_BYTES:
        yield Frame(frame[:_HEADER_BYTES], frame[_HEADER_BYTES:])


class Cable(Process):
    """The machine takes the place of the adapter `host`.

    To play a device that ibsim lacks, or a slow one, replace on_request or on_reply. They pass
    each frame on, by to_fabric and to_machine.
    """

    def __init__(self, machine, fabric, host, program, directory):
        super().__init__([program], directory, fabric.environment(host), pipe_output=True)
        self.on_request = self.to_fabric
        self.on_reply = self.to_machine
        self._machine = machine
        self._link = None
        self._sending = threading.Lock()
        lid = fabric.lid(host[1])
        self._identity = {"node_guid": host.guid, "port_guid": host.guid + 1, "lid": lid}
        threading.Thread(target=self._carry_replies, daemon=True).start()

    def plug(self, vpd="PN=adapter"):
        parameters = {**self._identity, "vpd": vpd}
        self._machine.run(
            f"cd {_PARAMETERS}\n"
            + "\n".join(f"echo {value} >{name}" for name, value in parameters.items())
        )
        self._link = self._machine.connect(CABLE_PORT)
        self._link.settimeout(None)
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._carry_requests, args=[self._link], daemon=True).start()
        self._machine.wait_for_success(f"grep Y {_PARAMETERS}/registered && udevadm settle")

    def unplug(self):
        with self._sending:
            link, self._link = self._link, None
        if link:
            link.shutdown(socket.SHUT_RDWR)
            link.close()
            self._machine.wait_for_success("! systemctl list-units 'cable@*' | grep cable@")

    def to_fabric(self, frame):
        self.popen.stdin.write(frame.header + frame.mad)

    def to_machine(self, frame):
        with self._sending:
            if self._link:
                self._link.sendall(frame.header + frame.mad)

    def _carry_requests(self, link):
        with suppress(ConnectionError), link.makefile("rb") as stream:
            for frame in _frames(stream):
                self.on_request(frame)

    def _carry_replies(self):
        with open(os.dup(self.popen.stdout.fileno()), "rb") as stream:
            for frame in _frames(stream):
                self.on_reply(frame)
