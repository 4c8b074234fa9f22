"""Code that works, or that cannot be judged, gets no finding; and only what is sure is an error."""

import pytest

from aitool.lint import validate
from support.coding import JS, PY, problems, tool
from support.paths import needs_node


def shared(code, **more):
    """Put code at the top of the shared module."""
    return {"shared": ("def tidy", f"{code}\ndef tidy"), **more}


def shared_js(code, **more):
    return {"shared": ("function tidy", f"{code}\nfunction tidy"), **more}


def listed(code, requirements):
    return shared(code) | {"requirements.txt": requirements}


def prop(text):
    return {"s.yaml": ("      timeout:", f"      {text}\n      timeout:")}


OWN_STEP = {"s.yaml": ("plugin: ./pre-deploy.cjs", "run: ./prepare.sh")}
PYTHON = {
    "as it is": {},
    "kwargs": {"run": "def run(**arguments):\n    return arguments\n"},
    "some kwargs": {"run": "def run(city, **more):\n    return city\n"},
    "decorator": {"run": "from places import tidy\n@tidy\ndef run(request):\n    pass\n"},
    "run is a value": {"run": "from places import tidy\nrun = tidy(1)\n"},
    "wider type": {"run": ("days: int = 3", "days: float | None = None")},
    "unknown type": {"run": ("city: str", "city: tidy")},
    "private parameter": {"run": ("= 3", "= 3, _cache={}")},
    "guarded import": shared("try:\n    import ujson\nexcept ImportError:\n    import json"),
    "suppressed": shared("import contextlib\nwith contextlib.suppress(ImportError):\n  import x"),
    "by version": shared("import sys\nif sys.version_info >= (3, 11):\n    import tomllib"),
    "type checking": shared("import typing\nif typing.TYPE_CHECKING:\n    from gone import X"),
    "main block": shared("if __name__ == '__main__':\n    import pytest"),
    "unused helper": shared("import os\ndef other():\n    import numpy\n    os.environ['X']"),
    "import names": listed("import yaml, PIL.Image, cv2", "PyYAML\nPillow>=9\nopencv-python"),
    "transitive": listed("import werkzeug, markupsafe, urllib3", "Flask==3.1 # web\nrequests"),
    "unknown package": listed("import anything", "some-sdk"),
    "extras": listed("import socks", "requests[socks]"),
    "from a URL": listed("import anything", "git+https://example.com/a.git"),
    "included": listed("import yaml", "-r base.txt") | {"base.txt": "pyyaml\r\n"},
    "setuptools": listed("import distutils", "setuptools") | {"s.yaml": ("3.10", "3.12")},
    "layer": shared("import numpy")
    | prop("layers: ['acs:fc:${vars.region}:official:layers/N/versions/1']"),
    "own step": shared("import generated") | OWN_STEP,
    "search path": shared("import sys\nsys.path.append('lib')\nimport vendored"),
    "installed": shared("import six") | {"six.py": "(", "six-1.dist-info/RECORD": "six.py,,"},
    "submodule": shared("from lib import a\nimport lib.b") | {"lib/a.py": "", "lib/b.py": ""},
    "harmless cycle": {"shared": "def tidy(): ...\nimport a", "a.py": "from places import tidy"},
    "imported for one case": {
        "shared": "import os\ndef tidy(name):\n    return os.environ['A']",
        "run": ("tidy(city)", "tidy(city) if days else city"),
    },
    "a name that was standard": shared("from parser import a") | {"parser/a.py": ""},
    "one alias twice": shared(
        "def f():\n    import a as m\n    m.x\ndef g():\n    import b as m\n    m.y\nf(), g()"
    )
    | {"a.py": "x = 1", "b.py": "y = 1"},
    "relative": shared("import lib") | {"lib/__init__.py": "from . import a", "lib/a.py": ""},
    "submodule as a name": shared("import lib")
    | {"lib/__init__.py": "from .core import A\n__all__ = core.__all__", "lib/core.py": "A = 1"},
    "star": shared("from os.path import *\njoin('a')"),
    "dynamic names": {"shared": "globals()['tidy'] = str\n"},
    "module getattr": {"shared": "def __getattr__(name):\n    return str\n"},
    "global": shared("def start():\n    global db\n    db = 1\ndef use():\n    return db"),
    "walrus and match": shared("[y := 1 for x in ()]\nmatch y:\n    case [a, *b]: print(a, b)"),
    "name probe": shared("try:\n    unicode\nexcept NameError:\n    pass"),
    "3.12 syntax": shared('type X = int\nf"{"a"}"') | {"s.yaml": ("3.10", "3.12")},
    "f-strings": shared("a = {}\nf'{a}' f\"{a['b']!r:#>4}\" f'''{a['b']}'''"),
    "platform variables": shared("import os\nos.environ['FC_REGION'], os.environ['PATH']"),
    "default": shared("import os\nos.getenv('A_KEY', ''), os.getenv('B') or 1, os.getenv('C')"),
    "tested variable": shared("import os\nif 'A' in os.environ:\n    pass\nos.environ['A']"),
    "own variable": shared("import os\nos.environ.setdefault('A', '')\nos.environ['A']"),
    "ignored": shared("import numpy  # aitool: ignore[unlisted-package]"),
    "BOM and CRLF": {"shared": "\ufeff# 地名\r\ndef tidy(name):\r\n    return name\r\n"},
    "too large": shared("(" + "#" * 300_000),
    "too deep": shared("x = " + "1 + " * 5000 + "1"),
}
NODE = {
    "as it is": {},
    "passed on": {"run": ("{ text: tidy(args.city), days: args.days }", "tidy(args)")},
    "rest": {"run": "exports.run = ({ city, ...rest }) => [city, rest];\nexports.handler = 1;"},
    "wrapped": {"run": "const run = require('places').tidy((x) => x.y), required = [];\n"},
    "guarded": shared_js("try { require('sharp'); } catch {}"),
    "built in": shared_js("require('fs/promises'); require('node:path'); require('node:test');"),
    "dynamic": shared_js("require(`./${process.arch}.js`);"),
    "transitive": shared_js("require('qs');")
    | {"package.json": '{"dependencies":{"express":"5"}}'},
    "unknown package": shared_js("require('x');") | {"package.json": '{"dependencies":{"y":"1"}}'},
    "scoped": shared_js("require('@a/b/c');") | {"package.json": '{"dependencies":{"@a/b":"1"}}'},
    "installed": shared_js("require('x');") | {"node_modules/x/index.js": "("},
    "folder and JSON": shared_js("require('./a'); require('./b');")
    | {"../common-util/a/index.js": "", "../common-util/b.json": "{}"},
    "spread exports": {"shared": "module.exports = { ...require('path') };"},
    "compiled exports": {"shared": "Object.defineProperty(exports, 'tidy', { value: 1 });"},
    "scopes": shared_js(
        "f(); function f([a], { b = a, c: { d }, ...e }) { x: for (const i of e) break x;\n"
        "try { return class K { #p = K; m() { return [b, d, arguments]; } }; } catch (z) { z; } }"
    ),
    "ES modules": {
        "package.json": '{"type": "module"}',
        "run": "import b, { n, a, default as c } from './_a.js';\nimport { tidy } from 'places';\n"
        "export const run = ({ city, days }) => [a, b, c, n], handler = await tidy;\n",
        **dict.fromkeys(
            ("_a.js", "methods/_a.js"),
            "function f() { n = 0; }\nexport let n, { a } = {};\nexport { default } from 'fs';",
        ),
    },
    "probe": shared_js("if (typeof EdgeRuntime !== 'undefined') EdgeRuntime.x();"),
    "browser": shared_js("const inPage = () => document.title + innerWidth;"),
    "own global": shared_js("global.db = 1; db;"),
    "await of brackets": shared_js("async function f(g) { await (0, g)(1); }"),
    "default": shared_js(
        "const p = Number(process.env.A) || 1, k = process.env.B_KEY ?? ''; p + k"
    ),
    "platform variables": shared_js("`${process.env.FC_REGION}`;"),
    "only logged": shared_js("console.log(`${process.env.STAGE}`);"),
    "ignored": shared_js("require('x'); // aitool: ignore[unlisted-package]"),
}


@pytest.mark.parametrize("spec", [1, 2])
@pytest.mark.parametrize(
    ("language", "changes"),
    [
        pytest.param(language, changes, id=f"{language}: {name}")
        for language, cases in ((PY, PYTHON), (JS, NODE))
        for name, changes in cases.items()
    ],
)
def test_sound_code_has_no_finding(tmp_path, spec, language, changes):
    found = problems(tool(tmp_path, language, spec, changes))
    assert [(f.rule, f.message) for f in found if f.rule != "interpreter"] == []


@pytest.mark.parametrize(
    ("language", "changes", "severity"),
    [
        (PY, shared("gone"), "error"),
        (PY, shared("def f():\n    gone"), "warning"),
        (PY, shared("gone") | OWN_STEP, "warning"),
        (PY, shared("import tomllib"), "error"),
        (PY, listed("import tomllib", "some-sdk"), "warning"),
        (PY, shared("try:\n    import a\nexcept Exception:\n    pass") | {"a.py": "("}, "warning"),
        (PY, {"run": ("city", "town")}, "error"),
        (PY, {"run": ("days", "count")}, "warning"),
        (PY, shared("import numpy"), "warning"),
        (PY, {"run": ("def run", "def main")}, "error"),
        (PY, {"run": ("from places", "from .a"), "a.py": "tidy = str"}, "error"),
        (JS, {"shared": ("tidy", "clean")}, "warning"),
        (JS, {"run": ("['city']", "['city', 'unit']")}, "error"),
        pytest.param(JS, shared_js("a b"), "error", marks=needs_node),
    ],
)
def test_only_a_sure_failure_is_an_error(tmp_path, language, changes, severity):
    assert {f.severity for f in problems(tool(tmp_path, language, 1, changes))} == {severity}


@pytest.mark.parametrize(
    ("spec", "old", "new"),
    [
        (1, "index.handler", "web/main.handler"),
        (2, "app.py]", "-m, uvicorn, 'web.main:app']"),
        (2, "app.py]", "-m, fastapi, run, web/main.py]"),
    ],
)
def test_a_file_in_a_subfolder_hides_no_package(tmp_path, spec, old, new):
    changes = {
        "s.yaml": (old, new),
        "requirements.txt": "fastapi\nuvicorn\nredis\nPyJWT",
        "web/main.py": "from jwt import decode\nfrom .redis import Redis\napp = handler = print",
        "web/jwt.py": "",
        "web/redis.py": "from redis.asyncio import Redis",
    }
    assert problems(tool(tmp_path, PY, spec, changes)) == []


def test_an_import_assertion_is_judged_by_the_runtime(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # A later Node.js would refuse it.
    code = "import data from './a.json' assert { type: 'json' };\nexport const handler = data;"
    changes = {"package.json": '{"type": "module"}', "a.json": "{}", "run": code}
    assert problems(tool(tmp_path, JS, 1, changes)) == []


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (PY, 'x = f"""\nword=hunter2 {gone}\n"""'),
        (PY, "x = '''\nhunter2''' + gone"),
        (JS, "const x = `\nword=hunter2 ${gone}\n`;"),
        (JS, "const fence = /```/;\nconst x = [`hunter2`, gone];"),
        (JS, "const x = gone; /* hunter2 */"),
    ],
)
def test_an_excerpt_hides_long_strings_and_block_comments(tmp_path, language, code):
    changes = shared(code) if language == PY else shared_js(code)
    (finding,) = problems(tool(tmp_path, language, 1, changes))
    assert "*" in finding.excerpt[0] and "hunter2" not in repr(finding)


def test_without_node_a_syntax_error_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    found = problems(tool(tmp_path, JS, 1, shared_js("c d")))
    assert [(f.rule, f.severity, f.line) for f in found] == [("code-syntax", "warning", 1)]


@pytest.mark.parametrize("language", [PY, JS])
def test_no_code_runs(tmp_path, language, monkeypatch):
    mark = (tmp_path / "ran").as_posix()
    write = f"require('fs').writeFileSync('{mark}', '');"
    (tmp_path / "preload.js").write_text(write, encoding="utf-8")
    monkeypatch.setenv("NODE_OPTIONS", f"--require {tmp_path / 'preload.js'}")
    code = f"open('{mark}', 'w')\ntype X = int" if language == PY else f"{write}\nawait x;"
    assert problems(tool(tmp_path / "tool", language, 1, {"shared": code}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "line", ["x = gone('hunter2')  # hunter2", "x = 'hunter2", "x = 'hunter2' 1"]
)
def test_an_excerpt_hides_strings_and_comments(tmp_path, line):
    (finding,) = problems(tool(tmp_path, PY, 1, shared(f"y = 'hunter2'\n{line}")))
    assert finding.excerpt[0].startswith("x = ")
    assert "hunter2" not in repr(finding)


def test_the_column_counts_characters(tmp_path):
    for language, changes in ((PY, shared("'地名', gone")), (JS, shared_js("'地名', gone"))):
        (finding,) = problems(tool(tmp_path / language, language, 1, changes))
        assert (finding.line, finding.column, finding.width) == (1, 7, 4)


def test_a_deleted_method_folder_is_an_error(tmp_path):
    root = tool(tmp_path, PY, 1)
    for file in (root / "src/echo").iterdir():
        file.unlink()
    (root / "src/echo").rmdir()
    assert ("missing-code", "error") in [(f.rule, f.severity) for f in validate(root).findings]


def test_a_long_chain_of_imports_is_cut_off(tmp_path):
    chain = {f"m{n}.py": f"import m{n + 1}" for n in range(400)}
    assert problems(tool(tmp_path, PY, 1, shared("import m0") | chain)) == []
