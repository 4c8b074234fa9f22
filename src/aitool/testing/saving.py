"""Turns a call into a case, without its secrets."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aitool.agent.settings import variable_of
from aitool.documents import KeyPath, Source, edits, parse
from aitool.documents.limits import MAX_BYTES
from aitool.errors import AitoolError, ProjectError
from aitool.files import cache_folder, locked, shown, write_atomic
from aitool.invoke.arguments.values import content_of
from aitool.invoke.client import Client
from aitool.invoke.errors import FunctionError, StatusError
from aitool.invoke.result import Result
from aitool.net.json_codec import map_decimals, parse_decimal, write_json
from aitool.project.cases.matchers import MATCHERS, names_secret
from aitool.project.cases.reading import FILES_FOLDER, CaseFile, file_for, read_if_cases
from aitool.project.cases.writing import case_text, file_text, schema_line
from aitool.schema.shape import Shape
from aitool.secrets import MASK, Secrets, find_secret, is_secret_file, masked, may_be_key_file
from aitool.testing.runner import error_fields

_LONGEST_TEXT = 2000
_MOST_ITEMS = 100
_LONGEST_MESSAGE = 200


class SavedCase(NamedTuple):
    path: Path
    line: int
    variables: list[str]
    """The environment variables from which `test` will read the secrets that were left out."""


class CaseRecorder:
    """Adds calls of one method to `tests/METHOD.yaml`.

    Create it before the call: it raises if that file cannot take another case.
    """

    def __init__(self, client: Client, name: str) -> None:
        self._tool, self._secrets = client.tool, client.secrets
        self._method = method = client.method(name)
        self.path = self._tool.root / file_for(self._tool.alias_of(method))
        self._left_out = Secrets()
        self._variables: list[str] = []
        self._copies: dict[Path, bytes] = {}
        self._with_case({"method": method.name})

    def save(
        self, arguments: Mapping[str, Any], outcome: Result | FunctionError | StatusError
    ) -> SavedCase:
        """Append the call, with `outcome` as its expected result or error."""
        shape = self._method.shape
        # The first round finds the secrets, which other arguments and the result may quote.
        for _ in range(2):
            self._variables, self._copies = [], {}
            given = {k: self._argument(v, shape.field(k), (k,)) for k, v in arguments.items()}
        case = {"method": self._method.name, "arguments": given}
        if isinstance(outcome, Result):
            case["result"] = self._result(outcome.exact, shape.member(self._method.output), False)
        else:
            case["error"] = self._error(outcome)
        key = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        with locked(cache_folder("locks") / f"cases-{key}"):
            text = self._with_case(case)
            if len(text.encode("utf-8")) > MAX_BYTES:
                message = f"{shown(self.path)} would be larger than {MAX_BYTES >> 20} MB"
                raise AitoolError(message, help="use smaller arguments, or move some cases")
            document = parse(Source(self.path, text))
            for path, content in self._copies.items():
                write_atomic(path, content)
            write_atomic(self.path, text)
        *_, last = document.root["cases"]
        line = document.source.position(last.place.span.start)[0]
        return SavedCase(self.path, line, list(dict.fromkeys(self._variables)))

    def _with_case(self, case: dict[str, Any]) -> str:
        """Return the file's text with one more case. Its comments and line ends are kept."""
        if not os.path.lexists(self.path):
            return schema_line(self.path, self._tool.root) + file_text([case])
        file = read_if_cases(self.path) or CaseFile(self.path)
        for problem in file.problems:
            raise problem
        assert file.document
        cases = file.document.root["cases"]
        edit = edits.add_yaml(cases, case_text(case)) or edits.add_item(cases, case)
        if edit is None:
            message = f"cannot add a case to {shown(self.path)}: its `cases` is an alias"
            raise ProjectError(message, help="write the list in place")
        return edits.apply(file.source, [edit])

    def _argument(self, value: Any, shape: Shape, path: KeyPath) -> Any:
        is_text = isinstance(value, str) and value != ""
        is_named = is_text and (names_secret(path[-1]) or self._holds_secret(value, keys_only=True))
        if value is not None and (shape.is_secret or is_named):
            name = re.sub(r"\W", "_", "_".join(map(str, path)))
            self._variables.append(variable_of(name))
            self._secrets.add_argument(str(value))
            self._left_out.add_keys(str(value))
            return {"$secret": name}
        if isinstance(value, bytes | Path):
            return {"$file": self._file(value)}
        if isinstance(value, list | tuple):
            return [self._argument(v, shape.item_at(i), (*path, i)) for i, v in enumerate(value)]
        if not isinstance(value, dict):
            return map_decimals(value, parse_decimal)
        copy = {k: self._argument(v, shape.field(k), (*path, k)) for k, v in value.items()}
        is_ambiguous = value and value.keys() <= {*MATCHERS, "$secret"}
        return {"$exactly": copy} if is_ambiguous else copy

    def _file(self, file: bytes | Path) -> str:
        """Return the path for `$file`. A file from outside the project is copied into it."""
        folder, root = self.path.parent, self._tool.root.resolve()
        if isinstance(file, Path) and file.resolve().is_relative_to(root):
            path = file
        else:
            content = content_of(file)
            name = file.name if isinstance(file, Path) else "content.bin"
            path = folder / FILES_FOLDER / hashlib.sha256(content).hexdigest()[:12] / name
            if is_secret_file(name) or may_be_key_file(name):
                message = f"{name} may hold a key, so it is not copied into the project"
                raise AitoolError(message, help="use a sample file that lies in the project")
            self._copies |= {} if path.exists() else {path: content}
        return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()

    def _result(self, value: Any, shape: Shape, is_secret: bool) -> Any:
        is_secret = is_secret or shape.is_secret
        if isinstance(value, dict):
            return {
                key: self._result(inner, shape.field(key), is_secret or names_secret(key))
                for key, inner in value.items()
                if not (key.startswith("$") or self._holds_secret(key))
            }
        if isinstance(value, list):
            if len(value) > _MOST_ITEMS:
                return {"$length": len(value)}
            return [self._result(item, shape.item, is_secret) for item in value]
        if isinstance(value, bytes):
            return {"$sha256": hashlib.sha256(value).hexdigest()}
        if value is None or isinstance(value, bool):
            return value
        if is_secret or self._holds_secret(value if isinstance(value, str) else write_json(value)):
            return {"$type": "string" if isinstance(value, str) else "number"}
        if isinstance(value, str) and len(value) > _LONGEST_TEXT:
            return {"$sha256": hashlib.sha256(value.encode("utf-8", "surrogatepass")).hexdigest()}
        return value

    def _error(self, failure: FunctionError | StatusError) -> dict[str, Any]:
        fields = error_fields(failure)
        expected = {key: fields[key] for key in ("type", "status") if key in fields}
        if isinstance(body := fields["body"], dict | list) and "status" in fields:
            return expected | {"body": self._result(body, Shape([], {}), False)}
        message = fields["message"].removeprefix(f"{fields.get('type')}: ")
        public = masked(self._secrets.mask(message)).partition(MASK)[0].partition("\n")[0]
        return expected | ({"message": text} if (text := public[:_LONGEST_MESSAGE].strip()) else {})

    def _holds_secret(self, text: str, keys_only: bool = False) -> bool:
        """With `keys_only`, short and merely private values do not count."""
        hidden = self._secrets.mask_result(text) if keys_only else self._secrets.mask(text)
        hidden = self._left_out.mask_result(hidden)
        return hidden != text or find_secret(text) is not None
