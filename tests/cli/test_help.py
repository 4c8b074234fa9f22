"""The help is grouped, has examples that parse, and is drawn with rich only in a terminal."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import typer

from aitool.cli.help_topics import COMMAND_GROUPS
from aitool.cli.main import COMMANDS, build_app
from support.platforms import needs_pty

ROOT = typer.main.get_command(build_app([]))
LEAVES = {
    f"{name} {inner}".strip(): leaf
    for name, command in ROOT.commands.items()
    for inner, leaf in getattr(command, "commands", {"": command}).items()
}


def test_every_command_is_in_one_group(cli):
    assert sorted(" ".join(COMMAND_GROUPS.values()).split()) == sorted(COMMANDS)
    assert re.search(r"^Ship:\n  build .*\n(.+\n)*  deploy ", cli("--help").out, re.MULTILINE)


@pytest.mark.parametrize("name", LEAVES)
def test_a_page_has_every_option_and_examples_that_parse(cli, name):
    text = cli(*name.split(), "--help").out
    options = (p for p in LEAVES[name].params if p.param_type_name == "option" and not p.hidden)
    assert [option.opts for option in options if option.opts[0] not in text] == []
    assert not re.search(r"<(str|path|list)|\{[A-Z]+\}|x>=|\[\[", text)
    examples = text.partition("\nExamples:\n")[2].splitlines()
    assert 2 <= len(examples) <= 3
    for example in examples:
        words = shlex.split(example.strip().removeprefix(f"aitool {name}"))
        assert LEAVES[name].make_context(name, words).params


@needs_pty
def test_a_terminal_gets_panels():
    reader, writer = os.openpty()
    env = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    command = [sys.executable, "-m", "aitool", "logs", "--help"]
    subprocess.run(command, stdout=writer, env=env | {"COLUMNS": "60"}, check=True)
    drawn = os.read(reader, 65536).decode("utf-8")
    os.close(reader)
    os.close(writer)
    assert "╭─ Arguments" in re.sub(r"\x1b\[[\d;]*m", "", drawn)
    assert "[METHOD]" in drawn
