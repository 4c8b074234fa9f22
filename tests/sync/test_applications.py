"""`init --from-app`, and `sync` from an application's own OpenAPI."""

import json
import re
import shutil
import subprocess

import pytest

import aitool
from support.paths import needs_node, write_tree
from support.scaffolds import edit, skip_without_registry, snapshot, text_of

pytestmark = pytest.mark.slow

KEY = "k3y-of-the-shop-0042"
SHOP = '''\
import os

from fastapi import APIRouter, FastAPI, UploadFile

from .models import Item

app = FastAPI(title="Shop", openapi_url=None)
admin = APIRouter(prefix="/admin", tags=["admin"])


@app.get("/items/{number}", tags=["public"])
def read_item(number: int, via: str = os.environ["SHOP_KEY"]) -> Item:
    """Get one item."""
    return Item(name=str(number))


@app.put("/photo", tags=["public"])
def upload(file: UploadFile):
    return {"type": file.content_type}


@admin.delete("/all")
def wipe(): ...


app.include_router(admin)
'''
FILES = {
    "shop/__init__.py": "",
    "shop/main.py": SHOP,
    "shop/models.py": "from pydantic import BaseModel\n\nclass Item(BaseModel):\n    name: str\n",
    "shop/logo.png": b"\x89PNG\xff",
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["fastapi"]\n',
    ".gitignore": "*.db\n",
}
NOT_COPIED = {
    ".env": f"SHOP_KEY={KEY}\nUNUSED=1\n",
    "users.db": "",
    "tls.pem": "-----BEGIN PRIVATE KEY-----",
    "py/pyvenv.cfg": "",
}
API = {
    "openapi": "3.0.3",
    "info": {"title": "Hi", "version": "1"},
    "servers": [{"url": "http://localhost:5000/v1"}],
    "paths": {
        "/hi": {
            "get": {
                "operationId": "hi",
                "summary": "Greet.",
                "responses": {"200": {"description": "The greeting."}},
            }
        }
    },
}
FLASK = "import flask\napp = flask.Flask(__name__)\napp.get('/v1/hi')(lambda: {'hi': 1})\n"
EXPRESS = "const app = require('express')();\napp.get('/v1/hi', (_, r) => r.json({ hi: 1 }));\n"
MANIFEST = '{"dependencies": {"express": "^5.1.0"}, "scripts": {"start": "node web.js"}}'


def adopted(cli, tmp_path, *options):
    write_tree(tmp_path / "app", FILES | NOT_COPIED)
    outcome = cli("init", "tool", "--from-app", "app/shop/main.py", *options)
    skip_without_registry(outcome)
    assert outcome.code == 0, outcome.err
    return tmp_path / "tool"


def small_app(cli, tmp_path, code, *options, files=None):
    """Adopt an application of one file, and return the copy of that file."""
    head = "from fastapi import *\nfrom pydantic import *\napp = FastAPI()\n"
    write_tree(tmp_path / "repo/app", {"main.py": head + code} | (files or {}))
    outcome = cli("init", "tool", "--from-app", "repo/app", *options)
    skip_without_registry(outcome)
    assert outcome.code == 0, outcome.err
    return tmp_path / "tool/src/code/main.py", outcome


def route(path, name, tag="public", text=""):
    return f"@app.get({path!r}, tags=[{tag!r}])\ndef {name}():\n    {text!r}\n"


def synced(cli):
    outcome = cli("sync", "-C", "tool")
    assert outcome.code == cli("sync", "--check", "-C", "tool").code == 0, outcome.err
    return outcome


def names(folder):
    return [method.name for method in aitool.load(folder).methods]


def test_fastapi_runs_unchanged_and_syncs(cli, tmp_path):
    folder = adopted(cli, tmp_path)
    copied = snapshot(folder / "src/code")
    assert all(copied[name] == (tmp_path / "app" / name).read_bytes() for name in FILES)
    assert copied.keys().isdisjoint(NOT_COPIED)
    assert not any(KEY.encode() in (content or b"") for content in snapshot(folder).values())
    shutil.copy(tmp_path / "app/.env", folder)
    assert names(folder) == ["read_item", "upload", "wipe"]
    assert cli("validate", cwd=folder).code == cli("sync", "--check", cwd=folder).code == 0
    assert cli("invoke", "read_item", "number=3", "--local", cwd=folder).json == {"name": "3"}
    photo = "file=@src/code/shop/logo.png"
    assert cli("invoke", "upload", photo, "--local", cwd=folder).json == {"type": "image/png"}

    toolset = folder / "src/code/toolset.yaml"
    edit(toolset, "summary: Upload", "summary: Store a photo. # For the model.")
    edit(toolset, "operationId: upload", "operationId: store_photo")
    edit(toolset, "in: path", "in: path\n            description: Its number.")
    assert cli("sync", "--check", cwd=folder).code == 0
    edit(folder / "src/code/shop/main.py", "number: int, ", "number: int, full: bool = False, ")
    edit(folder / "src/code/shop/main.py", ") -> Item:", "):")
    edit(folder / "src/code/shop/main.py", "app.include_router(admin)", "")
    assert cli("sync", cwd=folder).code == cli("sync", "--check", cwd=folder).code == 0
    assert names(folder) == ["read_item", "store_photo"]
    number, full, _ = aitool.load(folder).method("read_item").arguments
    assert (number.description.get(), full.name) == ("Its number.", "full")
    assert "Store a photo. # For the model." in text_of(toolset) and KEY not in text_of(toolset)


def test_operations_that_were_not_chosen_stay_out(cli, tmp_path):
    folder = adopted(cli, tmp_path, "--tag", "public")
    shutil.copy(tmp_path / "app/.env", folder)
    assert cli("sync", "--check", cwd=folder).code == cli("validate", cwd=folder).code == 0
    assert names(folder) == ["read_item", "upload"]


@pytest.mark.parametrize(
    ("option", "added"), [("--tag=public", ["news"]), ("--operation=items", [])]
)
def test_a_new_route_is_offered_only_if_it_was_chosen(cli, tmp_path, option, added):
    code = route("/items", "items") + route("/users/{id}", "user", "admin")
    main, _ = small_app(cli, tmp_path, code, option)
    more = route("/reset", "reset", "admin") + route("/news", "news")
    edit(main, code, code.replace("{id}", "{user_id}") + more)
    outcome = synced(cli)
    assert names(tmp_path / "tool") == ["items", *added]
    assert "reset (GET /reset)" in outcome.err and "/users" not in outcome.err
    assert cli("sync", "reset", "-C", "tool").code == 0

    edit(main, "'/users/{user_id}', tags=['admin']", "'/people/{id}', tags=['public']")
    edit(main, "'/items', tags=['public']", "'/admin/items', tags=['admin']")
    assert "`GET /users/{id}` in x-left-out matches no route" in synced(cli).err
    assert names(tmp_path / "tool") == [*added, "reset"]


def test_a_choice_from_a_given_document_holds_too(cli, tmp_path):
    write_tree(tmp_path, {"api.json": json.dumps(API)})
    code = route("/hi", "hi") + route("/reset", "reset")
    small_app(cli, tmp_path, code, "--from-openapi=api.json", "--operation=hi")
    assert "reset (GET /reset)" in synced(cli).err and names(tmp_path / "tool") == ["hi"]


def test_a_moved_route_keeps_its_name_and_text(cli, tmp_path):
    code = route("/items", "items", text="List.") + route("/old", "old", text="List.")
    code += route("/a", "both") + route("/a", "stays").replace(".get", ".put")
    main, _ = small_app(cli, tmp_path, code)
    toolset = main.with_name("toolset.yaml")
    for name in ("items", "old", "both"):
        own = f"operationId: {name.replace('items', 'goods')} # Mine.\n        description: {name}!"
        edit(toolset, f"operationId: {name}", own)
    edit(main, "/items", "/v2/items")
    edit(main, "'/a'", "'/b'")
    edit(main, route("/old", "old", text="List."), route("/new", "new", text="List."))
    assert "old!" in synced(cli).out
    methods = {method.name: method for method in aitool.load(tmp_path / "tool").methods}
    assert {name: method.model_description.get() for name, method in methods.items()} == {
        "goods": "List.\n\nitems!",
        "both": "Both\n\nboth!",
        "new": "List.",
        "stays": "Stays",
    }
    assert "goods # Mine." in text_of(toolset) and "/v2/items:" in text_of(toolset)


def test_what_the_application_no_longer_says_is_removed(cli, tmp_path):
    before = """
class Order(BaseModel):
    tags: set[str]
    link: HttpUrl = Field(deprecated=True)
from fastapi.security import APIKeyHeader
@app.post("/o", dependencies=[Depends(APIKeyHeader(name="X-Key"))], deprecated=True)
def order(order: Order, pin: str = Query(deprecated=True)):
    "Order.\\n\\nPrices are in yuan."
"""
    after = """
import os
class Order(BaseModel):
    tags: list[str]
    link: str
@app.post("/o")
def order(order: Order, pin: str, page: int = Query(1), n: int = Query(os.getpid(), alias="size")):
    "Order, in cents."
"""
    main, _ = small_app(cli, tmp_path, before)
    toolset = main.with_name("toolset.yaml")
    edit(toolset, "title: Pin", "title: Pin\n              format: password")
    stale = ("uniqueItems", "format: uri", "deprecated", "security:", "yuan")
    assert all(word in text_of(toolset) for word in stale)
    edit(main, before, after)
    assert "Prices are in yuan." in synced(cli).out
    assert [word for word in stale if word in text_of(toolset)] == []
    assert "format: password" in text_of(toolset)
    assert re.findall("default: .*", text_of(toolset)) == ["default: 1"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_what_the_repository_ignores_is_not_copied(cli, tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path / "repo"], check=True)
    rules = {".gitignore": "secrets.yaml\n*.db\n!demo.db\n", ".git/info/exclude": "mine.txt\n"}
    write_tree(tmp_path / "repo", rules)
    ignored = dict.fromkeys(("secrets.yaml", "data/users.db", "mine.txt", "a/private/b.txt"), "x")
    files = ignored | {".gitignore": "private/\n", "demo.db": ""}
    main, _ = small_app(cli, tmp_path, route("/a", "a"), files=files)
    assert snapshot(main.parent).keys() & {*ignored, "demo.db"} == {"demo.db"}


def test_settings_with_a_prefix_are_passed_on_and_others_are_named(cli, tmp_path):
    code = "config = dict(env_prefix='SHOP_')\ndb_url = cache = port = None\n" + route("/a", "a")
    dotenv = "SHOP_DB_URL=a\nSHOP_CACHE__PORT=1\nOTHER_KEY=c\n"
    main, outcome = small_app(cli, tmp_path, code, files={".env": dotenv})
    passed = re.findall(r"env\('(\w+)", text_of(main.parents[1] / "s.yaml"))
    assert passed == ["SHOP_DB_URL", "SHOP_CACHE__PORT"]
    assert "does not mention OTHER_KEY of .env" in outcome.err


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": FLASK},
        pytest.param(
            {"web.js": EXPRESS + "app.listen(3000);", "package.json": MANIFEST}, marks=needs_node
        ),
    ],
)
def test_other_frameworks_bring_a_document(cli, tmp_path, files):
    write_tree(
        tmp_path, {f"app/{n}": text for n, text in files.items()} | {"api.json": json.dumps(API)}
    )
    outcome = cli("init", "tool", "--from-app", "app")
    skip_without_registry(outcome)
    assert outcome.code == 2 and "--from-openapi" in outcome.err
    assert not (tmp_path / "tool").exists()
    assert cli("init", "tool", "--from-app", "app", "--from-openapi", "api.json").code == 0
    assert cli("validate", "--strict", "tool").code == 0
    assert cli("invoke", "hi", "--local", "-C", "tool").json == {"hi": 1}


@needs_node
def test_any_server_may_publish_its_document(cli, tmp_path):
    serve = f"(_, r) => r.end(JSON.stringify({json.dumps(API)}))"
    write_tree(tmp_path, {"server.js": f"require('http').createServer({serve}).listen(8080);"})
    assert cli("init", "tool", "--from-app", ".", "--json").json["methods"] == ["hi"]
    edit(tmp_path / "tool/src/code/server.js", "Greet.", "Say hello.")
    assert "(was: Greet.)" in cli("sync", "-C", "tool").out


@pytest.mark.parametrize(
    ("files", "path", "said"),
    [
        ({}, "nowhere", "was not found"),
        ({"app/notes.txt": ""}, "app", "no application was found"),
        ({"app/main.ts": ""}, "app/main.ts", "compile TypeScript"),
        ({"app/main.py": FLASK, "app/.gitignore": "main.py"}, "app", ".gitignore excludes it"),
        *(
            ({"app/main.py": FLASK, f"app/{name}": text}, "app", "list them in a requirements.txt")
            for name, text in (
                ("pyproject.toml", '[tool.poetry.dependencies]\nflask = "*"'),
                ("pyproject.toml", '[project]\ndynamic = ["version", "dependencies"]'),
                ("Pipfile", '[packages]\nflask = "*"'),
            )
        ),
        ({"app/main.py": "import gone\n" + FLASK}, "app", 'app/main.py", line 1'),
    ],
)
def test_what_cannot_be_adopted(cli, tmp_path, files, path, said):
    write_tree(tmp_path, files)
    outcome = cli("init", "tool", "--from-app", path)
    skip_without_registry(outcome)
    assert outcome.code == 2 and said in outcome.err.replace("\\", "/")
    assert not (tmp_path / "tool").exists()
