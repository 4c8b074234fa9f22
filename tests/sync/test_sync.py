"""What `aitool sync` changes, what it keeps, and when it refuses."""

import json
import re
from contextlib import closing

import httpx
import pytest

import aitool
from aitool.documents import read
from aitool.invoke.local import LocalRuntime
from support.five_methods import add_zod, write_method
from support.paths import needs_node, write_tree
from support.scaffolds import RUNNABLE, edit, scaffold, skip_without_registry, snapshot, text_of

pytestmark = pytest.mark.slow

BY_HAND = """\
identity: {name: echo, author: me}
description:
  human: # Shown in the console.
    en_US: Get the weather.
    zh_CN: 查询天气。
  llm: Use this for any question about rain.
parameters:
  # The main one.
  - name: city
    type: string
    required: true
    label: {en_US: City}
    human_description: {en_US: The city., zh_CN: 城市。}
    llm_description: {en_US: The city., zh_CN: 城市。}
  - name: unit
    type: select
    form: form
    default: c  # Most users are in China.
    options:
      - {value: c, label: {zh_CN: 摄氏}}
      - {value: k, label: {zh_CN: 开尔文}}
    human_description: The unit.
  - name: token
    type: secret-input
    human_description: Your key.
  - name: days
    type: integer # Whole days only.
    max: 7
    human_description: How many days.
output_schema:
  type: object
  properties: {rain: {type: boolean, description: Whether it rains.}}
"""
TYPED = '''
from typing import Literal

def run(town: str, token: str = "", unit: Literal["f", "c"] = "c", hours: float = 2) -> dict:
    """Get the forecast.

    Args:
        town: The city.
        hours: Time span.
    """
'''


@pytest.fixture
def demo(cli, tmp_path):
    return scaffold(cli, tmp_path / "demo")


def synced(cli, folder, spec, code, runtime="python"):
    write_method(folder, spec, runtime, "echo", code)
    outcome = cli("sync", cwd=folder)
    skip_without_registry(outcome)
    assert outcome.code == 0, outcome.err
    assert cli("sync", "--check", cwd=folder).code == 0
    return outcome


@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
def test_what_init_and_add_write_is_in_sync(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    text = 'Say """hi""" \\n\nto 他们\'s "cat"\n\nAnd: more.\n\nExamples:\n  pick a\n\nNever twice.'
    kinds = ("from:date", "unit:c|华氏", "pdf:file", "all:file[]", "x:object", f"a={text}")
    options = [f"--arg={kind}" for kind in kinds] + ["--optional=tags:a|b[]"]
    assert cli("add", "pick", "--description", text, *options, cwd=folder).code == 0
    outcome = cli("sync", "--check", "--json", cwd=folder)
    skip_without_registry(outcome)
    assert (outcome.json["methods"], outcome.json["files"]) == (["echo", "pick"], [])
    assert cli("validate", "--strict", cwd=folder).code == cli("test", cwd=folder).code == 0
    assert aitool.load(folder).method("pick").output in (None, {"type": "object"})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_keeps_what_code_cannot_say(cli, demo, newline):
    path = demo / "src/echo/tool-spec.yaml"
    path.write_bytes(BY_HAND.replace("\n", newline).encode())
    outcome = synced(cli, demo, 1, TYPED)
    expected = BY_HAND.replace("the weather", "the forecast").replace("name: city", "name: town")
    expected = expected.replace("      - {value: c,", "      - value: f\n      - {value: c,")
    expected = expected.replace("- {value: k", "# - {value: k")
    start, end = expected.index("  - name: days"), expected.index("output_schema")
    hours = "  - name: hours\n    type: number\n    required: false\n    default: 2\n" + "".join(
        f"    {key}_description:\n      en_US: Time span.\n" for key in ("human", "llm")
    )
    expected = expected[:start] + hours + "  # Whole days only.\n" + expected[end:]
    assert text_of(path) == expected.replace("\n", newline)
    assert "renamed parameters > town (was: city)" in outcome.out
    assert "(was: Get the weather.)" in outcome.out and "zh_CN" in outcome.err


def test_a_removed_argument_keeps_its_translation_as_a_comment(cli, demo):
    path = write_tree(demo, {"src/echo/tool-spec.yaml": BY_HAND}) / "src/echo/tool-spec.yaml"
    synced(cli, demo, 1, "def run() -> dict: ...")
    assert aitool.load(demo).method("echo").arguments == ()
    assert all(words in text_of(path) for words in ("城市。", "摄氏", "The main one", "in China"))


def test_a_scaffolds_own_texts_are_not_kept(cli, demo):
    assert synced(cli, demo, 1, 'def run(city: str):\n    "查询天气。"').err.count("warning") == 0
    method = aitool.load(demo).method("echo")
    assert method.model_description.by_language == {"zh": "查询天气。"}
    assert not method.arguments[0].description
    assert "要原样返回" not in text_of(demo / "src/echo/tool-spec.yaml")


@pytest.mark.parametrize("spec", [1, 2])
def test_untyped_code_changes_nothing(cli, tmp_path, spec):
    folder = scaffold(cli, tmp_path / "demo", spec)
    before = {name: text for name, text in snapshot(folder).items() if name.endswith(".yaml")}
    assert "no type hints" in synced(cli, folder, spec, 'def run(text):\n    "A note."').err
    assert cli("sync", "echo", cwd=folder).code == 2
    reminder = '"""Keep the arguments and the result in sync with tool-spec.yaml."""'
    synced(cli, folder, spec, f"def run(text: str):\n    {reminder}")
    synced(cli, folder, spec, "def run(**others) -> dict: ...")
    assert before.items() <= snapshot(folder).items()


@pytest.mark.parametrize("spec", [1, 2])
def test_no_secret_default_is_written(cli, tmp_path, spec):
    folder = scaffold(cli, tmp_path / "demo", spec)
    (folder / ".env").write_text("HOOK=https://example.com/h/9f8e7d6c5b4a39281706\n", "utf-8")
    heading = "      environmentVariables:\n"
    at = "      code: ./echo\n" if spec == 1 else heading
    edit(folder / "src/s.yaml", at, at + heading * (spec == 1) + "        HOOK: ${env('HOOK')}\n")
    code = """
import dataclasses, datetime, os
@dataclasses.dataclass(frozen=True)
class Login:
    password: str = "hunter-two"
def run(api_key: str = "plain-word", to: str = os.environ["HOOK"], login: Login = Login(),
        other: str = "LTAI" + "5tAbCdEfGh123456", day: datetime.date = datetime.date.today(),
        size: int = 5): ...
"""
    synced(cli, folder, spec, code)
    (path,) = folder.glob("src/*/tool*.yaml")
    assert [n.value for n in read(path).root.walk() if n.key == "default"] == [5]
    before = text_of(path)
    edit(folder / "src/s.yaml", "HOOK: ", "HOOK_TOKEN: ")
    code = 'import os, typing\ndef run(to: typing.Literal[os.environ["HOOK_TOKEN"]]): ...'
    write_method(folder, spec, "python", "echo", code)
    outcome = cli("sync", cwd=folder)
    assert outcome.code == 2 and "9f8e7d" not in outcome.err and text_of(path) == before


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def run(:", "SyntaxError"),
        ("import missing_package", 'greet/index.py", line 2'),
        ("import os; os._exit(0)", "exited with code 0"),
        ("import threading\ndef run(lock: threading.Thread): ...", "`lock`: the hint Thread"),
        ("def run(a: 'Unknown'): ...", "greet/index.py:2: name 'Unknown'"),
        ("def run(*words: str): ...", "`words` is variadic"),
    ],
)
def test_one_failure_changes_no_file(cli, demo, code, said):
    cli("add", "greet", cwd=demo)
    write_method(demo, 1, "python", "echo", TYPED)
    write_method(demo, 1, "python", "greet", code)
    before = snapshot(demo)
    outcome = cli("sync", cwd=demo)
    assert outcome.code == 2 and said in outcome.err.replace("\\", "/")
    assert snapshot(demo) == before
    assert cli("sync", "echo", "--json", cwd=demo).json["written"] is True
    assert "did you mean `echo`" in cli("sync", "ecko", cwd=demo).err


@pytest.mark.parametrize("spec", [1, 2])
def test_pydantic_and_recursive_classes(cli, tmp_path, spec):
    folder = scaffold(cli, tmp_path / "demo", spec)
    with next(folder.glob("src/*/requirements.txt")).open("a", encoding="utf-8") as file:
        file.write("pydantic\n")
    code = '''
from __future__ import annotations
import datetime, pydantic

class Task(pydantic.BaseModel):
    """A task.

    Attributes:
        due: The last day.
        parts: Its subtasks.
    """
    due: datetime.date | None = None
    parts: list[Task] = []

def run(task: Task, limit: float = pydantic.Field(1, gt=0, description="At most.")) -> Task:
    """Find the first subtask."""
    return task.parts[0]
'''
    synced(cli, folder, spec, code)
    (folder / "tests/echo.yaml").unlink()
    assert cli("validate", "--format", "json", cwd=folder).json["findings"] == []
    fields = aitool.load(folder).method("echo").input_schema()["properties"]
    assert fields["limit"]["exclusiveMinimum"] == 0 and fields["task"]["description"] == "A task."
    assert fields["task"]["properties"]["due"]["description"] == "The last day."
    task = 'task={"parts": [{"due": "2027-01-31"}]}'
    outcome = cli("invoke", "echo", task, "--local", cwd=folder)
    assert outcome.json == {"due": "2027-01-31", "parts": []} and "warning" not in outcome.err


def test_pydantic_gets_no_raw_bytes_and_converts_any_result(cli, demo):
    write_tree(demo, {"src/echo/requirements.txt": "pydantic\n"})
    synced(cli, demo, 1, "import datetime as d\ndef run() -> d.timedelta: return d.timedelta(3)")
    assert cli("invoke", "echo", "--local", cwd=demo).out.strip() == "P3D"
    model = "import pydantic\nclass Doc(pydantic.BaseModel):\n    content: bytes\n"
    for signature in ("(doc: list[Doc])", "() -> Doc"):
        write_method(demo, 1, "python", "echo", f"{model}def run{signature}: ...")
        outcome = cli("sync", cwd=demo)
        assert outcome.code == 2 and "use `File`" in outcome.err


def test_spec_2_adds_a_new_file_and_keeps_what_was_written_by_hand(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 2)
    path = folder / "src/code/toolset.yaml"
    own = "        description: For the model. # Tuned.\n        x-cost: 1\n"
    edit(path, "        requestBody:\n", own + "        requestBody:\n")
    edit(path, "        responses:\n", '        responses:\n          "404": {description: No.}\n')
    edit(path, "The text to send back.", "What to say.")
    write_tree(folder, {"src/code/methods/now.py": 'def run() -> bytes:\n    "Take a photo."'})
    synced(cli, folder, 2, 'def run(full_text: str) -> dict:\n    "Repeat."')
    edit(path, "application/octet-stream", "image/jpeg")
    assert cli("sync", "--check", cwd=folder).code == 0
    assert own in text_of(path) and '"404": {description: No.}' in text_of(path)
    tool = aitool.load(folder)
    (words,) = tool.method("echo").arguments
    assert (words.name, words.description.get()) == ("full_text", "What to say.")
    assert tool.method("now").description.get() == "Take a photo."


@needs_node
def test_zod_files_dates_and_results(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 1, "nodejs")
    add_zod(folder / "src/echo/package.json")
    code = """
const { z } = require('zod');
const { answer } = require('common-util');
exports.input = z.object({ files: z.array(z.file().max(5)), at: z.date().nullish() }).describe('Go.');
exports.output = z.object({ year: z.int(), name: z.string() });
const run = ({ files, at }) => ({ year: at.getUTCFullYear(), name: files[0].name });
exports.handler = async (event) => answer(event, run, exports.input);
"""  # noqa: E501
    write_tree(folder, {"src/echo/index.js": code, "a.txt": "hi"})
    skip_without_registry(cli("sync", cwd=folder))
    data = read(folder / "src/echo/tool-spec.yaml").data
    assert data["parameters"][0] == {"name": "files", "type": "files", "required": True}
    assert data["output_schema"]["properties"]["year"] == {"type": "integer"}
    call = ("invoke", "echo", "at=2027-01-31T00:00:00Z", "--local")
    assert cli(*call, "files=@a.txt", cwd=folder).json == {"year": 2027, "name": "a.txt"}
    assert "BadArguments" in cli(*call, "files=@LICENSE", cwd=folder).err


@needs_node
def test_a_zod_union_gets_the_branch_that_was_meant(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 1, "nodejs")
    add_zod(folder / "src/echo/package.json")
    code = """
const { z } = require('zod');
const { answer } = require('common-util');
const at = (kind, type) => z.object({ kind: z.literal(kind), at: type });
exports.input = z.object({
  docs: z.array(z.union([z.url(), z.file(), z.literal('auto')])),
  times: z.array(z.union([z.date(), z.literal('now')])),
  events: z.array(z.discriminatedUnion('kind', [at('a', z.date()), at('b', z.string())])),
});
const run = ({ docs, times, events }) =>
  [...docs, ...times, ...events.map((event) => event.at)].map((value) => value.constructor.name);
exports.handler = async (event) => answer(event, run, exports.input);
"""
    write_tree(folder, {"src/echo/index.js": code})
    skip_without_registry(cli("sync", cwd=folder))
    day = "2027-01-31T00:00:00Z"
    arguments = {
        "docs": ["https://example.com/a.pdf", "data:text/plain;base64,aGk=", "auto", "aGk="],
        "times": ["now", day],
        "events": [{"kind": "b", "at": day}, {"kind": "a", "at": day}],
    }
    words = [f"{name}={json.dumps(value)}" for name, value in arguments.items()]
    outcome = cli("invoke", "echo", *words, "--local", cwd=folder)
    assert outcome.json == ["String", "File", "String", "File", "String", "Date", "String", "Date"]


COMPUTED = {
    "python": """
import dataclasses, enum, os, time
from decimal import Decimal
class Unit(enum.Enum):
    C = "c"
HOUR = 60 * 60
DAY = 24 * HOUR
SIZE = int(os.environ.get("SIZE", 10))
MODE = 1
if os.environ.get("STAGING"):
    MODE = 2
@dataclasses.dataclass
class Page:
    count: int = dataclasses.field(default=SIZE)
    start: int = dataclasses.field(default=1)
def run(page: Page, size: int = SIZE, dry_run: bool = os.getenv("DRY") == "true", mode: int = MODE,
        *, year: int = time.gmtime().tm_year, age: int = DAY, unit: Unit = Unit.C,
        price: Decimal = Decimal("1.5")): ...
""",
    "nodejs": """
const DAY = 24 * 60 * 60;
const SIZE = Number(process.env.SIZE ?? 10);
const size = { type: 'integer', default: SIZE };
const input = { type: 'object', properties: {
  page: { type: 'object', properties: { count: { ...size }, start: { default: 1 } } },
  size,
  dry_run: { type: 'boolean', default: process.env.DRY === 'true' },
  year: { type: 'integer', default: new Date().getFullYear() },
  age: { type: 'integer', default: DAY },
  unit: { type: 'string', default: 'c' },
  price: { type: 'number', default: 1.5 },
} };
const description = 'Go.';
function run() {}
""",
}


@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
def test_no_computed_default_is_written(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    other = "def run(size: int = 3, age: int = int(str(1))): ..."
    if runtime == "python":
        cli("add", "other", cwd=folder)
        write_method(folder, spec, runtime, "other", other)
    synced(cli, folder, spec, COMPUTED[runtime], runtime)
    tool = aitool.load(folder)
    fields = tool.method("echo").input_schema()["properties"]
    fields |= fields["page"]["properties"]
    defaults = {name: schema["default"] for name, schema in fields.items() if "default" in schema}
    assert defaults == {"age": 86400, "unit": "c", "price": 1.5, "start": 1}
    assert runtime != "python" or tool.method("other").arguments[0].schema["default"] == 3


@pytest.mark.parametrize("name", ["order_id", "max_price"])
def test_a_new_argument_takes_no_text_from_a_removed_one(cli, demo, name):
    path = demo / "src/echo/tool-spec.yaml"
    old = "[{name: min_price, type: string, llm_description: In yuan.}, {name: b, description: B.}]"
    path.write_text(f"identity: {{name: echo}}\nparameters: {old}\n", encoding="utf-8")
    outcome = synced(cli, demo, 1, f"def run({name}: str): ...")
    (argument,) = aitool.load(demo).method("echo").arguments
    assert argument.name == name and not argument.model_description
    assert "min_price (was: In yuan.)" in outcome.out and "b (was: B.)" in outcome.out
    assert re.search("#.*In yuan", text_of(path))


def test_a_docstring_entry_for_no_parameter_is_reported(cli, demo):
    code = 'def run(city: str):\n    """Find.\n\n    Args:\n        town: Its name.\n    """'
    assert "describes `town`, which is no parameter" in synced(cli, demo, 1, code).err


def test_spec_2_keeps_no_paragraph_or_limit_that_the_code_dropped(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 2)
    path = folder / "src/code/toolset.yaml"

    def said():
        return aitool.load(folder).method("echo").model_description.get()

    synced(cli, folder, 2, 'def run(tags: list[str]):\n    "Order.\\n\\nIn yuan."')
    assert said() == "Order.\n\nIn yuan."
    edit(path, "type: array\n", "type: array\n" + " " * 20 + "uniqueItems: true\n")
    assert "In yuan." in synced(cli, folder, 2, 'def run(tags: list[str]):\n    "Order."').out
    assert said() == "Order." and "uniqueItems" not in text_of(path)

    # A description that does not repeat the summary may be the rest of a docstring, or a person's.
    edit(path, "summary: Order.\n", "summary: Order.\n        description: Ask first.\n")
    outcome = synced(cli, folder, 2, 'def run(tags: list[str]):\n    "Order.\\n\\nAsk first."')
    assert "matches" in outcome.out
    outcome = synced(cli, folder, 2, 'def run(tags: list[str]):\n    "Buy."')
    assert said() == "Buy.\n\nAsk first." and "check its `description`" in outcome.err


@pytest.mark.parametrize("spec", [1, 2])
def test_async_calls_share_one_loop_and_nan_is_null(cli, tmp_path, spec):
    folder = scaffold(cli, tmp_path / "demo", spec)
    code = """
import asyncio, sys
loops = set()
async def run(text: str) -> dict:
    loops.add(asyncio.get_running_loop())
    path = sys.modules["flask"].request.path if "flask" in sys.modules else "/echo"
    return {"text": f"{len(loops)} {path}", "mean": float("nan")}
"""
    write_method(folder, spec, "python", "echo", code)
    skip_without_registry(cli("invoke", "echo", "text=a", "--local", cwd=folder))
    tool = aitool.load(folder)
    function = tool.method("echo").binding.function
    request = httpx.Request("POST", "http://fc/echo", json={"text": "a"})
    with closing(LocalRuntime(tool)) as local:
        results = [local.send(function, request).json() for _ in range(3)]
    assert results == [{"text": "1 /echo", "mean": None}] * 3


def test_a_project_whose_shared_code_converts_nothing(cli, demo):
    shared = "import json\n\ndef answer(event, run):\n    return run(**json.loads(event))\n"
    write_tree(demo, {"src/common-util/common_util.py": shared})
    (demo / "src/common-util/type_hints.py").unlink()
    assert "Older projects" in cli("add", "when", "--arg=day:date", cwd=demo).err
    assert cli("add", "mail", "--arg=from", cwd=demo).code == 0
    assert cli("invoke", "mail", "from=a", "--local", cwd=demo).json == {"from": "a"}
    assert "plain JSON" in synced(cli, demo, 1, TYPED).err


@pytest.mark.parametrize("argument", ["a:x|", "a:x|x", "a:x,y", "from_", "a:files"])
def test_add_refuses_a_wrong_type(cli, demo, argument):
    before = snapshot(demo)
    assert cli("add", "greet", "--arg", argument, cwd=demo).code == 2
    assert snapshot(demo) == before
