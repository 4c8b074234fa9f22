"""Hints give a schema and the promised values, and the two agree."""

import asyncio
import enum
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict
from uuid import UUID

import jsonschema_rs
import pytest
from pydantic import BaseModel, Field

from aitool.dashscope import function
from aitool.type_hints import BadArguments, File, Limits, call, parse_arguments


class Unit(enum.Enum):
    CELSIUS = "c"


@dataclass
class Tree:
    label: str
    children: list["Tree"] = field(default_factory=list)


class Point(TypedDict):
    x: int
    day: NotRequired[date]


class Order(BaseModel):
    count: Annotated[int, Limits(ge=1)]
    photo: File | None = None


def taking(hint):
    def run(value: hint): ...

    return function(run)


CASES = [
    (int, 3.0, 3),
    (float, 2, 2.0),
    (Decimal, 19.9, Decimal("19.9")),
    (date, "2027-01-31", date(2027, 1, 31)),
    (time, "08:30:00Z", time(8, 30, tzinfo=UTC)),
    (datetime, "2027-01-31T08:30:00.5Z", datetime(2027, 1, 31, 8, 30, 0, 500000, UTC)),
    (UUID, str(UUID(int=1)), UUID(int=1)),
    (Unit, "c", Unit.CELSIUS),
    (Literal[1, 2], 2, 2),
    (int | str, "1", "1"),
    (date | None, None, None),
    (set[int], [1, 1], {1}),
    (tuple[str, date], ["a", "2027-01-31"], ("a", date(2027, 1, 31))),
    (dict[str, Unit], {"a": "c"}, {"a": Unit.CELSIUS}),
    (Point, {"x": 1, "day": "2027-01-31"}, {"x": 1, "day": date(2027, 1, 31)}),
    (Tree, {"label": "a", "children": [{"label": "b"}]}, Tree("a", [Tree("b")])),
    (list[Order], [{"count": 1, "photo": "aGk="}], [Order(count=1, photo=File(b"hi"))]),
    (Annotated[int | None, Limits(gt=0, le=2)], 2, 2),
    (Annotated[list[str], Limits(max_length=1)], ["a"], ["a"]),
    (Annotated[str, Limits(pattern="^a", min_length=2)], "ab", "ab"),
    (Annotated[int, Field(ge=1)], 1, 1),
]


@pytest.mark.parametrize(("hint", "given", "promised"), CASES)
def test_a_value_becomes_what_its_hint_promises(hint, given, promised):
    declared = taking(hint)
    assert jsonschema_rs.is_valid(declared.parameters, {"value": given})
    value = declared.checked({"value": given})["value"]
    assert value == promised and type(value) is type(promised)


@pytest.mark.parametrize("hint", [case[0] for case in CASES] + [File, bool])
def test_the_schema_and_the_conversion_agree(hint):
    rng, declared = random.Random(1), taking(hint)
    pool = [case[1] for case in CASES] + [0, -1, 1.5, True, "x", "", [], {}, "2027-02-30", 1e300]
    pool += [[rng.choice(pool)] for _ in range(20)]
    pool += [{rng.choice(["x", "label", "count"]): rng.choice(pool)} for _ in range(40)]
    validator = jsonschema_rs.validator_for(declared.parameters, validate_formats=True)
    for given in pool:
        try:
            declared.checked({"value": given})
            is_accepted = True
        except BadArguments as error:
            assert "value" in str(error)
            is_accepted = False
        # Conversion also takes numbers as text, and pydantic is more lenient still.
        is_lenient = isinstance(given, str) or "Order" in repr(hint) or "FieldInfo" in repr(hint)
        is_lenient = is_lenient or '"1"' in json.dumps(given) or given == 1e300
        is_valid = validator.is_valid({"value": given})
        assert is_accepted == is_valid or is_lenient, given


@pytest.mark.parametrize(
    "docstring",
    [
        "Do it\nwell.\n\nArgs:\n    from_ (str): The\n        start.\n\nReturns:\n    None.",
        "Do it well.\n\nParameters\n----------\nfrom_ : str\n    The start.\n",
        "Do it well.\n\n:param str from_: The start.\n:return: None.",
        "Do it well.\n\n参数：\n    from_：The start.",
        "Do it well.\n\n参数:\n    from_（str）：The start.\n返回值：\n    无",
        "Do it well.\n\n参数：\n\u3000\u3000- `from`: The start.",
        "Do it well.\nArgs:\nfrom_ (dict(a: b)): The\nstart.\ngone: Old.\n**rest: Others.",
        "Do it well.\n\nArgs:\n    from_: The start.\n\nAttributes:\n    None\n\nReturns:",
        "Args:\nfrom_: The start.\n\nDo it well.",
        "Do it well.\n\n:param from_: The\n  start.\n:type from_: str\n:rtype: None",
        "Do it well.\n\nParameters\n---\nfrom_\n  The start.\n\nReturns\n---\nint\n  One.",
    ],
)
def test_each_style_of_docstring(docstring):
    def run(from_: str): ...

    run.__doc__ = docstring
    declared = function(run)
    assert declared.description == "Do it well."
    assert declared.parameters["properties"] == {
        "from": {"type": "string", "description": "The start."}
    }
    assert declared.checked({"from": "a"}) == {"from_": "a"}


@pytest.mark.parametrize(
    "sections",
    [
        ["Args:\n    a: First: 1.\n    b (int): The\n        second.", "Returns:\n    int: Sum."],
        ["参数：\n- a：First: 1.\n- b（int）：The second.", "返回：\n    Sum."],
        [":param a: First: 1.", ":param int b: The\n    second.", ":return: Sum."],
        [
            "Parameters\n----------\na : int\n    First: 1.\nb\n    The second.",
            "Returns\n-------\nint\n    Sum.",
        ],
    ],
)
def test_all_other_text_of_a_docstring_is_the_description(sections):
    others = {
        "Warning:\n    It cannot\n    be undone.": "Warning: It cannot be undone.",
        "注意：只能删除\n最近的订单。": "注意：只能删除最近的订单。",
        "Ask the user first.": "Ask the user first.",
        "Notes\n-----\nIt is slow.": "Notes\n-----\nIt is slow.",
        "Example:\n    >>> run(1, 2)\n    3": "Example:\n    >>> run(1, 2)\n    3",
        ":raises KeyError: If unknown.": ":raises KeyError: If unknown.",
    }
    rng = random.Random(2)
    for _ in range(40):

        def run(a: int, b: int): ...

        parts = rng.sample([*sections, *others], len(sections) + len(others))
        run.__doc__ = "\n\n".join(["Add.", *parts])
        declared = function(run)
        assert declared.description.split("\n\n")[1:] == [others[p] for p in parts if p in others]
        texts = [field["description"] for field in declared.parameters["properties"].values()]
        assert texts == ["First: 1.", "The second."]


def test_async_calls_overlap_on_one_loop_that_outlives_an_exit():
    barrier = asyncio.Barrier(4)

    async def run(stop: bool = False):
        if stop:
            raise SystemExit
        return await asyncio.wait_for(barrier.wait(), 30)

    for _ in range(2):
        with ThreadPoolExecutor(4) as pool:
            assert sorted(pool.map(call, [run] * 4, [{}] * 4)) == [0, 1, 2, 3]
        with pytest.raises(SystemExit):
            call(run, {"stop": True})


@pytest.mark.parametrize(
    ("text", "content", "media_type", "name"),
    [
        ("aGk=", b"hi", "application/octet-stream", ""),
        ("data:text/plain;name=..%2F..%2Fa.txt,h%69", b"hi", "text/plain", "a.txt"),
        ("data:;name=C%3A%5Cb.png;base64,_w==", b"\xff", "image/png", "b.png"),
        ("data:a\r\nb;name=..;base64,", b"", "application/octet-stream", ""),
    ],
)
def test_files(text, content, media_type, name):
    file = taking(File).checked({"value": text})["value"]
    assert (file, file.media_type, file.name) == (content, media_type, name)


def test_a_call_keeps_digits_and_returns_json():
    def run(price: Decimal, other, unit: Unit = Unit.CELSIUS):
        assert type(other) is float
        return {date(2027, 1, 31): [price, unit, Tree("a"), b"hi", Order(count=1)]}

    assert call(run, parse_arguments('{"price": 19.90, "other": 1.0, "unit": null}')) == {
        "2027-01-31": [
            *("19.90", "c", {"label": "a", "children": []}),
            *("data:application/octet-stream;base64,aGk=", {"count": 1, "photo": None}),
        ]
    }


@pytest.mark.parametrize("number", ["NaN", "1e999999999", '"inf"', '"1e999999999"', "1.5"])
def test_an_integer_is_finite_and_whole(number):
    with pytest.raises(BadArguments, match="'value' must be an integer"):
        call(taking(int).run, parse_arguments(f'{{"value": {number}}}'))
