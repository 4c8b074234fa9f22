"""Runs the user's `s`, so that no secret reaches the terminal or stays in its log files."""

import os
import queue
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from aitool.build.masking import OutputFilter, PrivateValues
from aitool.errors import AitoolError
from aitool.files import find_program, remove_abandoned, try_lock
from aitool.project.environment import s_home
from aitool.signals import on_stop_signals

Output = Callable[[str, bool], None]
"""Receives each line that `s` prints, and whether it came from its stdout."""

_POLL_SECONDS = 0.02
_LAST_OUTPUT_SECONDS = 2.0
_LOG_PREFIX = "aitool-"


def find_s() -> str:
    if not (program := find_program("s")):
        raise AitoolError(
            "this needs the Serverless Devs command `s`, which is not on the PATH",
            help="install it with `npm install -g @serverless-devs/s`, then run `s config add`",
        )
    return os.path.abspath(program)


class ServerlessDevs:
    """The command `s`, with the variables that choose its account."""

    def __init__(
        self, variables: Mapping[str, str], secrets: PrivateValues, output: Output
    ) -> None:
        self._program = find_s()
        self._variables = variables
        self._secrets = secrets
        self._output = output

    def run(self, words: Sequence[str], folder: Path, resources: Iterable[str]) -> int:
        """Run `s` in `folder`, and return its exit code. It cannot ask anything."""
        is_batch_file = self._program.lower().endswith((".cmd", ".bat"))
        if is_batch_file and any(re.search(r'[&|<>^%"\r\n]', word) for word in words):
            raise AitoolError(
                'Windows would read & | < > ^ % or " in an argument for `s` as part of a command',
                help="remove that character, or run `s` yourself in the folder of `aitool build`",
            )
        signals: list[int] = []
        with on_stop_signals(signals.append), self._discarded_logs(resources) as trace:
            # A shell's $PWD would otherwise still name the folder that aitool was started in.
            own = {"PWD": str(folder), "serverless_devs_traceid": trace}
            process = subprocess.Popen(
                [self._program, *words],
                cwd=folder,
                env={**self._variables, **own},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            try:
                self._relay(process, signals, trace)
            finally:
                _terminate(process)  # If our own output failed, `s` must not go on alone.
                code = process.wait()
        if signals and os.name == "nt":
            return 128 + signals[0]  # The code of an interrupted batch file may even be 0.
        return code if code >= 0 else 128 - code

    def _relay(self, process: "subprocess.Popen[bytes]", signals: list[int], trace: str) -> None:
        lines: queue.Queue[tuple[str, bool] | None] = queue.Queue(maxsize=1000)

        def read(stream: IO[bytes]) -> None:
            masked = OutputFilter(self._secrets)
            with stream:
                for data in stream:
                    for line in data.decode("utf-8", "replace").rstrip("\r\n").split("\r"):
                        if trace not in line:  # It would point to logs that are not kept.
                            lines.put((masked(line), stream is process.stdout))
            lines.put(None)

        for stream in (process.stdout, process.stderr):
            threading.Thread(target=read, args=(stream,), daemon=True).start()
        open_streams, handled = 2, 0
        # `s` decides when to stop, so that it is never left deploying on its own.
        while (is_running := process.poll() is None) or open_streams:
            for number in signals[handled:]:
                handled += 1
                # On Windows Ctrl-C and Ctrl-Break reach the whole console, and cannot be sent.
                if number == signal.SIGTERM or os.name != "nt":
                    process.send_signal(number)
            try:
                item = lines.get(timeout=_POLL_SECONDS if is_running else _LAST_OUTPUT_SECONDS)
            except queue.Empty:
                if is_running:
                    continue
                return  # A process that an action started still holds the pipe.
            if item:
                self._output(*item)
            else:
                open_streams -= 1

    @contextmanager
    def _discarded_logs(self, resources: Iterable[str]) -> Iterator[str]:
        """Yield a trace id. `s` logs every prop in the folder of that name, so it is not kept."""
        logs = s_home(self._variables) / "logs"
        remove_abandoned(lock.parent for lock in logs.glob(f"{_LOG_PREFIX}*/lock"))
        folder = logs / f"{_LOG_PREFIX}{os.urandom(6).hex()}"
        folder.mkdir(mode=0o700, parents=True)
        lock = try_lock(folder / "lock")
        try:
            for name in ("s_cli", "engine", *resources) if os.name != "nt" else ():
                with suppress(OSError):
                    (folder / f"{Path(name).name}.log").symlink_to(os.devnull)
            yield folder.name
        finally:
            if lock:
                lock.close()
            shutil.rmtree(folder, ignore_errors=True)


def _terminate(process: "subprocess.Popen[bytes]") -> None:
    if os.name == "nt" and process.poll() is None:
        import psutil

        # There `s` is a batch file, and ending that would leave Node.js running.
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.terminate()
    process.terminate()
