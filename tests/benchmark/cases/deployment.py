"""The commands that read a deployment, as it grows. The account is a fake one on loopback."""

import json
import shlex

from harness import AITOOL, Command, compare, python
from projects import package

from support import fake_account
from support.large_apis import wide_api
from support.paths import write_tree
from support.real_s import S, without_network
from support.scaffolds import edit
from support.stand_in_fc3 import RecordingS


def run(scratch):
    fake_account.PAGE_SIZE = 100  # As the service allows.
    for count in (1, 10, 100):
        measure(package(scratch / f"functions-{count}", 1, count), f"functions: {count}")
    for count in (100, 1000):
        folder = package(scratch / f"operations-{count}", 2)
        api = wide_api(count) | {"servers": [{"url": "<endpoint>"}]}
        toolset = {
            "name": "demo",
            "description": "A tool to time.",
            "author": "demo",
            "schema": api,
        }
        write_tree(folder, {"src/code/toolset.yaml": json.dumps(toolset, indent=1)})
        for name in ("tests/echo.yaml", "src/code/methods/echo.py", "src/code/app.py"):
            (folder / name).unlink()
        write_tree(folder, {"src/code/app.py": "", "src/code/requirements.txt": ""})
        measure(folder, f"one function with {count:,} operations")


def measure(folder, size):
    s = RecordingS(folder.with_name(f"{folder.name}-home"))
    account = fake_account.FakeAccounts(s.home / "cloud")
    env = s.env | {"FC_CLIENT_CUSTOM_ENDPOINT": account.url, "AITOOL_SERVE_TOKEN": "t" * 32}
    offline = f'#!/bin/sh\nexec {shlex.join([*without_network(), S])} "$@"\n'
    (write_tree(s.home, {"bin/s": offline}) / "bin/s").chmod(0o755)
    env["PATH"] = f"{s.home / 'bin'}:{env['PATH']}"

    def aitool(*arguments, code=0):
        return Command([AITOOL, *arguments], folder, env, codes=(code,))

    register = ("register", "bailian", "--gateway", "https://tools.example.com", "--dry-run")
    try:
        aitool("deploy")()
        commands = {
            "`info`": aitool("info", "--check"),
            "`diff` with the deployment": aitool("diff"),
            "`aitool.compare`, the same": python(
                "assert not aitool.compare().changes", folder, env
            ),
            "`register --dry-run`": aitool(*register, "--workspace", "ws-1"),
        }
        for work, command in commands.items():
            compare(f"{work}, {size}", command, runs=3)
        # Without --yes, a changed setting ends the deploy after all its planning.
        edit(folder / "src/s.yaml", "timeout: 60", "timeout: 61")
        plan = aitool("deploy", code=2)
        assert "pass --yes to confirm" in plan.output
        compare(f"`deploy` up to its question, {size}", plan, runs=3)
    finally:
        account.close()
