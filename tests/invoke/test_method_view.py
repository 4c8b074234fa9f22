"""`list METHOD`, `invoke METHOD --help`, and text and files as arguments."""

import json
import re
import shlex
import subprocess

import pytest

import aitool
from aitool.cli.method_view import as_json
from aitool.documents import read
from aitool.invoke.arguments.example import example_call
from support.local_projects import PYTHON, write_project
from support.paths import SHARED, needs_shared, write_tree
from support.platforms import IS_WINDOWS, needs_sh

SHOP = r"""
name: shop
schema:
  openapi: 3.0.3
  info: {title: shop, version: "1"}
  servers: [{url: "http://127.0.0.1:9"}]
  paths:
    /orders/{shop}:
      post:
        operationId: order
        description: Places an order.
        parameters:
          - {name: shop, in: path, required: true, schema: {pattern: '^[A-Z]{2}-\d{4}$'}}
          - {name: limit, in: query,
             schema: {type: integer, minimum: 5, maximum: 50, default: 10}}
          - {name: api_key, in: header, required: true,
             schema: {type: string, default: hunter2, example: hunter2}}
        requestBody:
          required: true
          content:
            application/json:
              schema:
                type: object
                required: [items, pay, note]
                properties:
                  note: {type: string, example: "it's $HOME `x` 你好"}
                  items: {type: array, minItems: 2, items: {$ref: "#/components/schemas/Item"}}
                  tags: {type: array, items: {type: string, enum: [a, b]}}
                  pay:
                    oneOf:
                      - {type: object, required: [card],
                         properties: {card: {type: string, minLength: 12},
                                      pin: {type: string, format: password, default: hunter2}}}
                      - {type: string, enum: [cash]}
        responses:
          "200": {description: ok,
                  content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}}
  components:
    schemas:
      Item:
        type: object
        required: [sku, price]
        properties:
          sku: {type: string, description: Stock code.}
          price: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 0.5}
          parts: {type: array, items: {$ref: "#/components/schemas/Item"}}
"""


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path, {"toolset.yaml": SHOP})


def test_one_method_is_shown_in_full(cli, shop):
    outcome = cli("list", "order")
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    for line in (
        "limit integer, at least 5, at most 50, default 10",
        "items array of object, required, 2 or more items",
        "price number, required, more than 0, at most 0.5",
        "parts array of object, fields as in items",
        'tags array of string, each: one of "a" | "b"',
        "card string, required, length at least 12",
        '(option 2) string, always "cash"',
        "parts array of object, fields as in result",
    ):
        assert line in lines
    assert cli("invoke", "order", "--help").out == outcome.out
    assert cli("invoke", "-h", "order", "-C", shop, cwd=shop.parent).out.startswith("order  (POST")
    assert "hunter2" not in outcome.out + cli("list", "order", "--json").out


@needs_sh
def test_the_example_passes_through_a_shell_and_the_check(cli, shop):
    view = cli("list", "order", "--json").json
    example = view.pop("example")
    assert view == cli("list", "--json").json["methods"][0]
    script = "aitool() { printf '%s\\0' \"$@\"; }; " + example["command"]
    words = subprocess.check_output(["sh", "-c", script], encoding="utf-8").split("\0")[:-1]
    outcome = cli(*words, "--dry-run")
    assert (outcome.code, example["valid"]) == (0, True)
    assert "it's $HOME `x` 你好" in outcome.out


def split_command(command):
    """On Windows the command is written for PowerShell, where a quote is doubled."""
    if not IS_WINDOWS:
        return shlex.split(command)
    words = re.findall(r"'((?:[^']|'')*)'|(\S+)", command)
    return [bare or quoted.replace("''", "'") for quoted, bare in words]


@pytest.mark.parametrize(
    "value", ["@someone", "", "a\nb\x1b", "[x]", "007", ["a,b"], ["[1]"], [], [[1]], {"a": 1}, True]
)
@pytest.mark.parametrize("name", ["v", "-v", "a=b", "a b", "v:"])
def test_awkward_names_and_values_arrive(cli, greet, spec1, name, value):
    field = {"name": name, "required": True, "input_schema": {"const": value}}
    spec1(f"  - {json.dumps(field)}\n")
    example = cli("list", "greet", "--json").json["example"]
    words = split_command(example["command"])[3:-1]
    assert greet(*words).json[name] == value


def test_an_example_that_does_not_pass_says_so(cli, spec1):
    spec1("  - {name: n, type: integer, required: true, min: 5, max: 1}\n")
    assert "No valid values were found" in cli("list", "greet").out
    assert cli("list", "greet", "--json").json["example"]["valid"] is False


@needs_shared
@pytest.mark.slow
def test_every_method_of_the_public_samples_has_a_valid_example(tmp_path):
    invalid, count = [], 0
    for file in sorted((SHARED / "corpus").glob("[ot]*/*.[jy][sa]*")):
        folder = tmp_path / file.stem
        if file.parent.name == "openapi":
            toolset = json.dumps({"name": "api", "schema": read(file).data})
            write_tree(folder, {"toolset.yaml": toolset})
        else:
            write_project(folder, {"f": PYTHON}, {"f/tool-spec.yaml": file.read_bytes()})
        for method in aitool.load(folder).methods:
            count += 1
            if not example_call(method, as_json(method, None)["input_schema"]).is_valid:
                invalid.append(f"{file.name}: {method.name}")
    assert count > 200
    assert invalid == []


def test_help_without_a_usable_method_is_the_commands_own(cli, spec1):
    for words in (["--help"], ["greet", "--help"], ["f", "--function", "-h"]):
        outcome = cli("invoke", *words)
        assert (outcome.code, "--dry-run" in outcome.out) == (0, True)
    spec1()
    assert "did you mean `greet`?" in cli("invoke", "gret", "--help").err


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("greet --text hi", "text=hi"),
        ("greet --local --txt=hi", "text=hi"),
        ("--text hi greet", "text=hi"),
        ("greet --count -3 text=a", "count=-3"),
        ("greet --loud text=a", "loud=true"),
        ("--loud greet", "loud=true"),
        ("greet --text", "text=VALUE"),
        ("greet --api-key hunter2", "api_key=VALUE"),
    ],
)
def test_an_argument_written_as_an_option(invoke, spec1, words, advice):
    spec1("  - {name: api_key, type: string}\n")
    outcome = invoke(*words.split())
    assert outcome.code == 2
    assert outcome.err.endswith(f"help: write {advice}\n")


def test_an_argument_that_is_named_like_an_option(invoke, spec1):
    spec1("  - {name: url, type: string, required: true}\n")
    outcome = invoke("greet", "text=a", "--url", "http://127.0.0.1:9")
    assert outcome.code == 2
    assert "for the argument, write url=VALUE" in outcome.err


def test_a_misspelt_option_is_still_an_option(invoke, spec1):
    spec1()
    assert "--dry-run" in invoke("greet", "--dry-rum").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["你好\nworld", "你好\nworld\n", "你好\r\nworld\r\n"])
def test_text_from_a_file_as_people_save_it(greet, tmp_path, encoding, text):
    write_tree(tmp_path, {"a b.txt": text.encode(encoding)})
    assert greet("text@=a b.txt").json["text"] == "你好\nworld"


def test_a_value_from_a_file_gets_its_type(greet, tmp_path):
    write_tree(tmp_path, {"n": "7\n"})
    sent = greet("text@=n", "count@=n", "ids@=n", "ids=8").json
    assert (sent["text"], sent["count"], sent["ids"]) == ("7", 7, [7, 8])


def test_an_at_sign_in_text_stays_text(greet, tmp_path):
    assert greet("text=@someone").err == ""
    write_tree(tmp_path, {"someone": "private"})
    outcome = greet("text=@someone")
    assert outcome.json["text"] == "@someone"
    assert "text@=FILE" in outcome.err


@pytest.mark.parametrize(
    ("word", "cause"),
    [("text@=gbk", "not UTF-8"), ("text@=none", "cannot read none"), ("text@=", "names no file")],
)
def test_a_text_file_that_cannot_be_read(greet, tmp_path, word, cause):
    write_tree(tmp_path, {"gbk": "你好".encode("gbk")})
    outcome = greet(word)
    assert outcome.code == 2
    assert cause in outcome.err


def test_the_files_of_spec_1_are_shown_and_sent(cli, greet, spec1, tmp_path):
    spec1("  - {name: doc, type: file, required: true}\n  - {name: more, type: files}\n")
    write_tree(tmp_path, {"a.pdf": b"%PDF"})
    lines = [" ".join(line.split()) for line in cli("list", "greet").out.splitlines()]
    assert {"doc file, required", "more array of file"} <= set(lines)
    assert lines[-1] == "aitool invoke greet text=text doc=@FILE --local"
    sent = greet("text=a", "doc=@a.pdf", "more=@a.pdf", "more@=a.pdf").json
    assert [sent["doc"], *sent["more"]] == ["data:application/pdf;name=a.pdf;base64,JVBERg=="] * 3
