"""A project's stored settings: cccl-fix.toml, or [tool.cccl-fix] in pyproject.toml."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Severity

_Identifier = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]
_DEFINE = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=[^\r\n]*)?", re.ASCII)


class MacroNames(Struct, frozen=True, rename="kebab"):
    """The project's own spellings, for when the choice by expansion is not the one wanted."""

    hidden: _Identifier | None = None
    kernel: _Identifier | None = None
    force_inline: _Identifier | None = None
    global_constant: _Identifier | None = None


class Config(Struct, frozen=True, rename="kebab"):
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    force_inline: bool = False
    check_sources: bool = False
    fail_on: Severity = "warning"
    cuda_headers: str | bool = True
    nvrtc: tuple[str, ...] = ()
    nvrtc_only: tuple[str, ...] = ()
    support_header: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\"\\]+\Z")] | None = None
    support_prefix: _Identifier | None = None
    macros: MacroNames = MacroNames()
    launch_functions: dict[str, Annotated[int, Meta(ge=0)]] = {}


def read_config(folder: Path) -> Config | None:
    """The configuration stored in this very folder, if there is one."""
    for name, table_path in (("cccl-fix.toml", ()), ("pyproject.toml", ("tool", "cccl-fix"))):
        path = folder / name
        if not path.is_file():
            continue
        data = path.read_bytes()
        if table_path and b"cccl-fix" not in data:
            continue
        try:
            table: Any = msgspec.toml.decode(data.decode("utf-8-sig", "replace"))
            for key in table_path:
                table = table.get(key) if isinstance(table, dict) else None
            if table is not None:
                _check_keys(table, Config)
                return msgspec.convert(table, Config)
        except (msgspec.MsgspecError, CcclFixError) as error:
            raise CcclFixError(f"{path}: {error}") from None
    return None


def check_defines(defines: Iterable[str]) -> None:
    for define in defines:
        if not _DEFINE.fullmatch(define):
            raise CcclFixError(f"cannot define {define!r}: write NAME or NAME=VALUE")


def unknown_name(kind: str, name: str, known: Iterable[str]) -> CcclFixError:
    """The error for a misspelled name, which offers the nearest right one."""
    from difflib import get_close_matches

    nearest = get_close_matches(name.lower(), list(known), n=1, cutoff=0)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
    return CcclFixError(f"unknown {kind} {name!r}{hint}")


def _check_keys(table: object, shape: type[Struct]) -> None:
    if isinstance(table, dict):
        for key in table:
            if key not in shape.__struct_encode_fields__:
                raise unknown_name("key", key, shape.__struct_encode_fields__)
        _check_keys(table.get("macros"), MacroNames)
