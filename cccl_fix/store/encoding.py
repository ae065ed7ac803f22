"""Records to bytes and back. Decoding makes this package's records, and runs nothing else.

Facts are graphs, in which a local and its uses are one object, so a tree format would not do.
"""

import io
import pickle
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any

from msgspec import Struct

Reducers = Mapping[type, Callable[[Any], Any]]
Resolvers = Mapping[str, Callable[..., object]]

_RECORDS = tuple(
    f"cccl_fix.{module}"
    for module in """facts. preprocess. findings store. checker. extract.query
    extract.python.literals binary.objects proof.results""".split()  # noqa: SIM905
)


def encode(value: object, reducers: Reducers | None = None) -> bytes:
    """`reducers` turn live objects into references, which `decode` hands to its `resolvers`."""
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=5)
    pickler.dispatch_table = reducers or {}
    pickler.dump(value)
    return stream.getvalue()


def decode(data: bytes, resolvers: Resolvers | None = None) -> Any:
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.resolvers = resolvers or {}
    return unpickler.load()


class _Unpickler(pickle.Unpickler):
    resolvers: Resolvers

    def find_class(self, module: str, name: str) -> Any:
        return self.resolvers.get(name) or _record(module, name)


@cache
def _record(module: str, name: str) -> object:
    found = getattr(import_module(module), name, None) if module.startswith(_RECORDS) else None
    if isinstance(found, type) and issubclass(found, Struct | tuple | Enum):
        return found
    if module.startswith("msgspec") and name == "rebuild":  # It makes structs with keyword fields.
        return lambda record, fields: record(**fields)
    raise pickle.UnpicklingError(f"{module}.{name} is no record")
