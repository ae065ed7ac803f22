"""Ties the symbols of objects to findings."""

import re
from collections.abc import Iterable, Iterator

from cccl_fix.audit.cuda import CLANG_STUB_PREFIX
from cccl_fix.binary.names import demangle, name_of
from cccl_fix.findings import Finding


def scopes_of(mangled: str) -> tuple[str, ...]:
    return name_of(demangle(mangled).replace(CLANG_STUB_PREFIX, "")).scopes


def shown(mangled: str) -> str:
    return name_of(demangle(mangled)).short


def is_named(mangled: str, symbol: str) -> bool:
    """A symbol may have scopes that a finding leaves out, such as an inline namespace."""
    words = re.findall(r"\w+", symbol.partition("operator")[0])
    if not words or words[-1] not in mangled:
        return False
    scopes, parts = scopes_of(mangled), symbol.split("::")
    remaining = iter(scopes)
    return scopes[-1] == parts[-1] and all(part in remaining for part in parts)


def symbols_of(finding: Finding, names: Iterable[str]) -> Iterator[str]:
    return (name for name in names if is_named(name, finding.symbol))
