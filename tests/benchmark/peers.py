"""The programs that a user would run instead, installed on first use into .peers/."""

import shutil
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().parents[2] / ".peers"
QUIET_REDOCLY = {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}


def from_npm(program, package, folder=PEERS):
    path = folder / "node_modules/.bin" / program
    if not path.exists():
        # No peer needs its install scripts, and promptfoo's would download a browser.
        options = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")
        _install("npm", "install", *options, "--prefix", folder, package)
    return path


def from_conda_forge(program):
    path = PEERS / program / "bin" / program
    if not path.exists():
        _install("micromamba", "create", "-y", "-p", PEERS / program, "-c", "conda-forge", program)
    return path


def _install(installer, *arguments):
    if not shutil.which(installer):
        sys.exit(f"the benchmark needs {installer} to install a peer")
    PEERS.mkdir(exist_ok=True)
    subprocess.run([installer, *map(str, arguments)], check=True, stdout=sys.stderr)
