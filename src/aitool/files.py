"""Files on disk: atomic writes, locks, the cache folder, programs, and paths in messages."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from aitool.errors import AitoolError

_PROGRAM_SUFFIXES = (".com", ".exe", ".bat", ".cmd")


def write_atomic(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Replace `path` in one step, keeping its permissions. Line ends are written as given."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:80]}.{os.urandom(4).hex()}.tmp")
    mode = 0o600 if private else 0o666
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode("utf-8") if isinstance(content, str) else content)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise AitoolError(
            f"cannot write {shown(path)}: {error.strerror}",
            help="check the folder's permissions and free space; the file was not changed",
        ) from error
    finally:
        if os.path.lexists(draft):
            if sys.platform == "win32":
                draft.chmod(0o600)  # A read-only file cannot be removed there.
            draft.unlink()


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Return a value that changes when the file is saved, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def shown(path: Path) -> str:
    """Format a path for messages: relative to the current folder when it lies below it."""
    absolute = os.path.abspath(path)
    here = os.getcwd()
    if absolute == here:
        return "."
    return absolute.removeprefix(os.path.join(here, "")).replace(os.sep, "/")


def find_program(name: str, search_path: str | None = None) -> str | None:
    """Find a program in `search_path`, which defaults to the PATH."""
    if sys.platform != "win32":
        return shutil.which(name, path=search_path)
    # Here shutil.which would prefer a file of the current folder, even a script such as node.js.
    listed = os.environ.get("PATH", "") if search_path is None else search_path
    folders = [""] if os.path.dirname(name) else filter(None, listed.split(os.pathsep))
    suffixes = ("",) if name.lower().endswith(_PROGRAM_SUFFIXES) else _PROGRAM_SUFFIXES
    paths = (os.path.join(folder.strip('"'), name + end) for folder in folders for end in suffixes)
    return next(filter(os.path.isfile, paths), None)


def cache_folder(name: str) -> Path:
    """Return a folder of the cache, creating it if necessary."""
    if not (root := os.environ.get("AITOOL_CACHE_DIR")):
        from platformdirs import user_cache_dir

        root = user_cache_dir("aitool", appauthor=False)
    folder = Path(os.path.realpath(root), name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock, first waiting for other threads and processes to release it."""
    while not (lock := try_lock(path)):
        time.sleep(0.02)
    with lock:
        yield


def try_lock(path: Path) -> BinaryIO | None:
    """Return a file that holds the lock until it is closed, or None if the lock is taken."""
    file = path.open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        return None
    return file


def lock_if_possible(path: Path) -> AbstractContextManager[object] | None:
    """Like `try_lock`, for a user's own file, which may be on a file system without locks."""
    try:
        return try_lock(path)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP):
            raise
        return nullcontext()


def remove_abandoned(folders: Iterable[Path]) -> None:
    """Remove each folder whose file `lock` nobody holds, as after its process was killed."""
    for folder in folders:
        with suppress(OSError):
            if lock := try_lock(folder / "lock"):
                lock.close()
                shutil.rmtree(folder)
