"""Work that is put off until first use, so that importing a module costs little."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, cast


def exports(package: str, module_of: Mapping[str, str]) -> Callable[[str], Any]:
    """Build the `__getattr__` of `package`, given the submodule that holds each name."""

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_of[name]}"), name)

    return load


def regex(text: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, for a module's constants: a run uses few of them.

    Call the methods of the result. The functions of `re` do not accept it.
    """
    return cast(re.Pattern[str], LazyRegex(text, flags))


class LazyRegex:
    def __init__(self, text: str, flags: int) -> None:
        self._text, self._flags = text, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self._text, self._flags), name)
        setattr(self, name, value)
        return value
