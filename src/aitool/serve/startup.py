"""The settings under which a server loads. Importing the MCP SDK is most of its start-up time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting_up() -> Iterator[None]:
    """Import the SDK inside this, once in a process, while no other thread runs."""
    gc.disable()  # Imports make many objects, and little garbage.
    from pydantic import BaseModel

    # The SDK defines hundreds of models, and a server uses few of them.
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        gc.freeze()  # Keeps them out of every later collection.
        gc.enable()
