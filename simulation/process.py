"""Child processes that log to a file and never outlive us."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from .waiting import TIMEOUT, wait_until

T = TypeVar("T")
Command = Sequence[str | Path]


def tethered(command: Command, environment: Mapping[str, str]) -> list[str | Path]:
    """The kernel kills the command when the thread that started it ends, even by SIGKILL."""
    assignments = [f"{name}={value}" for name, value in environment.items()]
    # The diagnostic tools live in /usr/sbin, which is not on an ordinary user's path.
    path = f"PATH={os.environ['PATH']}:/usr/sbin"
    return ["setpriv", "--pdeathsig", "KILL", "env", path, *assignments, *command]


def run(
    command: Command, directory: Path, environment: Mapping[str, str] = {}, check: bool = True
) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        tethered(command, environment),
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=5 * TIMEOUT,
    )
    if check and result.returncode != 0:
        raise RuntimeError(f"{command} ended with status {result.returncode}:\n{result.stderr}")
    return result


class Process:
    """A server. Its standard input is a pipe, and it works in a directory of its own."""

    def __init__(
        self,
        command: Command,
        directory: Path,
        environment: Mapping[str, str] = {},
        pipe_output: bool = False,
    ) -> None:
        self.name = Path(command[0]).name
        self.log_file = directory / "output.log"
        with self.log_file.open("wb") as log:
            self.popen = subprocess.Popen(
                tethered(command, environment),
                bufsize=0,
                cwd=directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if pipe_output else log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches only us, and we stop things in order.
            )

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def send_line(self, line: str) -> None:
        assert self.popen.stdin
        self.popen.stdin.write(f"{line}\n".encode())

    def wait_until(self, probe: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
        """Like waiting.wait_until, but gives up at once if the process ends."""

        def probe_while_running() -> T | None:
            if not self.running:
                raise RuntimeError(
                    f"{self.name} ended with status {self.popen.returncode} before {what}:\n"
                    + self.log[-4000:]
                )
            return probe()

        return wait_until(probe_while_running, what, timeout)

    def wait_for_log(self, text: str, times: int = 1, timeout: float = TIMEOUT) -> None:
        self.wait_until(lambda: self.log.count(text) >= times, f"{text!r} in the log", timeout)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.popen.send_signal(signal.SIGCONT)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        """Returns the exit status, which is minus the signal's number if that ended it."""
        self.popen.send_signal(how)
        try:
            return self.popen.wait(TIMEOUT)
        finally:
            self.popen.kill()
            for pipe in filter(None, (self.popen.stdin, self.popen.stdout)):
                pipe.close()
