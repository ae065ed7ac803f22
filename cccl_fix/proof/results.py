"""What one compile showed. Paths are those of the project, not of the scratch folder."""

from typing import NamedTuple

from msgspec import Struct

from cccl_fix.binary.objects import Symbol


class Diagnostic(Struct, frozen=True):
    path: str
    text: str
    """The compiler's words, less the line and the column, which a fix moves."""
    is_error: bool


class Export(Struct, frozen=True):
    """A symbol that the audit holds to be at fault."""

    rule: str
    mangled: str
    evidence: str


class Compiled(Struct, frozen=True, kw_only=True):
    failure: str = ""
    """Why there is no object."""
    diagnostics: tuple[Diagnostic, ...] = ()
    read: dict[str, bytes] = {}
    """The digest of each file that the compiler read."""
    symbols: dict[str, Symbol] = {}
    exports: tuple[Export, ...] = ()
    places: dict[str, tuple[str, int]] = {}
    """The file and the line of those, and of each strong function."""
    gap: str = ""
    """Why its exports were not audited."""


class Trial(NamedTuple):
    """One command, without the fixes and with them."""

    source: str
    before: Compiled
    after: Compiled
    toolchain: str
    """Commands with the same one make the same code of the same text."""
