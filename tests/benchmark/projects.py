"""Projects of any size, for the cases that have no peer."""

import shutil

from aitool.scaffold.new_method import add_method
from aitool.scaffold.package import create
from aitool.scaffold.sketch import sketch
from support.paths import write_tree


def package(folder, spec=1, methods=1, files=0):
    """A Python scaffold, with `files` of data in its first function."""
    create(folder, spec=spec, runtime="python", name="demo", description="A tool to time.")
    for index in range(1, methods):
        add_method(folder, sketch(f"method_{index}", None, ["city", "day:date"], []))
    data = {f"src/echo/data/{index // 50}/{index}.txt": "x" * 2000 for index in range(files)}
    return write_tree(folder, data)


def fresh_copy(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".aitool"))
