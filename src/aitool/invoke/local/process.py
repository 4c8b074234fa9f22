"""A child process whose output is logged, and which always ends when aitool ends."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

HOSTS = Path(__file__).parent / "hosts"
"""The scripts that run in child processes."""

PRELOAD_HOOK = (
    "import os, sys; folder = os.environ.get('AITOOL_PRELOAD'); "
    "folder and (folder in sys.path or sys.path.append(folder), __import__('aitool_preload'))\n"
)
"""A .pth file that loads the preload, even if a start script replaces or ignores PYTHONPATH."""

Log = Callable[[str], None]

_MAX_LINE_BYTES = 64 * 1024
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Process:
    """`command[0]` is a full path. `stop` ends the command and everything that it started."""

    def __init__(
        self, command: list[str], folder: Path, environment: Mapping[str, str], log: Log
    ) -> None:
        options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        options |= {"cwd": folder, "env": environment}
        if sys.platform == "win32":
            from aitool.invoke.local.windows import start_in_job

            self._child, self._end_job = start_in_job(command, options)
        else:
            self._keeper_socket, far_end = socket.socketpair()
            with far_end:
                self._child = subprocess.Popen(
                    [sys.executable, "-I", "-S", str(HOSTS / "keeper.py"), *command],
                    stdin=far_end.fileno(),
                    start_new_session=True,
                    **options,
                )
        self._code: int | None = None
        self._stopping = threading.Lock()
        self._last_lines: deque[str] = deque(maxlen=40)
        self._reader = threading.Thread(target=self._read, args=(log,), daemon=True)
        try:
            self._reader.start()
        except RuntimeError as error:
            self._end()
            raise OSError("cannot start a new thread") from error

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    @property
    def last_output(self) -> str:
        return "\n".join(self._last_lines.copy())

    def wait(self, seconds: float) -> bool:
        """Wait up to `seconds`, and return whether the process has exited."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        return not self.is_running

    def stop(self) -> int:
        """Stop the process and return its exit code, which is negative after a signal."""
        with self._stopping:
            if self._code is None:
                self._code = self._end()
                self._reader.join(2)
            return self._code

    def listening_ports(self) -> set[int]:
        import psutil

        ports = set()
        with suppress(psutil.Error):
            root = psutil.Process(self._child.pid)
            for process in (root, *root.children(recursive=True)):
                sockets = process.net_connections("tcp")
                ports |= {s.laddr[1] for s in sockets if s.status == psutil.CONN_LISTEN and s.laddr}
        return ports

    def _end(self) -> int:
        if sys.platform == "win32":
            self._end_job()
            return self._child.wait()
        reported = b""
        with self._keeper_socket, suppress(OSError):
            self._keeper_socket.settimeout(5)
            with suppress(OSError):
                self._keeper_socket.shutdown(socket.SHUT_WR)
            while part := self._keeper_socket.recv(16):
                reported += part
        numbers = [int(word) for word in reported.split()]
        if len(numbers) == 1:  # The keeper itself was killed, and could not clean up.
            with suppress(OSError):
                os.killpg(numbers[0], signal.SIGKILL)
        code = self._child.wait()
        return numbers[1] if len(numbers) == 2 else code

    def _read(self, log: Log) -> None:
        assert self._child.stdout
        with self._child.stdout as output:
            while raw := output.readline(_MAX_LINE_BYTES):
                line = _COLOUR.sub("", raw.decode("utf-8", "replace").rstrip("\r\n"))
                self._last_lines.append(line)
                # A log that fails must not leave the function blocked on a full pipe.
                with suppress(Exception):
                    log(line)


def with_preload(variables: dict[str, str], script: str) -> dict[str, str]:
    """Add the variables that make Node.js load `script` first, and Python aitool_preload.py."""
    preload = HOSTS / "preload"
    require = f"--require {json.dumps(str(preload / script), ensure_ascii=False)}"
    return variables | {
        "PYTHONPATH": os.pathsep.join(filter(None, [variables["PYTHONPATH"], str(preload)])),
        "AITOOL_PRELOAD": str(preload),
        "NODE_OPTIONS": f"{variables.get('NODE_OPTIONS', '')} {require}",
    }


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
