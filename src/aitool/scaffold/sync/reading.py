"""Runs a function's code as `--local` does, to ask what it declares."""

import json
import re
import threading
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from aitool import type_hints
from aitool.errors import AitoolError
from aitool.installation import TEMPLATES
from aitool.invoke.local.environment import name_of, setting
from aitool.invoke.local.process import Log, Process, describe_exit
from aitool.invoke.local.sources import list_files
from aitool.invoke.local.stage import Stage, StageOptions
from aitool.model import FcFunction, Tool
from aitool.project.runtimes import COLD_START_SECONDS
from aitool.schema.docstrings import read_docstring, with_docstrings, without_titles
from aitool.schema.walk import Schema, inner_schemas

_HOSTS = Path(__file__).parent / "hosts"
_READERS = {
    "python": ("python", "read_python.py", Path(type_hints.__file__)),
    "nodejs": ("node", "read_node.cjs", TEMPLATES / "typed/typed-call.js"),
}
_APPLICATION = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_DOCUMENT_PATHS = ("/openapi.json", "/schema/openapi.json", "/api-json", "/documentation/json")
# Earlier scaffolds wrote this docstring, which describes nothing.
_REMINDER = re.compile(r"Keep the arguments and the result in sync with \S+")


class Declared(NamedTuple):
    """What the code of one method says about it."""

    description: str
    input: Schema
    output: Schema
    unknown_names: tuple[str, ...] = ()
    """Those that its docstring describes, although it has no such parameter."""


class CodeReader:
    def __init__(self, variables: Mapping[str, str], log: Log | None = None) -> None:
        self._log = log
        self._options = StageOptions(variables=variables)
        self.stopped = threading.Event()

    def methods(
        self, function: FcFunction, language: str, modules: Mapping[str, str]
    ) -> dict[str, Declared | str]:
        """Read the module of each method. A string says why there is nothing to read."""
        answers = self._run(function, language, {"modules": modules})
        return {name: _declared(name, answer, language) for name, answer in answers.items()}

    def application(self, function: FcFunction) -> dict[str, Any] | None:
        """Get the OpenAPI of the application that the start command names, or of the server."""
        words = [
            str(word)
            for key in ("command", "args")
            for word in setting(function, "customRuntimeConfig", key, default=[])
        ]
        if name := next(filter(_APPLICATION.fullmatch, " ".join(words).split()), None):
            answer = self._run(function, "python", {"application": name})[""]
            if answer:
                return dict(answer["openapi"])
        return self._from_server(function)

    def _from_server(self, function: FcFunction) -> dict[str, Any] | None:
        import httpx

        from aitool.invoke.local import LocalRuntime

        assert function.code
        with closing(LocalRuntime(Tool(name_of(function), (), function.code))) as runtime:
            for path in _DOCUMENT_PATHS:
                response = runtime.send(function, httpx.Request("GET", f"http://localhost{path}"))
                try:
                    document = response.json()
                except ValueError:
                    continue
                if isinstance(document, dict) and str(document.get("openapi")).startswith("3."):
                    return document
        return None

    def _run(self, function: FcFunction, language: str, job: dict[str, Any]) -> dict[str, Any]:
        program, host, bundled = _READERS[language]
        files = {path: list_files(path) for path in (function.code, function.shared_code) if path}
        stage = Stage(function, files, self._log, self.stopped, self._options)
        try:
            file = stage.code.with_name("sync.json")
            file.write_text(json.dumps(job | {"bundled": str(bundled)}), encoding="utf-8")
            command = [stage.find_program(program), str(_HOSTS / host), str(file)]
            # With a fixed seed, a set has the same order in each run.
            variables = stage.variables | {"PYTHONHASHSEED": "0"}
            ending = _finish(Process(command, stage.code, variables, lambda _: None), stage)
            answers: dict[str, Any] | None = json.loads(file.read_bytes()).get("answer")
            if answers is None:
                raise AitoolError(
                    f"the code of `{function.resource}` {stage.in_project(ending)}",
                    help="importing it must not start a server or exit; nothing was changed",
                )
            for name, answer in answers.items():
                _check(answer, name or function.resource, stage)
            return answers
        finally:
            stage.remove()


def _finish(process: Process, stage: Stage) -> str:
    """Wait for the process, and describe how it ended."""
    deadline = time.monotonic() + COLD_START_SECONDS
    try:
        while not process.wait(0.02):
            stage.check_open()
            if time.monotonic() > deadline:
                return f"was still loading after {COLD_START_SECONDS} s"
    finally:
        code = process.stop()
    return f"{describe_exit(code)} while it was loading\n{process.last_output}".rstrip()


def _check(answer: dict[str, Any], name: str, stage: Stage) -> None:
    if "error" in answer:
        raise AitoolError(
            f"the code of `{name}` could not be loaded:\n{stage.in_project(answer['error'])}",
            help="correct the code, its dependencies or its environmentVariables; "
            "nothing was changed",
        )
    if "unsupported" in answer:
        raise AitoolError(
            f"cannot describe `{name}`: {stage.in_project(answer['unsupported'])}",
            help="use named arguments of the types that docs/sync.md lists; nothing was changed",
        )


def _has_raw_bytes(schema: Schema) -> bool:
    """Whether pydantic declares `bytes`, which it takes to be UTF-8 text and not base64."""
    return schema.get("format") == "binary" or any(map(_has_raw_bytes, inner_schemas(schema)))


def _declared(name: str, answer: dict[str, Any], language: str) -> Declared | str:
    if "skipped" in answer:
        return str(answer["skipped"])
    unknown: tuple[str, ...] = ()
    if language == "python":
        if _has_raw_bytes(answer["input"]) or _has_raw_bytes(answer["output"]):
            raise AitoolError(
                f"cannot describe `{name}`: pydantic would treat its `bytes` as text, not a file",
                help="use `File` of type_hints.py in a model or with Field(); nothing was changed",
            )
        names = answer["input"]["properties"]
        _, fields, returns = read_docstring(answer["input"].get("description", ""), names)
        if not answer["input"]["additionalProperties"]:
            unknown = tuple(field for field in fields if field not in names)
        arguments, result = with_docstrings(answer["input"]), with_docstrings(answer["output"])
        if returns and result:
            result = {"description": returns} | result
    else:
        arguments, result = without_titles(answer["input"]), without_titles(answer["output"])
    own = str(arguments.pop("description", ""))
    text = answer.get("description", "").strip() or own
    return Declared("" if _REMINDER.fullmatch(text) else text, arguments, result, unknown)
