"""Marks for tests that need something which Windows, or Wine in its place, may lack."""

import ctypes
import os
import tempfile
from pathlib import Path

import pytest

IS_WINDOWS = os.name == "nt"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")


def _has_links():
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "link")
        try:
            link.symlink_to("nowhere")
        except OSError:
            return False
        return link.is_symlink()  # Wine reports success and creates nothing.


needs_links = pytest.mark.skipif(not _has_links(), reason="cannot create symbolic links here")


def is_private(path):
    """Whether only the owner may use `path`. Windows has no such mode; it goes by the folder."""
    return IS_WINDOWS or path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600)


def not_on_windows(reason):
    """Skip a test of something that Windows does not have."""
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows {reason}")


def not_under_wine(reason):
    """Skip a test that should pass on Windows itself."""
    return pytest.mark.skipif(IS_WINE, reason=f"Wine {reason}")


needs_full_disk = not_on_windows("has no limit on a file's size, which stands in for a full disk")
needs_pty = not_on_windows("has no pseudo-terminal")
needs_port_owners = not_under_wine("does not tell which process has a port")
needs_sh = not_on_windows("has no POSIX shell")
