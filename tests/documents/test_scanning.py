"""Reading some lines of a file finds what reading all of them finds, even in a broken file."""

import random
from pathlib import Path

import pytest

from aitool.documents import Source
from aitool.documents.scanning import values_on

LINES = (
    *("a:", "password:", "'200':", "in:", "- name: x", "- in: header", "-", "- item", "header"),
    *("default: 1", "type: string", "text: |", "# remark", "", "b: &anchor", "c: [1,", "2]"),
    *("d: {e: 1}", "{", "}", "f： 1", "g: # remark", "\tvalue: 1", "- - h: 1", "-i: 1"),
)


def random_text(seeded):
    lines, indent = [], 0
    for _ in range(40):
        lines.append(" " * indent + seeded.choice(LINES[:4] if seeded.random() < 0.5 else LINES))
        indent = max(indent + seeded.choice((2, 2, 2, 0, 0, -2, -2, -4, 1, -1)), 0)
    return seeded.choice(("\n", "\r\n")).join(lines)


def described(values):
    return [
        (v.span, v.is_loose, [(e.key, e.has_text, e.fields) for e in v.entry.lineage()])
        for v in values
    ]


@pytest.mark.parametrize("seed", range(4))
def test_skipping_other_blocks_changes_nothing(seed):
    seeded = random.Random(seed)
    for _ in range(150):
        source = Source(Path("a.yaml"), random_text(seeded))
        every = values_on(source, range(1, 41), margin=40)
        wanted = seeded.sample(range(1, 41), 3)
        some = values_on(source, wanted, margin=40)
        assert [described(some[n]) for n in wanted] == [described(every[n]) for n in wanted]
