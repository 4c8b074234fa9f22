"""Counts, long lists and long texts, as messages write them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Write `1 file` or `1,200 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 3) -> str:
    """Write `a, b, c and 5 more`."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def first_choices(choices: Sequence[str], most: int) -> str:
    """Write `a, b, c, ...`."""
    return ", ".join(choices[:most]) + (", ..." if len(choices) > most else "")


def clipped(text: str, longest: int) -> str:
    """Keep the first `longest` characters, and mark a cut with `...`."""
    return text if len(text) <= longest else f"{text[:longest]}..."


def one_line(text: str) -> str:
    """Escape line breaks, so that a name cannot start a line, which CI could read as a command."""
    return text.replace("\r", "\\r").replace("\n", "\\n")


def has_chinese(text: str) -> bool:
    return any("\u4e00" <= character <= "\u9fff" for character in text)
