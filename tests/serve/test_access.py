import socket
import sys

import httpx
import pytest

from support.local_projects import PYTHON, write_project
from support.serving import serving

TOKEN = "a-token-for-this-test"
PATHS = ["/typed", "/mcp", "/openapi.json"]


def request(url, verb="POST", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx.request(
        verb, url, json={"text": "a"}, headers=headers, trust_env=False, timeout=60
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "other.example"}, 421),
        ({"host": "localhost.other.example"}, 421),
        ({"host": "other.example@localhost"}, 421),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://localhost:1"}, 403),
        ({"origin": "null"}, 403),
        ({"x_forwarded_for": "192.0.2.1"}, 403),
    ],
    ids=str,
)
def test_without_a_token_only_this_machine_is_served(servers, path, headers, status):
    assert request(servers[1].url + path, **headers).status_code == status


@pytest.mark.slow
@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "[::1]:8000", "127.0.0.1"])
def test_every_name_of_loopback_is_served(servers, host):
    response = request(f"{servers[1].url}/typed", host=host, origin=f"http://{host}")
    assert response.status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "port"), [("https://", ""), ("", ":443")])
def test_behind_a_public_url(projects, scheme, port):
    public, origin = f"{scheme}tools.example/v1/", f"{scheme}App.example{port}"
    options = ("--public-url", public, "--allow-origin", origin)
    with serving(projects[1], "--local", *options, env={"AITOOL_SERVE_TOKEN": TOKEN}) as served:
        for path in PATHS:
            assert request(served.url + path).status_code == 401
        for wrong in (TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}x", "Bearer é".encode()):
            assert request(f"{served.url}/typed", authorization=wrong).status_code == 401
        assert request(f"{served.url}/healthz", "GET", host="10.0.0.1").status_code == 200

        proxied = {"authorization": f"Bearer {TOKEN}", "host": "tools.example", "forwarded": "a"}
        document = request(f"{served.url}/openapi.json", "GET", **proxied).json()
        assert document["servers"] == [{"url": "https://tools.example/v1"}]
        assert "bearer" in str(document["components"])

        page = {"origin": "https://app.example"}
        asked = request(
            f"{served.url}/mcp", "OPTIONS", access_control_request_method="POST", **page
        )
        called = request(f"{served.url}/typed", **proxied, **page)
        for response in (asked, called):
            assert response.status_code == 200
            assert response.headers["access-control-allow-origin"] == page["origin"]
        assert TOKEN not in served.log


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--host", "0.0.0.0"), "AITOOL_SERVE_TOKEN"),
        (("--host", ""), "AITOOL_SERVE_TOKEN"),
        (("--public-url", "https://tools.example"), "AITOOL_SERVE_TOKEN"),
        (("--public-url", "tools.example"), "AITOOL_SERVE_TOKEN"),
        (("--public-url", "ftp://tools.example"), "not a valid HTTP URL"),
        (("--public-url", "https://tools.example?a=1"), "query"),
        (("--allow-origin", "*"), "wildcard"),
        (("--stdio", "--port", "1"), "opens no port"),
        (("--set", "sise=1"), "did you mean `size`"),
        (("--method", "nothing*"), "matches no method"),
        (("--set", "size=big"), "number"),
        (("--set", "hunter2"), "NAME=VALUE"),
    ],
)
def test_it_does_not_start_wrongly(cli, projects, monkeypatch, options, words):
    # A server would run in this process, and the test would never end.
    for server in ("gateway.Gateway.serve", "stdio.serve_stdio"):
        monkeypatch.setattr(f"aitool.serve.{server}", lambda *_: pytest.fail("it started"))
    outcome = cli("serve", "--local", *options, cwd=projects[1])
    assert (outcome.code, outcome.out) == (2, "") and words in outcome.err


def test_a_short_token_is_refused(cli, projects, monkeypatch):
    monkeypatch.setenv("AITOOL_SERVE_TOKEN", "123456")
    assert "16 or more" in cli("serve", "--local", cwd=projects[1]).err


def test_a_port_in_use_and_an_unset_secret_are_named(cli, tmp_path):
    needed = [{"name": "api-key", "type": "secret-input", "required": True}]
    write_project(tmp_path, {"f": PYTHON}, {}, needed)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        outcome = cli("serve", "--local", "--port", holder.getsockname()[1])
    assert outcome.code == 2
    assert "cannot listen on 127.0.0.1" in outcome.err and "AITOOL_SET_API_KEY" in outcome.err


def test_without_the_extra_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setattr("aitool.cli.commands.serve.find_spec", lambda name: None)
    outcome = cli("serve")
    assert outcome.code == 2 and sys.executable in outcome.err
    assert "-m pip install" in outcome.err and '"mcp>=' in outcome.err
    assert "serverless-aitool" not in outcome.err and "pytest" not in outcome.err
