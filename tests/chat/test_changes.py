"""What changes during a conversation: the project's files, pictures and attachments."""

import json
from contextlib import closing

import pytest

import aitool
from aitool.agent.choice import Choice
from aitool.agent.watcher import Watcher
from aitool.chat import Conversation, Toolbox
from aitool.chat.attachments import attachment
from aitool.chat.toolbox import Approval
from aitool.chat.transcript import Transcript
from aitool.cli.commands.chat.view import show_last_turns
from aitool.dashscope import DashScope, Message
from aitool.errors import AitoolError
from aitool.project import Inputs, open_project
from support.fake_dashscope import PNG, Raw, Say, Server, as_json, refusal
from support.paths import write_tree
from support.serving import write_api


def test_a_turn_uses_the_last_good_description(service, school):
    def offered():
        list(chat.ask("hi"))
        return json.dumps(service.seen[-1].parameters["tools"])

    log, path = [], school / "echo/tool-spec.yaml"
    watcher = Watcher(lambda: [open_project(school, Inputs())], log.append)
    with DashScope() as client, Toolbox(watcher.load(), aitool.Local(), watcher=watcher) as toolbox:
        chat = Conversation(client, toolbox)
        assert "Runs echo." in offered() and not log
        path.write_bytes(path.read_bytes().replace(b"Runs echo.", b"Says it again."))
        assert "Says it again." in offered()
        path.write_bytes(b"identity: [")
        assert "Says it again." in offered() and "Says it again." in offered()
    assert len(log) == 2 and "tool-spec.yaml" in log[1]


@pytest.mark.parametrize("model", ["qwen3-vl-plus", "qwen-plus"])
def test_a_picture_reaches_only_a_model_that_sees(service, cli, tmp_path, model):
    paths = {"/a": {"get": {"operationId": "chart", "responses": {"200": {"description": "OK"}}}}}
    with closing(Server(lambda _: Raw([PNG], 200, {"content-type": "image/png"}))) as api:
        service.say(Say(calls=[("chart", {})]))
        project = write_api(tmp_path / "shop", api.origin, paths)
        done = cli("chat", "go", "-C", project, "-m", model, "-y", "--save", "chat.json")
    assert done.code == 0, done.err
    told = service.seen[-1].messages[-1]["content"]
    saved = [
        m.source for each in Transcript.load(tmp_path / "chat.json").messages for m in each.media
    ]
    if model == "qwen-plus":
        assert (told, saved) == (f"[{len(PNG)} bytes of binary data]", [])
    else:
        assert "`chart`" in told[0]["text"] and "image" in told[1] and saved == [PNG]


@pytest.mark.parametrize(
    ("status", "code", "kept"), [(400, "InvalidParameter", 0), (401, "InvalidApiKey", 1)]
)
def test_only_a_rejected_attachment_is_removed(service, tmp_path, status, code, kept):
    write_tree(tmp_path, {"a.png": PNG})
    service.say(refusal(status, code, "No."))
    with DashScope() as client:
        chat = Conversation(client)
        chat.attachments.append(attachment(str(tmp_path / "a.png")))
        with pytest.raises(AitoolError) as raised:
            list(chat.ask("What is this?"))
    assert len(chat.attachments) == kept
    assert ("attachments were removed" in str(raised.value)) != bool(kept)


def test_an_invalid_setting_is_asked_for_again_and_then_masked(service, tmp_path):
    class Person:
        def __init__(self):
            self.answers, self.told = ["hook-2", "wrong-1"], []

        def supply(self, argument, tool):
            return self.answers.pop()

        def tell(self, error):
            self.told.append(str(error))

    hook = {"name": "hook", "in": "query", "required": True, "schema": {"pattern": "^hook"}}
    operation = {"operationId": "a", "parameters": [hook], "responses": {"200": {}}}
    shop = write_api(tmp_path, service.storage.origin, {"/a": {"get": operation}})
    service.storage.answer = lambda seen: as_json(seen.target, 400)
    service.say(Say(calls=[("a", {})]))
    with (
        DashScope() as client,
        Toolbox(aitool.load(shop), choice=Choice(settings=("hook",))) as box,
    ):
        approve = Approval(box, person := Person(), yes=True)
        (result,) = list(Conversation(client, box, approve=approve).ask("go"))[-1].results
    assert service.storage.seen[0].target == "/a?hook=hook-2" and "hook=***" in result.text
    assert len(person.told) == 1 and "`hook`" in person.told[0]


def test_the_last_turns_are_shown(capsys):
    turns = ((Message.user(f"q{n}"), Message.assistant(f"a{n}")) for n in range(5))
    show_last_turns([message for turn in turns for message in turn])
    assert capsys.readouterr() == ("", "(the last 3 of 5 turns)\n> q2\na2\n> q3\na3\n> q4\na4\n")
