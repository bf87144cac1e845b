"""Alertmanager with the shipped configuration, and a webhook that it notifies, on loopback."""

import json
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

from .paths import ALERTMANAGER, AMTOOL, REPOSITORY
from .process import Process, run
from .prometheus import Json
from .web import answers_ok, free_port

CONFIG_FILE = REPOSITORY / "config/alertmanager/alertmanager.yaml"


@dataclass(frozen=True)
class Notification:
    time: float  # Of time.monotonic().
    body: Json


class Webhook(HTTPServer):
    def __init__(self) -> None:
        received: list[Notification] = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                received.append(Notification(time.monotonic(), body))
                self.send_response_only(200)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.received = received
        Thread(target=self.serve_forever, daemon=True).start()


class Alertmanager(Process):
    def __init__(self, directory: Path, webhook: Webhook) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.notifications = webhook.received
        config = directory / CONFIG_FILE.name
        receiver = f"127.0.0.1:{webhook.server_port}"
        config.write_text(CONFIG_FILE.read_text().replace("localhost:5001", receiver))
        (directory / "usr").symlink_to(ALERTMANAGER.parents[1])  # See scripts/prepare.
        super().__init__(
            [
                ALERTMANAGER,
                f"--config.file={config}",
                f"--storage.path={directory}/data",
                f"--web.listen-address={self.address}",
                f"--web.external-url={self.url}",
                "--cluster.listen-address=",
            ],
            directory,
        )

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: answers_ok(f"{self.url}/-/ready"), "Alertmanager to start")

    def amtool(self, *arguments: str) -> str:
        command: list[str | Path] = [AMTOOL, f"--alertmanager.url={self.url}", *arguments]
        return run(command, self.log_file.parent).stdout
