"""Moves the texts of Python docstrings (Google, NumPy or reST) to the fields that they describe."""

import re
from collections.abc import Container
from inspect import cleandoc
from textwrap import dedent
from typing import NamedTuple

from aitool import lazy
from aitool.schema.walk import Schema, map_subschemas

_RETURNS = "returns?|yields|返回值?|返回结果"
_TITLE = (
    "(?i:args|arguments|params|(?:other )?parameters|keyword (?:args|arguments)|attributes"
    f"|参数(?:说明)?|入参|属性|{_RETURNS})"
)
# The lines that continue an entry: deeper ones, and the next ones if they start nothing new.
_MORE = r"(?:\n++(?P=indent) +\S.*|\n(?! *[-*] |.*[:：](?!//)).+)*"
_NAMES = r"(?P<names>[\\*`]*\w+[*`]*(?:, *\w+)*)"
_GOOGLE_SECTION = lazy.regex(
    rf"^(?P<indent> *)(?P<title>{_TITLE}) *[:：]$"
    r"(?P<body>(?:\n++(?P=indent) +\S.*)+|(?:\n(?!.*[:：]$).+(?:\n(?P=indent) +\S.*)*)*)",
    re.MULTILINE,
)
_GOOGLE_ENTRY = lazy.regex(
    rf"^(?P<indent> *)(?:[-*] +)?{_NAMES} *(?:[(（].*?[)）] *)?(?:[:：]|-+ )(?P<text>.*{_MORE})",
    re.MULTILINE,
)
_NUMPY_SECTION = lazy.regex(
    rf"^(?P<title>{_TITLE})\n-{{3,}}$(?P<body>(?:\n(?!.+\n-{{3,}}$).*)*)", re.MULTILINE
)
_NUMPY_ENTRY = lazy.regex(rf"^{_NAMES}(?: *[:：].*)?$(?P<text>(?:\n++ +\S.*)*)", re.MULTILINE)
_NUMPY_RESULT = lazy.regex(r"^\S.*(?<![:：])(?P<text>(?:\n++ +\S.*)+)|(?<=\A\n).+", re.MULTILINE)
_REST_FIELD = lazy.regex(
    r"^(?P<indent> *)[:@](?:(?:param|parameter|arg|argument|key|keyword|[ic]?var) "
    rf"(?:[^:：\n]* )?{_NAMES}|(?P<result>returns?)|rtype|(?:var)?type \S+?) *[:：]"
    rf"(?P<text>.*{_MORE})",
    re.MULTILINE,
)
_RESULT_TYPE = lazy.regex(r"\A\s*[\w.]+(\[.*\])?( \| [\w.]+)*[:：]", re.ASCII)
_WRAPPED = lazy.regex(r"(?<=\S)(?<!---)\n *(?![-*] |\d+\. |---)(?=\S)")
_BETWEEN_CHINESE = lazy.regex(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n *(?=[\u3000-\u9fff])")


class Docstring(NamedTuple):
    text: str
    """All that describes neither a field nor the result."""
    fields: dict[str, str]
    returns: str


def read_docstring(docstring: str, names: Container[str]) -> Docstring:
    """Cut out the texts of the fields `names` and of the result. No other text is lost."""
    fields: dict[str, str] = {}
    returns: list[str] = []

    def cut_entry(entry: re.Match[str]) -> str:
        written = re.findall(r"\w+", entry["names"])
        listed = [name[:-1] if name[-1] == "_" and name[:-1] in names else name for name in written]
        # `Note:` among the entries is text, and `old_name:` is a field that no longer exists.
        if not all(name in names or re.match("[a-z_]", name) for name in listed):
            return entry[0]
        if "*" not in entry["names"] or entry["names"].endswith("*"):  # Not **kwargs.
            fields.update(dict.fromkeys(listed, _unwrapped(cleandoc(entry["text"]))))
        return ""

    def cut_result(text: str) -> str:
        returns.append(_unwrapped(cleandoc(text)))
        return ""

    def cut_google(section: re.Match[str]) -> str:
        if re.fullmatch(_RETURNS, section["title"].lower()):
            return cut_result(_RESULT_TYPE.sub("", section["body"]))
        if section["body"].strip(" \n.。") in ("None", "无"):
            return ""
        return dedent(_GOOGLE_ENTRY.sub(cut_entry, section["body"]))

    def cut_numpy(section: re.Match[str]) -> str:
        if re.fullmatch(_RETURNS, section["title"].lower()):
            return _NUMPY_RESULT.sub(lambda m: cut_result(m["text"] or m[0]), section["body"])
        return _NUMPY_ENTRY.sub(cut_entry, section["body"])

    def cut_rest(field: re.Match[str]) -> str:
        if field["names"]:
            return cut_entry(field)
        return cut_result(field["text"]) if field["result"] else ""

    text = "\n".join(line.rstrip() for line in docstring.replace("\u3000", "  ").split("\n"))
    text = _GOOGLE_SECTION.sub(cut_google, _NUMPY_SECTION.sub(cut_numpy, text))
    text = _unwrapped(_REST_FIELD.sub(cut_rest, text))
    return Docstring(text, fields, "\n\n".join(returns))


def with_docstrings(schema: Schema) -> Schema:
    """Split the docstrings in a schema of `type_hints`: its own, and those of its definitions.

    A description that a hint gives wins over a docstring.
    """
    result = _split(without_titles(schema))
    if "$defs" in result:
        result["$defs"] = {name: _split(inner) for name, inner in result["$defs"].items()}
    return result


def without_titles(schema: Schema) -> Schema:
    """Remove titles, which only repeat the names and are billed with every request."""
    return {k: v for k, v in map_subschemas(schema, without_titles).items() if k != "title"}


def _split(schema: Schema) -> Schema:
    if not ("properties" in schema and "description" in schema):
        return schema
    text, fields, _ = read_docstring(schema["description"], schema["properties"])
    properties = {}
    for name, inner in schema["properties"].items():
        words = inner.get("description") or fields.get(name)
        properties[name] = inner | {"description": words} if words else inner
    result = {key: value for key, value in schema.items() if key != "description"}
    return result | {"properties": properties} | ({"description": text} if text else {})


def _unwrapped(text: str) -> str:
    """Join the lines of each paragraph, but not the items of a list or the lines of code."""
    return "\n\n".join(
        part
        if ">>>" in part or "```" in part
        else _WRAPPED.sub(" ", _BETWEEN_CHINESE.sub("", part))
        for part in re.split(r"\n{2,}", text.strip())
    )
