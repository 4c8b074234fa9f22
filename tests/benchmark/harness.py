"""Runs commands in turn as whole processes, and prints medians and their ratios."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

AITOOL = str(Path(sys.executable).with_name("aitool"))
PRINT_PEAK = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print("", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass
class Command:
    """`codes` are the exit codes that count as a run; `before` prepares each run, untimed."""

    arguments: list
    cwd: Path | None = None
    env: dict = field(default_factory=dict)
    codes: tuple = (0,)
    before: object = None

    def __call__(self):
        """Seconds that one run takes."""
        return self._run([])[0]

    @property
    def output(self):
        """The end of what one more run prints."""
        return self._run([])[1]

    @property
    def megabytes(self):
        """Peak memory, from one more run. A child inherits the peak of its parent, here small."""
        peak = int(self._run([sys.executable, "-S", "-c", PRINT_PEAK])[1].split()[-1])
        return peak / (1024 if sys.platform == "linux" else 1024**2)

    def _run(self, prefix):
        if self.before:
            self.before()
        # As installed: with bytecode, and with ordinary buffering.
        unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
        env = {name: value for name, value in (os.environ | self.env).items() if name not in unset}
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            code = subprocess.call(
                [*prefix, *map(str, self.arguments)],
                cwd=self.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            seconds = time.perf_counter() - start
            output.seek(max(output.seek(0, os.SEEK_END) - 3000, 0))
            said = output.read().decode("utf-8", "replace")
        if code not in self.codes:
            sys.exit(f"{self.arguments} exited with {code}:\n{said}")
        return seconds, said


def python(code, cwd, env=None, **options):
    """A program that imports aitool and then runs `code`."""
    return Command([sys.executable, "-c", f"import aitool\n{code}"], cwd, env or {}, **options)


def medians(measures, runs=7):
    """Each measure returns seconds. They take turns, after one round that warms the disk cache."""
    rounds = [[measure() for measure in measures] for _ in range(runs + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def report(work, ours, peer=None, peer_name="", note=""):
    """One row of the results table; times are in seconds."""
    versus = f"{peer_name} {peer:.3f} s | {peer / ours:.1f}x" if peer else " | "
    print(f"| {work} | {ours:.3f} s | {versus} | {note} |", flush=True)


def compare(work, ours, peer=None, peer_name="", runs=7):
    times = medians([ours, peer] if peer else [ours], runs)
    memory = f"{ours.megabytes:.0f} MB" if isinstance(ours, Command) else ""
    report(work, *times, peer_name=peer_name, note=memory)
