"""Rules for how a custom runtime's HTTP server starts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from aitool import lazy
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Code, rule
from aitool.lint.rules.deployment.code import may_be_built
from aitool.lint.source.module import text_of
from aitool.lint.wording import quote
from aitool.project import discovery
from aitool.project.runtimes import CUSTOM_RUNTIMES, runtime_of
from aitool.project.settings import Setting
from aitool.spelling import has_likeness

_INTERPRETER = lazy.regex(r"/var/fc/lang/((?:python|nodejs)[\d.]+)/")
_SCRIPT = lazy.regex(r"(?:/code/|\./)?([\w-][\w./-]*\.(?:py|[mc]?js|sh))")
_LOOPBACK = lazy.regex(
    r"""(?:host\s*=\s*|\.listen\([\w.| ]+,\s*)["'](?:127\.0\.0\.1|localhost)["']"""
)
_LISTENING = lazy.regex(r"^.*(?:\.run|\bserve|\.listen)\(.*$", re.MULTILINE)


def start_command_words(code: Code) -> list[Setting] | None:
    """Return the words of the start command, or None if there is none to check."""
    config = code.props["customRuntimeConfig"]
    if not code.function.is_web or runtime_of(code.function.runtime).is_container:
        return None
    parts = (config["command"], config["args"])
    if not all(isinstance(part.value, list | None) for part in parts):
        return None
    return [word for part in parts for word in part]


def start_files(code: Code) -> list[Path]:
    return [path for _, path in _scripts(code, start_command_words(code) or [])]


def _scripts(code: Code, words: list[Setting]) -> Iterator[tuple[Setting, Path]]:
    folder = code.function.code
    for word in words if folder and os.path.isdir(folder) else ():
        if folder and not word.private and (script := _SCRIPT.fullmatch(word.text)):
            yield word, folder / script[1]


@rule("start-command", Severity.ERROR)
def start_command(code: Code) -> Iterator[Finding]:
    """A custom runtime has nothing to start: its script, or its `bootstrap`, does not exist.

    Bad:
        # s.yaml: resources.demo.props.customRuntimeConfig
        command: [python3, server.py]
    Good:
        # s.yaml: resources.demo.props.customRuntimeConfig
        command: [python3, app.py]
    """
    words, folder = start_command_words(code), code.function.code
    if words is None or folder is None or not os.path.isdir(folder):
        return
    if set(folder.iterdir()) <= set(discovery.descriptions_in(folder)):
        message, help = "the code folder has no code yet", "add the server before you deploy"
        yield Finding(code.props["code"], message, help, level=Severity.WARNING)
        return
    if not (words or _may_start_otherwise(code, folder)):
        message = "a custom runtime needs a start command, or a `bootstrap` file in its code"
        yield Finding(code.props["runtime"].node, message, "set customRuntimeConfig.command")
    if words and re.match(r"[\w/.-]+ +\S", words[0].text):
        message, help = "the program and its arguments are in one item", "make each word an item"
        yield Finding(words[0], message, help, level=Severity.WARNING)
    for word, path in _scripts(code, words):
        if not os.path.exists(path) and not may_be_built(code, word.text):
            yield Finding(word, f"the code folder has no {quote(word)}", "give a path inside it")
    if _lacks_npm_script([word.text for word in words], folder) and not may_be_built(
        code, "package.json"
    ):
        message = "the code folder has no package.json with this script"
        yield Finding(words[1], message, "add it under `scripts`")


def _may_start_otherwise(code: Code, folder: Path) -> bool:
    """Whether there is a `bootstrap`, or a misspelled key that may hold the command."""
    config = code.props["customRuntimeConfig"]
    if config.is_set:
        is_misspelled = any(key not in ("port", "healthCheckConfig") for key, _ in config.items())
    else:
        is_misspelled = has_likeness(code.props.value, "customRuntimeConfig")
    return is_misspelled or (folder / "bootstrap").exists() or may_be_built(code, "bootstrap")


def _lacks_npm_script(command: list[str], folder: Path) -> bool:
    if command[:2] == ["npm", "start"]:
        command = ["npm", "run", "start"]
    if command[:2] != ["npm", "run"] or len(command) < 3 or command[2].startswith("-"):
        return False
    manifest = text_of(folder / "package.json")
    has_default = command[2] == "start" and (folder / "server.js").exists()
    return manifest != "" and f'"{command[2]}"' not in (manifest or "") and not has_default


@rule("interpreter", Severity.WARNING)
def interpreter(code: Code) -> Iterator[Finding]:
    """A path under /var/fc/lang is not known to exist in this custom runtime.

    custom.debian10 has python3.10, nodejs18 and nodejs20; custom.debian11 has python3.12.

    Bad:
        # s.yaml: resources.demo.props.customRuntimeConfig
        command: [/var/fc/lang/python3.12/bin/python3, app.py]
    Good:
        # s.yaml: resources.demo.props.customRuntimeConfig
        command: [/var/fc/lang/python3.10/bin/python3, app.py]
    """
    runtime, words = code.function.runtime or "", start_command_words(code)
    available = runtime_of(runtime).interpreters
    if available is None or not words:
        return
    program, path = words[0], code.props["environmentVariables"]["PATH"]
    family = re.match(r"python|node", Path(program.text).name.replace("npm", "node"))
    setting = program if "/" in program.text else path
    if not family or setting.private:
        return
    named = [name for name in _INTERPRETER.findall(setting.text) if name.startswith(family[0])]
    if named and not any(name in available for name in named):
        others = [name for name, r in CUSTOM_RUNTIMES.items() if named[0] in (r.interpreters or ())]
        help = (
            f"use the runtime {others[0]}"
            if others
            else "use a version that it has, or add a layer"
        )
        yield Finding(setting, f"the runtime {runtime} has no /var/fc/lang/{named[0]}", help)


@rule("listen-address", Severity.WARNING)
def listen_address(code: Code) -> Iterator[Finding]:
    """The server listens on 127.0.0.1, or on a port that Function Compute does not call.

    Bad:
        # code/app.py
        app.run(host="127.0.0.1", port=9000)
    Good:
        # code/app.py
        app.run(host="0.0.0.0", port=9000)
    """
    words = start_command_words(code) or []
    port = code.props["customRuntimeConfig"]["port"]
    places = [(word, word.text, "the command") for word in words if not word.private]
    for word, path in _scripts(code, words):
        lines = _LISTENING.findall(text_of(path) or "")
        places += [(word, line, path.name) for line in lines if line.strip()[0] not in "#/"]
    for word, text, where in places:
        if _LOOPBACK.search(text) or re.fullmatch(
            r"(--\w+=)?(127\.0\.0\.1|localhost)(:\d+)?", text
        ):
            yield Finding(
                word, f"{where} listens on the loopback address only", "listen on 0.0.0.0"
            )
        fixed = re.search(r"(?:\bport=|\.listen\(|0\.0\.0\.0:)(\d{2,5})\b", text)
        if fixed and isinstance(port.value, int | None) and int(fixed[1]) != (port.value or 9000):
            message = f"{where} listens on port {fixed[1]}, but requests go to a different port"
            yield Finding(
                port if port.is_set else word, message, "make customRuntimeConfig.port match"
            )
