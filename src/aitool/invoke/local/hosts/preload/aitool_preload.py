"""Adapts a Python function to a local run. A variable turns each part on."""

import json
import os
import socket
import sys
from typing import Any


def move_server(declared: int, free: int) -> None:
    """Move a server from its declared port to its free one, and keep it off the network."""
    bind = socket.socket.bind

    def bind_locally(self: socket.socket, address: Any) -> None:
        if isinstance(address, tuple) and address[1] in (declared, free):
            if address[0] in ("127.0.0.1", "localhost"):
                print(os.environ["AITOOL_LOOPBACK_WARNING"], file=sys.stderr)
            host = "127.0.0.1"
            if self.family == socket.AF_INET6:
                only_six = self.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY)
                host = "::1" if only_six else "::ffff:127.0.0.1"
            address = (host, free)
        bind(self, address)

    socket.socket.bind = bind_locally  # type: ignore[method-assign,assignment]


def watch_variables(hints: dict[str, str]) -> None:
    """Print a hint when the function reads a variable that only the project's .env has."""
    kind = type(os.environ)
    read = kind.__getitem__

    def read_or_hint(self: Any, name: Any) -> Any:
        if name in hints and name not in list(self):
            print(hints.pop(name, ""), file=sys.stderr)
        return read(self, name)

    kind.__getitem__ = read_or_hint  # type: ignore[method-assign]


if "AITOOL_PORTS" in os.environ:
    move_server(*map(int, os.environ["AITOOL_PORTS"].split()))
if "AITOOL_DEBUG" in os.environ:
    __import__("aitool_debug").start(json.loads(os.environ["AITOOL_DEBUG"]))
if "AITOOL_HINTS" in os.environ:
    watch_variables(json.loads(os.environ["AITOOL_HINTS"]))
