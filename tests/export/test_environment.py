"""The command that an MCP client starts uses the environment of the export."""

import pytest


@pytest.mark.parametrize(("flags", "kept"), [((), []), (("--env=",), ["--env="])])
def test_asking_for_no_environment_is_passed_on(cli, tmp_path, flags, kept):
    assert cli("init", tmp_path / "demo").code == 0
    done = cli("export", "mcp", "-C", tmp_path / "demo", *flags)
    (server,) = done.json["mcpServers"].values()
    assert [word for word in server["args"] if word.startswith("--env")] == kept
