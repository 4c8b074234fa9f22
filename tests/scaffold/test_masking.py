"""A scaffold's own code keeps the values of its variables out of errors, traces and logs."""

import json
import os
import random
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote, quote_plus

import httpx
import pytest

import aitool
from aitool.installation import TEMPLATES
from aitool.invoke.local import LocalRuntime
from support.paths import needs_node
from support.scaffolds import RUNNABLE, edit, scaffold, skip_without_registry

VALUE = "Zq7/x+9 k=秘&Wv3"
FAIL = {
    "python": """import logging, os, urllib.parse
    value = os.environ["MAP"]
    if text == "result":
        return {"text": value}
    if text != "a":
        print("printed", value)
        logging.error("logged %r", value)
        try:
            raise KeyError(value)
        except KeyError:
            raise OSError(f"401 for url: /v3?k={urllib.parse.quote_plus(value)}&n=1")
    return {""",
    "nodejs": """const value = process.env.MAP;
  if (args.text === 'result') return { text: value };
  if (args.text !== 'a') {
    console.log('printed', { value });
    console.dir({ value });
    process.stderr.write(`${value}\\n`);
    const error = new Error(`401 for url: /v3?k=${encodeURIComponent(value)}&n=1`);
    error.config = { value };
    if (args.text === 'later') await new Promise(() => setTimeout(() => { throw error; }));
    throw error;
  }
  return {""",
}
MASK_ALL = {
    "python": [
        *(sys.executable, "-B", "-c"),
        "import json, sys, secret_mask as m\n"
        "sys.stdout.buffer.write(json.dumps([*map(m.mask, json.load(sys.stdin))]).encode())",
    ],
    "nodejs": [
        *("node", "-e"),
        "const texts = JSON.parse(fs.readFileSync(0));"
        "process.stdout.write(JSON.stringify(texts.map(require('./secret-mask').mask)))",
    ],
}
LANGUAGES = ["python", pytest.param("nodejs", marks=needs_node)]


def masked(language, variables, texts):
    system = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    options = {"cwd": TEMPLATES / "masking", "env": system | variables}
    given = json.dumps(texts).encode()
    return json.loads(subprocess.check_output(MASK_ALL[language], input=given, **options))


@pytest.mark.slow
@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
def test_a_failure_shows_its_cause_and_no_value(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    code = next(folder.glob("src/echo/index.*" if spec == 1 else "src/code/methods/echo.*"))
    edit(code, "return {", FAIL[runtime])
    # Written out, the value is not private to aitool, so only the function can mask it.
    if spec == 1:
        edit(folder / "src/s.yaml", "memorySize", "environmentVariables:\n      memorySize")
    edit(folder / "src/s.yaml", "Variables:\n", f"Variables:\n        MAP: {VALUE}\n")
    skip_without_registry(cli("invoke", "echo", "text=a", "--local", cwd=folder))
    tool, log = aitool.load(folder), []
    function = tool.method("echo").binding.function
    assert not function.private
    with closing(LocalRuntime(tool, on_log=log.append)) as local:
        result, *failures = (
            local.send(function, httpx.Request("POST", "http://fc/echo", json={"text": text}))
            for text in ("result", "now", "later")
        )
    assert result.json() == {"text": VALUE}
    assert all(reply.is_server_error for reply in failures)
    seen = "\n".join([*log, *(reply.text for reply in failures)])
    assert "Zq7" not in seen and "Wv3" not in seen
    assert "printed" in seen and "401 for url: /v3?k=***&n=1" in seen and code.name in seen


@pytest.mark.slow
@pytest.mark.parametrize("runtime", LANGUAGES)
def test_an_error_while_the_method_is_imported_shows_no_value(cli, tmp_path, runtime):
    folder = scaffold(cli, tmp_path / "demo", 1, runtime)
    code = next(folder.glob("src/echo/index.*"))
    failing = {
        "python": "import os\nraise OSError('cannot connect to ' + os.environ['MAP'])\n",
        "nodejs": "throw new Error(`cannot connect to ${process.env.MAP}`);\n",
    }
    code.write_text(failing[runtime] + code.read_text(encoding="utf-8"), encoding="utf-8")
    variables = f"environmentVariables:\n        MAP: {VALUE}\n      memorySize"
    edit(folder / "src/s.yaml", "memorySize", variables)
    outcome = cli("invoke", "echo", "text=a", "--local", cwd=folder)
    assert outcome.code != 0
    assert "cannot connect to ***" in outcome.err and code.name in outcome.err
    assert "Zq7" not in outcome.err


@pytest.mark.parametrize("runtime", ["python", "nodejs"])
def test_validate_looks_past_the_entry_file(cli, tmp_path, runtime):
    folder = scaffold(cli, tmp_path / "demo", 1, runtime)
    code = next(folder.glob("src/echo/index.*"))
    code.unlink()
    outcome = cli("validate", cwd=folder)
    assert outcome.code == 1 and f"the code folder has no {code.name}" in outcome.out


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_value_is_masked_in_each_spelling(language):
    rng = random.Random(3)
    values = [
        f"a{''.join(rng.choices('bC4 /+=&%.*([$^|-_秘😀' + chr(92) + chr(34), k=9))}z"
        for _ in range(40)
    ]
    spell = (str, quote, quote_plus, lambda value: json.dumps(value, ensure_ascii=False)[1:-1])
    texts = [f"<{encode(value)}>" for value in values for encode in spell]
    variables = {f"V{index}": value for index, value in enumerate(values)}
    assert set(masked(language, variables, texts)) == {"<***>"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_parts_of_a_url_are_masked_and_a_trace_stays_readable(language):
    folder = os.path.dirname(os.__file__)
    variables = {
        "DB": "mysql://app:hunter22@db/main",
        "HOOK_PATH": "https://im.example/robot/send?access_token=0123456789",
        "FC_REGION": "cn-hangzhou",
        "DATA": folder,
        "N": "1",
        "ON": "true",
        "P": "line",
    }
    plain = f"{folder} cn-hangzhou 1 true readline"
    texts = ["denied: hunter22", "url: /robot/send?access_token=0123456789", plain]
    expected = ["denied: ***", "url: /robot/send?access_token=***", plain]
    assert masked(language, variables, texts) == expected
