"""Ignoring rules: on one line with a comment, or for a project in `.aitool.yaml`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from aitool import lazy
from aitool.documents import Place, Source
from aitool.lint import catalog
from aitool.lint.engine import settle
from aitool.lint.finding import Finding, Severity
from aitool.lint.rules.files import BAD_IGNORE, as_finding
from aitool.project.config import CONFIG_FILE, KEYS, read_config

_COMMENT = lazy.regex(r"(?:^|(?<=\s))(?:#|//)\s*aitool:\s*(?:ignore\[([^\]\n]*)\])?", re.MULTILINE)
_HELP = "write `# aitool: ignore[rule-id]`"


class Ignores:
    """The rules that a project ignores. `findings` lists errors in the ignore lists themselves."""

    def __init__(self, root: Path, sources: Iterable[Source], everywhere: Iterable[str]) -> None:
        self._everywhere = set(everywhere)
        self._by_line: dict[tuple[Path, int], set[str]] = {}
        findings = [*self._read_settings(root)]
        for source in sources:
            if "aitool:" in source.text:
                findings += self._read_comments(source)
        self.findings: list[Finding] = [settle(finding) for finding in findings]

    def covers(self, finding: Finding) -> bool:
        if finding.rule in self._everywhere:
            return True
        return bool(self._by_line) and any(
            finding.rule in self._by_line.get((source.path, source.position(span.start)[0]), ())
            for source, span in filter(None, (finding.place, finding.used_at))
        )

    def _read_settings(self, root: Path) -> Iterator[Finding]:
        config = read_config(root)
        yield from (as_finding(error)._replace(level=Severity.ERROR) for error in config.errors)
        if (settings := config.root) is None:
            return
        listed = settings["ignore"]
        has_known_keys = settings.mapping and settings.mapping.keys() <= set(KEYS)
        is_valid = has_known_keys and isinstance(listed.value, list | None)
        if settings.value and not (is_valid or config.errors):
            message = f"{CONFIG_FILE} can have only `ignore` (a list), `offer` and `effects`"
            help = "write `ignore: [rule-id]`"
            yield Finding(settings.place, message, help, rule=BAD_IGNORE)
        for item in listed:
            self._everywhere.add(item.text)
            yield from _check_id(item.text, item.place)

    def _read_comments(self, source: Source) -> Iterator[Finding]:
        for comment in _COMMENT.finditer(source.text):
            place = source.place(*comment.span())
            if comment[1] is None:
                if source.text.startswith(("ignore", "disable", "noqa"), comment.end()):
                    yield Finding(
                        place, "this comment does not name a rule", _HELP, rule=BAD_IGNORE
                    )
                continue
            line, column = source.position(comment.start())
            if not source.line(line)[: column - 1].strip():
                line += 1
            for name in re.split(r"[,，\s]+", comment[1].strip()):
                self._by_line.setdefault((source.path, line), set()).add(name)
                yield from _check_id(name, place)


def _check_id(name: str, place: Place) -> Iterator[Finding]:
    if not catalog.is_rule(name):
        help = catalog.unknown_rule_help(name)
        yield Finding(place, f"there is no rule `{name}`", help, rule=BAD_IGNORE)
