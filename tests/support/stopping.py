"""Stops a command as a user or the system would, on Windows too."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from support.platforms import IS_WINDOWS, not_on_windows

if IS_WINDOWS:
    # Ctrl-C reaches everything in a console, so the command gets a hidden one of its own.
    INTERRUPTIBLE = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    # A shell starts background jobs, and so their children, with SIGINT ignored.
    INTERRUPTIBLE = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
"""Options for the Popen of a command that will get SIGINT."""

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def posix_signal(name, *more):
    """Make a test parameter of a signal that Windows lacks."""
    return pytest.param(name, *more, marks=not_on_windows("has no SIGTERM or SIGHUP"))


def send(process, name):
    """Send a signal. On Windows, SIGINT is Ctrl-C and SIGKILL ends the process."""
    if not IS_WINDOWS:
        os.kill(process.pid, getattr(signal, name))
    elif name == "SIGINT":
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        assert name == "SIGKILL"
        # In a virtual environment, python.exe only starts the real one, and ends after it.
        launched = psutil.Process(process.pid).children() if sys.prefix != sys.base_prefix else []
        for real in launched or [process]:
            with suppress(psutil.NoSuchProcess):
                real.kill()
