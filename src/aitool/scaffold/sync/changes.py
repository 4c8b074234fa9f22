"""Lists what differs between a description and its new data, and what a person wrote in it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from aitool.documents import Node
from aitool.project.method_file import read_text
from aitool.scaffold.rewriting import is_same_kind, name_of_item, paired, same
from aitool.scaffold.starter_texts import is_starter

_TEXTS = {"description", "summary", "human_description", "llm_description", "human", "llm"}
_STOCK_TEXTS = {"The result.", "The file.", "Successful Response", "Validation Error"}
_ONLY_BY_HAND = {"label", "placeholder", "help", "form", "externalDocs"}
_PLUMBING = {"schema", "paths", "content", "application/json", "properties"}


class Difference(NamedTuple):
    action: str
    """`added`, `removed`, `renamed` or `changed`."""
    path: tuple[str, ...]
    was: str = ""
    """The old name, or the texts that are no longer there."""

    def __str__(self) -> str:
        *outer, last = self.path
        place = " > ".join([*(key for key in outer if key not in _PLUMBING), last])
        return f"{self.action} {place}" + (f" (was: {self.was})" if self.was else "")


def differences(node: Node, new: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    if same(node.value, new):
        return
    is_plain_list = isinstance(new, list) and not any(isinstance(item, dict) for item in new)
    if not is_same_kind(node, new) or (is_plain_list and new):
        yield Difference("changed", path, _texts_in(node))
        return
    for old, key, value in paired(node, new):
        if old and key is None:
            yield Difference("removed", (*path, _label(old.key, old.value)), _texts_in(old))
        elif old is None:
            yield Difference("added", (*path, _label(key, value)))
        else:
            inner = (*path, label := _label(key, value))
            if label != (before := _label(old.key, old.value)):
                yield Difference("renamed", inner, before)
            found = differences(old, value, inner)
            yield from (d for d in found if label == before or d.path != (*inner, "name"))


def _texts_in(entry: Node) -> str:
    """Join the texts in an entry that a person may have written."""
    texts = []
    for node in entry.walk():
        above = [node]
        while len(above) < 4 and above[-1].parent:
            above.append(above[-1].parent)
        names = ["", *(str(name_of_item(n.value) or n.key) for n in above)]
        # A text is a string, or one for each language. A field may have a text's name too.
        keys = [n.key for n in above[:2] if n.parent and n.parent.key != "properties"]
        if node.text and _TEXTS.intersection(keys) and node.text not in _STOCK_TEXTS:
            texts += [] if any(is_starter(node.text, name) for name in names) else [node.text]
    return " | ".join(dict.fromkeys(texts))


def _label(key: str | int, value: Any) -> str:
    return str(key if isinstance(key, str) or name_of_item(value) is None else name_of_item(value))


def is_handwritten(entry: Node) -> bool:
    """Whether an entry holds something that no code can have said, such as a translation."""
    for node in entry.walk():
        is_field = node.parent is not None and node.parent.key == "properties"
        if not is_field and (node.key in _ONLY_BY_HAND or str(node.key).startswith("x-")):
            return True
        if "name" in node.mapping:
            texts = {key: set(read_text(node[key]).by_language.values()) for key in _TEXTS}
            own = {text for values in texts.values() for text in values if not is_starter(text)}
            for_people = texts["human_description"] | texts["description"]
            if len(own) > 1 or own & texts["llm_description"] - for_people:
                return True
    return False
