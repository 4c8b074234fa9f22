"""`--fix` on a value with several uses: it is changed only where that is right for all."""

import pytest

from aitool.lint import validate
from support.linting import SPEC_2, found, planted
from support.paths import write_tree


def project(root, *replacements):
    text = SPEC_2["src/s.yaml"]
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    return write_tree(root, SPEC_2 | {"src/s.yaml": text})


@pytest.mark.parametrize(
    "use", ["${vars.wait}", "after-${vars.wait}", "${env('UNSET_WAIT', vars.wait)}"]
)
def test_a_variable_that_is_right_elsewhere_is_left(tmp_path, use):
    project(
        tmp_path,
        ("vars:", 'vars:\n  wait: "030"'),
        ("timeout: 30", "timeout: ${vars.wait}"),
        ("quiet", use),
    )
    report = validate(tmp_path, fix=True)
    assert report.changes == []
    assert [(f.rule, f.fixable) for f in report.findings] == [("wrong-type", False)]


def test_a_variable_that_is_wrong_everywhere_is_fixed(tmp_path):
    project(
        tmp_path,
        ("vars:", 'vars:\n  size: "512"'),
        ("timeout: 30", "timeout: ${vars.size}"),
        ("memorySize: 512", "memorySize: ${vars.size}"),
    )
    (change,) = validate(tmp_path, fix=True).changes
    assert "  size: 512\n" in change.after
    assert found(tmp_path) == []


@pytest.mark.parametrize(
    ("own", "other"), [("&verbs [GET]", "*verbs"), ("${vars.verbs}", "'${vars.verbs}'")]
)
def test_a_verb_is_not_opened_on_another_trigger(tmp_path, own, other):
    public = (
        "\n        - {triggerName: open, triggerType: http, qualifier: v1, "
        f"triggerConfig: {{authType: anonymous, methods: {other}}}}}"
    )
    project(tmp_path, ("vars:", "vars:\n  verbs: [GET]"), ("[POST]", own + public))
    assert validate(tmp_path, fix=True).changes == []


def test_a_placeholder_is_not_turned_into_its_neighbour(tmp_path):
    planted(tmp_path, "s.yaml", "quiet", '"{{ regionB }}"')
    assert validate(tmp_path, fix=True).changes == []


def test_a_read_only_file_is_left(tmp_path):
    planted(tmp_path, "s.yaml", "memorySize", "memorySzie")
    (tmp_path / "src/s.yaml").chmod(0o444)
    report = validate(tmp_path, fix=True)
    assert (report.changes, [f.fixable for f in report.findings]) == ([], [False])
    assert "the file is read-only" in report.findings[0].help


def test_a_base_file_of_two_projects_is_one_file(tmp_path):
    child = "edition: 3.0.0\nextend: ../base.yaml\n"
    base = "acess: default\nresources: {a: {component: other}}\n"
    write_tree(tmp_path, {"a/s.yaml": child, "b/s.yaml": child, "base.yaml": base})
    report = validate(tmp_path, fix=True)
    assert [change.path for change in report.changes] == [tmp_path / "base.yaml"]
    assert (report.files, report.findings) == (3, [])


def test_an_item_of_an_anchored_list_is_left(tmp_path):
    indent = "\n" + " " * 18
    fields = f"a: {{type: integer, enum: &s ['1']}}{indent}b: {{type: string, enum: *s}}{indent}"
    planted(tmp_path, "toolset.yaml", "  text:\n", f"  {fields}text:\n")
    report = validate(tmp_path, fix=True)
    assert "enum-mismatch" in [finding.rule for finding in report.findings]
    assert report.changes == []


def test_the_choices_of_an_array_are_not_made_lists(tmp_path):
    planted(tmp_path, "toolset.yaml", "type: string", "type: array\n                    enum: [a]")
    assert validate(tmp_path, fix=True).changes == []


def test_a_default_that_yaml_respells_is_left(tmp_path):
    publish = SPEC_2["publish.yaml"] + "    python: {type: string, default: 3.10}\n"
    planted(tmp_path, "s.yaml", "quiet", "v{{ python }}", SPEC_2 | {"publish.yaml": publish})
    report = validate(tmp_path, fix=True)
    assert ([f.rule for f in report.findings], report.changes) == (["default-not-text"], [])


def test_two_slips_for_one_key_hold_up_no_other_fix(tmp_path):
    project(tmp_path, ("timeout: 30", "timeot: 30\n      timeoutt: 3"), ("9000", '"9000"'))
    left = validate(tmp_path, fix=True).findings
    assert [(f.rule, f.fixable) for f in left] == [("unknown-key", False)] * 2


def test_a_verb_is_not_added_inside_a_condition(tmp_path):
    lines = "\n              - GET\n{{if region == 'cn-hangzhou'}}\n              - PUT\n{{/if}}"
    assert validate(project(tmp_path, (" [POST]", lines)), fix=True).changes == []
