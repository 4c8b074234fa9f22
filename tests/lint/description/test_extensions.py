"""An extension does not stand in for the key that it resembles."""

import pytest

from aitool import validate


@pytest.mark.parametrize("version", ["3.0.1", "3.1.0"])
def test_a_key_is_missing_beside_an_extension_of_its_name(tmp_path, version):
    path = tmp_path / "api.yaml"
    path.write_text(
        f"openapi: {version}\ninfo: {{title: a, version: '1', description: a}}\npaths: {{}}\n"
        "components: {securitySchemes: {a: {x-type: string}}}\n",
        encoding="utf-8",
    )
    errors = [f.message for f in validate(path).findings if f.severity == "error"]
    assert errors == ["`a` has no `type`"]
