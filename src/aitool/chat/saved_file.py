"""The file of a saved conversation, which other chats may have open too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aitool.chat.transcript import Transcript
from aitool.errors import AitoolError
from aitool.files import file_stamp, lock_if_possible, shown


class SavedFile:
    """Remembers the version that this chat has seen, so that it replaces no other chat's turn."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen = file_stamp(self.path)

    @property
    def has_changed(self) -> bool:
        return file_stamp(self.path) not in (self._seen, None)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other chats from the file. Raises if one has it, or has changed it."""
        real = Path(os.path.realpath(self.path))
        lock_path = real.with_name(f".{real.name[:80]}.lock")
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            lock = lock_if_possible(lock_path)
        except OSError as error:
            message = f"cannot write {shown(self.path)}: {error.strerror}"
            raise AitoolError(message, help="check the folder's permissions") from error
        if not lock:
            message = f"another chat is using {shown(self.path)}"
            raise AitoolError(message, help="wait until its turn ends, and resume the file again")
        try:
            with lock:
                if self.has_changed:
                    raise AitoolError(
                        f"{shown(self.path)} has changed since this chat read it",
                        help="resume it again, or continue this chat in a new file with /save FILE",
                    )
                yield
        finally:
            with suppress(OSError):
                lock_path.unlink()

    def write(self, transcript: Transcript) -> None:
        try:
            transcript.save(self.path)
        finally:  # Ctrl-C may come just after the file was replaced.
            self._seen = file_stamp(self.path)
