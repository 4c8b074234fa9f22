"""Runs aitool in a pseudo-terminal."""

import os
import re
import subprocess
import sys
from contextlib import suppress


def in_terminal(folder, answer, *arguments):
    """Type `answer`, and return the exit code and all that was written to the terminal."""
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "aitool", *arguments]
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    env |= {"TERM": "xterm", "COLUMNS": "100"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, cwd=folder, env=env, **streams) as run:
        os.close(theirs)
        os.write(ours, answer.encode())
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal as an error.
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return run.returncode, shown.decode()


def lines_left(shown):
    """The lines that stay on the screen, without colours and what was overwritten."""
    lines = (line.rpartition("\r\x1b[K")[2] for line in shown.split("\r\n"))
    return [re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines]
