"""A file system without locks, such as NFS without its lock service."""

import errno
import os

import pytest

from support.platforms import IS_WINDOWS

needs_flock = pytest.mark.skipif(IS_WINDOWS, reason="Windows has no flock")


def refuse_locks(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", flock)
