"""Printing. Results go to stdout and all else to stderr. Control characters are escaped."""

import os
import re
import shlex
import shutil
import sys
from typing import Any, TextIO

from typer import Exit

from aitool import lazy
from aitool.errors import AitoolError

# Control characters except tab and line feed, and the marks that reorder text.
_CONTROL = lazy.regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "1;33", "cyan": "36"}


def printable(text: str) -> str:
    """Escape control characters, in a form that is also valid inside JSON."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def paint(text: str, style: str, stream: TextIO) -> str:
    """Make `text` printable, and colour it if `stream` is a terminal that allows colour."""
    text = printable(text)
    if not style or not has_colour(stream):
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def has_colour(stream: TextIO) -> bool:
    # The old Windows console shows colour codes as text; newer terminals announce themselves.
    understood = os.name != "nt" or any(v in os.environ for v in ("WT_SESSION", "TERM_PROGRAM"))
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return understood and not refused and stream.isatty()


def is_interactive() -> bool:
    """Whether a person is there to answer a prompt."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, cause: str, done: str) -> None:
    """Return only if the user agrees."""
    if not is_interactive():
        raise AitoolError(f"{cause}, so nothing was {done}", help="pass --yes to confirm")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        note(f"Nothing was {done}.")
        raise Exit(1)


def out(text: str, style: str = "") -> None:
    sys.stdout.write(paint(text, style, sys.stdout) + "\n")


def out_now(text: str) -> None:
    """Print a line at once. Raises OSError unless all of it was written."""
    if sys.stdout.isatty():
        out(text)
        sys.stdout.flush()
    else:
        write_now(f"{printable(text)}\n".encode(errors="backslashreplace"))


def write_now(content: bytes) -> None:
    sys.stdout.flush()
    rest = memoryview(content)
    while rest:  # With PYTHONUNBUFFERED, a full disk only shortens the first write.
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def abandon(stream: TextIO) -> None:
    """After a failed write, keep Python from failing again on its last flush."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def out_json(value: Any) -> None:
    out(json_text(value))


def json_text(value: Any) -> str:
    """Format JSON for stdout: indented in a terminal, otherwise on one line."""
    from aitool.net.json_codec import write_json

    return write_json(value, allow_nan=True, indent=2 if sys.stdout.isatty() else None)


def note(text: str, style: str = "") -> None:
    sys.stderr.write(paint(text, style, sys.stderr) + "\n")


def warn(text: str) -> None:
    _labelled("warning:", "yellow", text)


def report(error: AitoolError) -> None:
    _labelled("error:", "red", error.message)
    if error.help:
        _labelled("  help:", "cyan", error.help)


def _labelled(label: str, style: str, text: str) -> None:
    sys.stderr.write(f"{paint(label, style, sys.stderr)} {printable(text)}\n")


def show_status(text: str) -> None:
    """Replace the progress line. Clear it with an empty text before printing anything else."""
    if has_colour(sys.stderr):
        room = shutil.get_terminal_size().columns // 2 - 1  # A character may be two cells wide.
        line = " ".join(printable(text).split())[:room]
        sys.stderr.write("\r\x1b[K" + (line and paint(line, "dim", sys.stderr)))
        sys.stderr.flush()


def shell_word(word: str) -> str:
    """Quote a word for a POSIX shell, or on Windows for PowerShell."""
    if re.fullmatch(r"[\w=:./-][\w=:./@-]*", word):
        return word
    if os.name == "nt":
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    name, equals, value = word.partition("=")
    is_pair = equals and re.fullmatch(r"[\w:.-]+", name)
    return f"{name}={shlex.quote(value)}" if is_pair else shlex.quote(word)
