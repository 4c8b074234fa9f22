"""No secret reaches the output, however it is written."""

import pytest

from support.linting import PUBLISH, SPEC_1, SPEC_2, found, planted
from support.paths import write_tree

SECRET = "s3cr3tvalue"
RUNS = (("--format", "text"), ("--format", "json"), ("--fix", "--diff"))


def assert_kept(cli, *options, secret=SECRET):
    for run in RUNS:
        result = cli("validate", "--strict", *run, *options)
        assert result.code == 1
        assert secret not in result.out + result.err


@pytest.mark.parametrize(
    "lines",
    [
        f"DB_PASSWORD: |\n          one\n\n          {SECRET}\n        a: b: broken",
        f"DB_PASSWORD: | # kept\n          user: {SECRET}\n        a: b: broken",
        f"DB_PASSWORD: 'one\n          {SECRET}'\n        a: b: broken",
        f"TLS: |\n          -----BEGIN PRIVATE KEY-----\n          {SECRET}\n        a: b: broken",
        f'DB_PASSWORD: "${{vars.region}}{SECRET}${{vars.region}}"\n        2x: next',
        f"DB_PASSWORD: \"{{{{ region || '{SECRET}' }}}}\"\n        2x: next",
        f"DB_PASS: {SECRET}\n        2x: next",
        f"DB_PW: {SECRET}\n        2x: next",
        f"SK: {SECRET}\n        2x: next",
        f"- key: DB_PASSWORD\n          value: {SECRET}\n        a: b",
        f"API_KEYS: [{SECRET}]",
        f"API_KEYS:\n        - one\n        - {SECRET}\n        a: b: broken",
        f"- name: DB_PASSWORD\n          value: {SECRET}\n        a: b",
        f"2x: {{name: DB_PASSWORD, value: {SECRET}}}",
        f"2x: {{tokenName: one, tokenData: {SECRET}}}",
        f"2x: run --password {SECRET}",
        f"2x: redis://:{SECRET}@db",
        f"DB_PASSWORD: {SECRET}\n      role: x ${{this.props.environmentVariables.DB_PASSWORD}}",
    ],
)
def test_in_s_yaml(cli, tmp_path, lines):
    planted(tmp_path, "s.yaml", "MODE: quiet", lines)
    assert_kept(cli)


@pytest.mark.parametrize(
    "parameter",
    [
        "pin:\n      default: 91827364\n      type: secret",
        "pin:\n      sensitive: true\n      default: 91827364",
        "pin: {default: 91827364, type: secret}",
        "pin:\n      type: secret\n      default: 91827364\n      a: b: broken",
        "pin:\n      sensitive: true\n      default: '91827364'\n      pattern: ^a$",
    ],
)
def test_in_a_default_of_publish_yaml(cli, tmp_path, parameter):
    files = SPEC_2 | {"publish.yaml": f"{PUBLISH}    {parameter}\n"}
    planted(tmp_path, "s.yaml", "quiet", '"{{ pin }}"', files)
    assert_kept(cli, secret="91827364")


def test_in_a_parameter_that_is_given(cli, tmp_path):
    files = SPEC_2 | {"publish.yaml": f"{PUBLISH}    dbPassword: {{type: string, default: ''}}\n"}
    planted(tmp_path, "s.yaml", "timeout: 30", "timeout: {{ dbPassword }}", files)
    assert_kept(cli, "--param", f"dbPassword={SECRET}")


@pytest.mark.parametrize("lines", ["name: pin\n    type: secret-input", "name: api_key"])
def test_in_a_default_of_a_method(cli, tmp_path, lines):
    planted(tmp_path, "tool-spec.yaml", "name: text\n    type: string", lines)
    path = tmp_path / "src/echo/tool-spec.yaml"
    text = path.read_text(encoding="utf-8").replace("required: true", f"default: {SECRET}")
    path.write_text(text.replace("human_description", "human_descripton"), encoding="utf-8")
    assert_kept(cli)
    for options in ((), ("--json",)):
        listed = cli("list", *options)
        assert listed.code == 0
        assert SECRET not in listed.out


def test_in_json(cli, tmp_path):
    text = f'{{"openapi": "3.0.1", "x-auth": {{\n "password":\n  "{SECRET}",\n  broken}}}}'
    write_tree(tmp_path, {"toolset.json": text})
    assert_kept(cli)


def test_a_bearer_token_of_a_trigger_is_reported(tmp_path):
    tokens = f"{{opaqueTokenConfig: {{tokens: [{{tokenData: {SECRET * 3}}}]}}}}"
    lines = f"authType: bearer\n            authConfig: {tokens}"
    (finding,) = found(planted(tmp_path, "s.yaml", "authType: function", lines))
    assert "[secret-in-yaml]" in finding


def test_the_schema_of_a_secret_stays_readable(cli, tmp_path):
    planted(
        tmp_path, "tool-spec.yaml", "name: text\n    type: string", "name: token\n    type: str"
    )
    assert "type: str\n" in cli("validate").out
    planted(tmp_path, "s.yaml", "code:", "token: ${env('T')}\n      code:", SPEC_1)
    assert "token: ${env('T')}\n" in cli("validate").out


def test_a_key_in_a_referenced_file_is_reported(tmp_path):
    planted(tmp_path, "toolset.yaml", "type: string", "$ref: text.yaml")
    key = "LTAI" + "5tQ9mZx7Kp2Wv8Rn4Yc6"
    write_tree(tmp_path, {"src/code/text.yaml": f"type: string\ndefault: {key}\n"})
    assert found(tmp_path) == [
        "text.yaml:2:10 error[secret-in-yaml] this is a secret, written into the file"
    ]


def test_a_key_is_reported_beside_words_that_mark_an_example(tmp_path):
    key = "LTAI" + "5tQ9mZx7Kp2Wv8Rn4Yc6"
    planted(tmp_path, "toolset.yaml", "type: string", "$ref: text.yaml")
    text = "type: string\ndescription: Your key, for example {}.\n"
    write_tree(tmp_path, {"src/code/text.yaml": text.format(key)})
    assert found(tmp_path) == [
        "text.yaml:2:14 error[secret-in-yaml] this is a secret, written into the file"
    ]
    write_tree(tmp_path, {"src/code/text.yaml": text.format("LTAI" + "x" * 20)})
    assert found(tmp_path) == []


RANDOM = "h7Kq2mXw9Zr4Tb6Vn"
REFERENCE = "{$ref: '#/components/schemas/Text'}"
WAYS = {
    "parameter": f"parameters: [{{name: NAME, in: query, schema: {REFERENCE}}}]",
    "allOf": f"parameters: [{{name: NAME, in: query, schema: {{allOf: [{REFERENCE}]}}}}]",
    "body field": "requestBody: {content: {application/json: {schema: "
    f"{{properties: {{outer: {{properties: {{NAME: {REFERENCE}}}}}}}}}}}}}}}",
}


def with_default(root, way, name, value):
    text = f"""\
openapi: 3.0.1
info: {{title: Demo, version: v1}}
paths:
  /find:
    post:
      {WAYS[way].replace("NAME", name)}
components:
  schemas:
    Text: {{default: {value}, type: string, maxLenght: 99, enum: [other]}}
"""
    return write_tree(root, {"toolset.yaml": text})


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("name", "value", "is_reported"),
    [
        ("api_key", SECRET, True),
        ("sk", SECRET, True),
        ("amap_key", RANDOM, True),
        ("amap_key", "main-map", False),
        ("api_key", "your-api-key", False),
        ("page_token", RANDOM, False),
    ],
)
def test_a_default_behind_a_reference(tmp_path, way, name, value, is_reported):
    findings = found(with_default(tmp_path, way, name, value))
    places = [line.partition(" ")[0] for line in findings if "[secret-in-yaml]" in line]
    assert places == (["toolset.yaml:9:21"] if is_reported else [])


@pytest.mark.parametrize("options", [(), ("--ignore", "secret-in-yaml")])
def test_a_default_behind_a_reference_is_masked_everywhere(cli, tmp_path, options):
    with_default(tmp_path, "body field", "api_key", SECRET)
    assert "[default-mismatch]" in cli("validate", *options).out
    assert "maxLength" in cli("validate", "--fix", "--diff", *options).out
    assert_kept(cli, *options)


def test_a_default_in_the_input_schema_of_a_method(tmp_path):
    fields = f"{{token: {{type: string, default: {SECRET}}}}}"
    lines = f"type: object\n    input_schema: {{type: object, properties: {fields}}}"
    (finding,) = found(planted(tmp_path, "tool-spec.yaml", "type: string", lines))
    assert "[secret-in-yaml]" in finding


@pytest.mark.parametrize(
    ("line", "is_reported"),
    [
        (f"DB_PW: {SECRET}", True),
        (f"amap_key: {RANDOM}", True),
        ("LOCK_KEY: nightly-report", False),
        ("key: defaultCollectionName", False),
        ("AUTH: anonymous", False),
    ],
)
def test_a_short_or_ambiguous_name(tmp_path, line, is_reported):
    findings = found(planted(tmp_path, "s.yaml", "MODE: quiet", line))
    assert ["[secret-in-yaml]" in finding for finding in findings] == [True] * is_reported
