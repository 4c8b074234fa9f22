"""sync and `init --from-app` as projects grow, and what typed arguments add to a cold start."""

import shutil
import sys
from functools import partial

from harness import AITOOL, Command, compare, python
from projects import fresh_copy, package

from support.paths import write_tree

TYPED = 'import index; index.handler(b\'{"text": "a"}\', None)'
PYDANTIC = "import pydantic; pydantic.create_model('Arguments', text=(str, ...))(text='a')"
APPLICATION = """from fastapi import FastAPI
from pydantic import BaseModel
app = FastAPI()
"""
ROUTE = """
class Item{0}(BaseModel):
    name: str
    price: float | None = None
    labels: list[str] = []

@app.post("/shops/{{shop}}/items{0}", tags=["group{1}"])
def add_item_{0}(shop: int, item: Item{0}, dry: bool = False) -> Item{0}:
    "Add an item of kind {0}."
    return item
"""


def run(scratch):
    env = {"AITOOL_CACHE_DIR": str(scratch / "cache")}
    scaffolds(scratch, env)
    applications(scratch, env)

    source = scratch / "spec-1-1/src"
    shared = {"PYTHONPATH": str(source / "common-util")}
    first_call = Command([sys.executable, "-c", TYPED], source / "echo", shared)
    with_pydantic = Command([sys.executable, "-c", PYDANTIC])
    compare("A typed function's start and first call", first_call, with_pydantic, "pydantic")


def scaffolds(scratch, env):
    for spec, count in ((1, 1), (1, 10), (1, 100), (2, 10), (2, 100)):
        folder = package(scratch / f"spec-{spec}-{count}", spec, count)
        size = f"spec {spec}, {count} method{'s' * (count > 1)}"
        compare(
            f"`sync --check`, {size}", Command([AITOOL, "sync", "--check"], folder, env), runs=3
        )
        for path in (folder / "src").rglob("*.py"):
            code = path.read_text(encoding="utf-8")
            path.write_text(code.replace("city: str", "city: int"), encoding="utf-8")
        prepare = partial(fresh_copy, folder, scratch / "changed")
        from_python = python("aitool.sync()", scratch / "changed", env, before=prepare)
        compare(f"`aitool.sync`, {size}, all but echo changed", from_python, runs=3)


def applications(scratch, env):
    tool = scratch / "tool"
    clear = partial(shutil.rmtree, tool, ignore_errors=True)
    for count in (10, 100, 1000):
        code = APPLICATION + "".join(ROUTE.format(n, n % 10) for n in range(count))
        files = {"main.py": code, "requirements.txt": "fastapi\nuvicorn\n"}
        app = write_tree(scratch / f"app-{count}", files)
        size = f"FastAPI, {count:,} routes"
        init = Command([AITOOL, "init", tool, "--from-app", app], env=env, before=clear)
        compare(f"`init --from-app`, {size}", init, runs=3)
        write_tree(tool, {"src/code/main.py": code.replace("dry: bool", "count: int")})
        prepare = partial(fresh_copy, tool, scratch / "changed")
        sync = Command([AITOOL, "sync"], scratch / "changed", env, before=prepare)
        compare(f"`sync`, {size}, all changed", sync, runs=3)
