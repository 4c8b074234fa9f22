"""A new user builds a real tool, and edits no description by hand."""

import asyncio
import base64
from contextlib import closing

import httpx
import pytest
from fastmcp import Client as McpClient

import aitool
from aitool.invoke.local import LocalRuntime
from support.five_methods import KEY, PDF, PNG, rates_api, write_tool
from support.platforms import IS_WINE
from support.scaffolds import RUNNABLE, skip_without_registry, snapshot
from support.serving import serving

STOPS = [
    {"city": "杭州", "arrival": "2027-01-02", "nights": 2},
    {"city": "苏州", "arrival": "2027-01-04"},
]
WRONG = [
    ("plan_trip", {"stops": [{"city": "a", "arrival": "2027-02-30"}]}, "arrival"),
    ("plan_trip", {"stops": [{"city": "a", "arrival": "2027-01-02", "nights": 0}]}, "nights"),
    ("count_pages", {"pdf": "report.pdf"}, "pdf"),
    ("chart", {"values": []}, "values"),
    ("rate", {"currency": "GBP"}, "currency"),
    ("slow_job", {"seconds": True}, "seconds"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
def test_five_methods(cli, tmp_path, spec, runtime):
    if IS_WINE and runtime == "nodejs":
        pytest.skip("Wine fails `fetch` in a function, which lacks tests/windows/keep_alive.cjs")
    with rates_api() as url:
        folder = write_tool(cli, tmp_path / "demo", spec, runtime, url)
        before = snapshot(folder)
        stale = cli("sync", "--check", cwd=folder)
        skip_without_registry(stale)
        assert stale.code == 1 and snapshot(folder) == before, stale.err
        assert cli("sync", cwd=folder).code == 0
        assert cli("sync", "--check", cwd=folder).out == "6 methods match their code.\n"
        assert cli("validate", "--format", "json", cwd=folder).json["findings"] == []
        assert not any(KEY.encode() in (file or b"") for file in snapshot(folder / "src").values())

        pdf = tmp_path / "报告 1.pdf"
        pdf.write_bytes(PDF)
        pages = {"pages": 2, "type": "application/pdf", "name": pdf.name}
        assert cli("invoke", "count_pages", f"pdf=@{pdf}", "--local", cwd=folder).json == pages
        tool = aitool.load(folder)
        with aitool.Client(tool, aitool.Local()) as client:
            chart = client.call("chart", {"values": [1, 2]})
            assert (chart.content_type, chart.value) == ("image/png", PNG + b"\1\2")
            assert chart.headers["content-disposition"].endswith("''%E5%9B%BE.png")
            trip = client.call("plan_trip", {"stops": STOPS})
            assert trip.value == {"nights": 3, "year": 2027}
            assert client.call("rate").value == {"USD": 7.1}
            assert client.call("slow_job", {"seconds": 0.05}).value == "done"
            assert chart.warnings == trip.warnings == []

    with closing(LocalRuntime(tool)) as functions:

        def post(name, arguments):
            request = httpx.Request("POST", f"http://fc/{name}", json=arguments)
            return functions.send(tool.method(name).binding.function, request)

        for name, arguments, place in WRONG:
            reply = post(name, arguments)
            assert reply.status_code == 400 and place in reply.json()["error"], name
        reply = post("chart", {"values": [3]})
        assert (reply.headers["content-type"], reply.content) == ("image/png", PNG + b"\3")

    async def ask(url):
        async with McpClient(f"{url}/mcp") as client:
            file = f"data:application/pdf;name=a.pdf;base64,{base64.b64encode(PDF).decode()}"
            counted = await client.call_tool("count_pages", {"pdf": file})
            return counted.content[0], (await client.call_tool("chart", {"values": [4]})).content[0]

    with serving(folder, "--local") as served:
        counted, picture = asyncio.run(ask(served.url))
    assert '"application/pdf"' in counted.text and '"a.pdf"' in counted.text
    assert (picture.type, base64.b64decode(picture.data)) == ("image", PNG + b"\4")
