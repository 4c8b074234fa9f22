"""The rule for environment variables that the code needs."""

import re
from collections import defaultdict
from collections.abc import Iterator

from aitool import lazy
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Code, declare
from aitool.lint.rules.code.entry import Loaded
from aitool.lint.source.module import Need, When
from aitool.spelling import closest

UNSET = declare(
    "missing-variable",
    Severity.WARNING,
    """The code needs an environment variable that s.yaml does not set for its function.

    A variable is needed if the code has no default for it and never tests for it, or raises an
    error without it. A value in .env reaches the function only through `environmentVariables`.

    Bad:
        # code/app.py
        import os
        UNITS = os.environ["UNITS"]
    Good:
        # code/app.py
        import os
        UNITS = os.environ.get("UNITS", "metric")
    """,
)

_SET_BY_THE_PLATFORM = lazy.regex(
    r"_?FC_\w+|ALIBABA_CLOUD_(ACCESS_KEY_ID|ACCESS_KEY_SECRET|SECURITY_TOKEN)|AITOOL_\w+|npm_\w+"
    r"|accessKeyID|accessKeySecret|securityToken|topic|PATH|HOME|PWD|HOSTNAME|LANG|TZ|USER"
    r"|LD_LIBRARY_PATH|PYTHON\w+|NODE_\w+"
)
_IS_A_KEY = lazy.regex(r"(API_?|APP_?|_)(KEY|SECRET)$")
"""A function may accept a missing value, but hardly for these."""


def check_variables(code: Code, loaded: Loaded) -> Iterator[Finding]:
    program, setting = loaded.program, code.props["environmentVariables"]
    found = [
        (unit, mention, need)
        for unit in program.units.values()
        for mention, need in unit.module.variables
        if program.may_run(unit, mention.spot)
    ]
    if not found or not isinstance(setting.value, dict | None) or _may_load_others(code, loaded):
        return
    needs: dict[str, set[Need]] = defaultdict(set)
    for _, mention, need in found:
        needs[mention.name].add(need)
    given = [name for name, _ in setting.items()]
    # An overlay of env.yaml may set it for the environments that are really deployed.
    overlays = " ".join(document.source.text for document in code.deployment.documents[1:])
    settled = {*given, *re.findall(r"\w+", overlays)}
    for unit, (name, span, spot), need in found:
        if name in settled or "set" in needs[name] or _SET_BY_THE_PLATFORM.fullmatch(name):
            continue
        is_used = need == "needed" or (need == "passed" and _IS_A_KEY.search(name))
        is_needed = need == "demanded" or (is_used and "optional" not in needs[name])
        if is_needed and max(unit.when, spot.when) < When.MAYBE:
            settled.add(name)
            message = f"s.yaml does not set `{name}` for {code.function.resource}"
            help = f"add `{name}: ${{env('{name}')}}` under its `environmentVariables`"
            if meant := closest(name, given, 0.8):
                help = f"did you mean `{meant}`?"
            yield Finding(unit.source.place(*span), message, help, rule=UNSET)


def _may_load_others(code: Code, loaded: Loaded) -> bool:
    program = loaded.program
    if loaded.has_options or "variables" in program.changes:
        return True
    if not any("dotenv" in link.written.module for link in program.links):
        return False
    # aitool never puts .env itself into a function, but `s` alone does.
    files = program.listing(program.layout.folder) - {".env", ".env.example"}
    return not code.project.description_paths or any(".env" in name for name in files)
