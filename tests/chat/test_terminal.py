"""The conversation in a real terminal, as tmux provides one."""

import os
import shutil
import subprocess
import sys
import threading

import pytest

from support.fake_dashscope import Raw, Say, text_event
from support.local_projects import eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")]


def test_a_conversation(service, school, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)

    def tmux(*arguments):
        command = ["tmux", "-u", "-L", f"aitool-test-{os.getpid()}", *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8").stdout

    def screen():
        return tmux("capture-pane", "-p", "-S", "-200").rstrip()

    def press(*keys, until, prompt=True):
        tmux("send-keys", *keys)
        try:
            eventually(lambda: until in (s := screen()) and (not prompt or s.endswith("\n>")), 30)
        except AssertionError:
            pytest.fail(screen())

    over = threading.Event()
    rows = "".join(f"row {i}\n" for i in range(60))
    service.say(
        Say(calls=[("echo", {"text": "one"})]),
        Say(calls=[("echo", {"text": "two"})]),
        Say(calls=[("echo", {"text": "three"}), ("sign_in", {}), ("sign_in", {})]),
        Say(f"# Done\n\n**Bold** List<String> \x1b[2J\n\n```\n{rows}```\n\n- 你好", thinking="Hm."),
        Raw([text_event("Once upon"), lambda: over.wait(60)]),
    )
    command = (sys.executable, "-m", "aitool", "chat", "--local")
    tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", school, *command)
    try:
        press("", until="can call")
        press("go", "Enter", until="Run echo?", prompt=False)
        press("n", "Enter", until='"two"}\nRun echo?', prompt=False)
        press("a", "Enter", until="Run sign_in?", prompt=False)
        press("o", "Enter", until="needs `token`", prompt=False)
        press("C-d", until="`token`:\nsample: sign_in", prompt=False)
        press("a", "Enter", until="[N]o: a\nsign_in needs", prompt=False)
        press("hush-1234", "Enter", until="60 tokens")
        press("Up", "Enter", until="Once upon", prompt=False)
        press("C-c", until="interrupted")
        press("again", "M-Enter", "please", "Enter", until="Hello!")
        press("/usage", "Enter", until="75 tokens")
        shown = screen()
        assert shown.count("Hm.") == shown.count("Once upon") == 1, shown
        assert "Bold List<String> \\u001b[2J" in shown and "hush" not in shown
        assert shown.count("row 0") == shown.count("row 59") == 1
        texts = [str(message["content"]) for message in service.seen[-1].messages]
        assert "declined" in texts[2] and "Once upon" in texts[-2] and "again\\nplease" in texts[-1]
        tmux("send-keys", "C-d")
        eventually(lambda: not screen())
    finally:
        over.set()
        tmux("kill-session")
