"""The manual says what the product does."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from support.paths import ROOT

PAGES = runpy.run_path(str(Path(__file__).with_name("generate.py")))["PAGES"]
MARKDOWN = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block, with the paragraph before it."""
    return re.findall(r"((?:^.+\n)*)\n```(\w+)\n((?s:.*?))^```", text_of(page), re.MULTILINE)


class Reader:
    """Follows a page in one shell; `...` in the expected output stands for any lines."""

    def __init__(self, cli, folder):
        self.cli, self.folder, self.commands = cli, folder, 0

    def type(self, session):
        for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", session, re.MULTILINE):
            program, *arguments = shlex.split(command)
            if program == "cd":
                self.folder /= arguments[0]
                continue
            result = self.cli(*arguments, cwd=self.folder)
            self.commands += 1
            assert (result.code != 0) == ("error" in expected), (command, result)
            for part in expected.split("...\n"):
                for line in part.splitlines():
                    assert line in (result.out + result.err).splitlines(), (command, result)

    def edit(self, name, change):
        path = self.folder / name
        path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "commands"),
    [
        ("README.md", 4),
        ("README.zh-CN.md", 4),
        ("docs/tutorial.md", 9),
        ("docs/tutorial.zh-CN.md", 9),
    ],
)
def test_a_reader_can_follow(cli, tmp_path, monkeypatch, page, commands):
    # The reader has a terminal, and the page gives no answers to questions.
    monkeypatch.setattr("aitool.cli.console.is_interactive", lambda: True)
    reader = Reader(cli, tmp_path)
    for advice, language, content in blocks(page):
        *words, file = re.findall(r"`(.*?)`", advice.partition("`s`")[0]) or [None]
        if language in ("python", "yaml"):
            reader.edit(file, lambda _, content=content: content)
        elif language == "console":
            if len(words) == 2:
                reader.edit(file, lambda old, words=words: old.replace(*words, 1))
            reader.type(content)
    assert reader.commands == commands


def test_the_chinese_tutorial_has_the_same_commands():
    english, chinese = blocks("docs/tutorial.md"), blocks("docs/tutorial.zh-CN.md")
    assert [block[1:] for block in english] == [block[1:] for block in chinese]


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_readme_has_the_test_command_of_ci(page):
    assert text_of(".ci/run").splitlines()[-1] in text_of(page)


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    assert text_of(f"docs/{page}") == PAGES[page](), "run tests/manual/generate.py"


@pytest.mark.parametrize("page", MARKDOWN, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
