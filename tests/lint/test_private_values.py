"""No report shows a private value, whatever its name and whatever is wrong beside it."""

import json
import random

import pytest

from aitool.lint import reporters, validate
from support.linting import PUBLISH, SPEC_1, SPEC_2, planted
from support.paths import write_tree

MARK = "wombat"
SECRETS = {
    "DB_PW": "wombat7",
    "BAIDU_AK": "Gwombat0Zk3",
    "DINGTALK_HOOK": "https://oapi.example.com/robot/send?t=wombat",
    "FEISHU": "https://open.example.com/hook/wombat-11",
    "DATABASE": "mysql://root:wombat@db:3306/shop",
    "PG": "host=db user=app word=wombat",
    "MIMA": "我的wombat",
    "salt": "wombat",
    "name": "wombat-name",
    "region": "wombat-region",
    "LICENCE": "AAAA-wombat-BBBB",
    "SMTP": "a,wombat",
    "SEED": "one wombat: two",
    "SIGN": "a #wombat",
    "PIN_2": "x${wombat}y",
    "WX": "a`wombat`b",
    "BLOB": '{"k": "wombat"}',
    "CONN": "${env('CONN', 'wombat')}",
}
MODE = "environmentVariables:\n        MODE: quiet"
BLOCK = "\n        "


def places(name, value):
    """Yield ways to put a secret into a project, each as the files and the one that has it."""
    entry = f"{name}: {value}"

    def s_yaml(old, new, files=SPEC_2):
        return files | {"src/s.yaml": files["src/s.yaml"].replace(old, new, 1)}

    for text in (
        f"environmentVariables:{BLOCK}{entry}{BLOCK}PORT: 80",
        f"environmentVariables: {{{entry}, PORT: 80}}",
        f"environmentVariables: {{{BLOCK}PORT: 80,{BLOCK}{entry}\n      }}",
        f"environmentVariables:{BLOCK}{name}: >{BLOCK}  {value}{BLOCK}PORT: 80",
        f"environmentVariables:{BLOCK}# {entry}{BLOCK}PORT: 80",
        f"enviromentVariables:{BLOCK}{entry}{BLOCK}PORT: 80",
    ):
        yield s_yaml(MODE, text), "src/s.yaml"
    yield s_yaml("app.py]", f"app.py, -p, {value}]"), "src/s.yaml"
    auth = f"authType: jwt\n            authConfig: {{{entry}}}"
    yield s_yaml("authType: function", auth), "src/s.yaml"
    hook = (
        f"actions:\n      pre-deploy:\n        - run: {value}\n          path: nowhere\n    props:"
    )
    yield s_yaml("props:", hook), "src/s.yaml"
    uses = s_yaml("quiet", "${vars.first}")
    chain = f"vars:\n  first: ${{vars.odd}}\n  odd: {value}"
    yield s_yaml("vars:", chain, uses), "src/s.yaml"
    publish = f"{PUBLISH}    odd:\n      default: {value}\n      tpye: string\n"
    yield s_yaml("quiet", "'{{ odd }}'") | {"publish.yaml": publish}, "publish.yaml"
    overlay = f"components: {{fc3: {{environmentVariables: {{{entry}}}, memorySzie: 1}}}}"
    environments = f"environments:\n  - name: test\n    overlays:\n      {overlay}\n"
    yield SPEC_2 | {"src/env.yaml": environments}, "src/env.yaml"
    header = f"{{name: X-Odd, in: header, schema: {{default: {value}, type: strng}}}}"
    toolset = SPEC_2["src/code/toolset.yaml"].replace(
        "requestBody:", f"parameters: [{header}]\n        requestBody:"
    )
    yield SPEC_2 | {"src/code/toolset.yaml": toolset}, "src/code/toolset.yaml"
    method = SPEC_1["src/echo/tool-spec.yaml"].replace(
        "required: true", f"default: {value}\n    requierd: true"
    )
    yield SPEC_1 | {"src/echo/tool-spec.yaml": method}, "src/echo/tool-spec.yaml"


def with_mistake(text, rng):
    """Damage the line of the secret, or one beside it."""
    lines = text.split("\n")
    at = next(n for n, line in enumerate(lines) if MARK in line) + rng.choice((0, 1, 1))
    line = lines[at]
    lines[at] = rng.choice(
        [line, " " + line, "\t" + line, line.replace(": ", "：", 1), line + " [", f"{line}\n{line}"]
    )
    return "\n".join(lines)


def everything_shown(root, **options):
    report = validate(root, **options)
    shown = [reporters.render(report, form) for form in ("text", "json", "sarif", "github")]
    fixed = validate(root, fix=True, write=False, **options)
    assert "internal-error" not in shown[0]
    return "\n".join([*shown, reporters.render(fixed, "diff")])


@pytest.mark.parametrize("name", SECRETS)
@pytest.mark.slow
def test_a_secret_beside_a_mistake(tmp_path, name):
    rng, excerpts = random.Random(name), 0
    for written in (SECRETS[name], json.dumps(SECRETS[name], ensure_ascii=False)):
        for index, (files, holder) in enumerate(places(name, written)):
            files = files | {holder: with_mistake(files[holder], rng)}
            root = write_tree(tmp_path / f"{index}-{len(written)}", files)
            shown = everything_shown(root, env="test" if "env.yaml" in holder else None)
            assert MARK not in shown, files[holder]
            excerpts += "**" in shown
    assert excerpts > 14


def test_a_secret_that_reaches_a_public_setting(tmp_path):
    text = (
        SPEC_2["src/s.yaml"]
        .replace("vars:", "vars:\n  odd: a wombat")
        .replace("quiet", "${vars.odd}")
    )
    files = SPEC_2 | {"src/s.yaml": text}
    planted(tmp_path, "s.yaml", "functionName: demo", "functionName: x-${vars.odd}", files)
    assert "[invalid-value]" in (shown := everything_shown(tmp_path))
    assert MARK not in shown


def test_public_settings_and_references_stay_readable(tmp_path):
    text = (
        SPEC_2["src/s.yaml"].replace("vars:", "vars:\n  size: 500").replace("512", "${vars.size}")
    )
    planted(tmp_path, "s.yaml", "MODE: quiet", "2x: ${env('X')}", SPEC_2 | {"src/s.yaml": text})
    shown = everything_shown(tmp_path)
    assert "size: 500\n" in shown
    assert "2x: ${env('X')}\n" in shown


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        *(
            ("s.yaml", "MODE: quiet", f"{line}{BLOCK}2x: 1")
            for line in ("DB: &wombat", "DB: *wombat", "DB:wombat", "DB=wombat", "DB: {wombat}")
        ),
        ("s.yaml", "MODE: quiet", "A: 1\nDB: wombat\nB: 2"),
        ("s.yaml", "  MODE: quiet", "name: wombat\n      B: 2"),
        ("s.yaml", "[python3, app.py]", "python3 app.py -p wombat"),
        ("s.yaml", "./code", "https://a.example/c.zip?Signature=wombat\n      tiemout: 3"),
        ("toolset.yaml", "<endpoint>", "a.example/hook?k=wombat"),
        ("toolset.yaml", "author: demo", "credentials:\n  odd: wombat\n  a: b: c"),
    ],
)
def test_a_secret_that_is_itself_mistyped(tmp_path, name, old, new):
    shown = everything_shown(planted(tmp_path, name, old, new))
    assert "***" in shown
    assert MARK not in shown


def test_the_example_of_a_parameter_whose_schema_is_a_password(tmp_path):
    lines = ("- name: pin", "  in: query", "  example: wombat", "  schema:", "    maxLength: 3")
    new = BLOCK.join(("parameters:", *lines, "    format: password", "requestBody:"))
    shown = everything_shown(planted(tmp_path, "toolset.yaml", "requestBody:", new))
    assert "example: ******" in shown
    assert MARK not in shown


@pytest.mark.parametrize("pinned", ["\n    text: wombat\n  read-onyl: true", "\n    text：wombat"])
def test_a_pinned_value(tmp_path, pinned):
    shown = everything_shown(
        write_tree(tmp_path, SPEC_2 | {".aitool.yaml": f"offer:\n  set:{pinned}"})
    )
    assert "******" in shown
    assert MARK not in shown


@pytest.mark.parametrize(
    "base",
    [
        '{"resources": {"a": {"props": {"env": {\n"B": "wombat"\n"C": 1}}}}}',
        "resorces:\n  a:\n    props:\n      env:\n        B: wombat\n        C: a: b\n",
    ],
)
def test_a_broken_base_file_of_any_name_shows_no_value(cli, tmp_path, base):
    write_tree(tmp_path, {"s.yaml": "edition: 3.0.0\nextend: common.yaml\n", "common.yaml": base})
    done = cli("validate")
    assert "common.yaml" in done.out and "error[syntax]" in done.out and MARK not in done.out
