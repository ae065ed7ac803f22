"""Reads what a compiler printed and wrote."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from cccl_fix.audit.exposure import Exposures
from cccl_fix.audit.inputs import Input, mapped
from cccl_fix.audit.results import OWN_RULES
from cccl_fix.binary.elf import read_elf
from cccl_fix.binary.objects import Symbol
from cccl_fix.errors import CcclFixError
from cccl_fix.proof.results import Diagnostic, Export

_DIAGNOSTIC = re.compile(
    r"^(?P<path>[^:(\n]*)(?:[:(]\d+(?::\d+)?\)?)?\s*:?\s*"
    r"(?P<text>(?:fatal |catastrophic )?(?P<kind>error|warning|fatal)(?: #[\w-]+)?\s*: .*)",
    re.MULTILINE,
)
_TEMPORARY = re.compile(r"tmpxft_\w+(?:-\d+_)?")
_PREREQUISITE = re.compile(r"(?:\\ |[^\s\\]|\\(?!\n))+")
_TOOL_SECONDS = 120


def diagnostics_in(log: str, folder: str) -> tuple[Diagnostic, ...]:
    found = (
        Diagnostic(
            os.path.normpath(os.path.join(folder, match["path"].strip())),
            match["text"].strip(),
            match["kind"] != "warning",
        )
        for match in _DIAGNOSTIC.finditer(_TEMPORARY.sub("", log))
    )
    return tuple(dict.fromkeys(found))


def prerequisites_in(rule: str, folder: str) -> Iterator[str]:
    """The files that a rule for make names."""
    for word in _PREREQUISITE.findall(re.split(r":\s", rule, maxsplit=1)[-1]):
        name = word.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$")
        yield os.path.realpath(os.path.join(folder, name))


def audited(
    object_file: Path, symbols: dict[str, Symbol]
) -> tuple[tuple[Export, ...], dict[str, tuple[str, int]], str]:
    """Links the object alone, for the audit. It gives the exports, their places and any gap."""
    library = str(object_file.with_suffix(".so"))
    # A hidden symbol of another object's would stop the link.
    absent = (name for name, s in symbols.items() if s.binding == "undefined" and s.is_hidden)
    stand_ins = [f"-Wl,--defsym={name}=_init" for name in absent if name != "__dso_handle"]
    try:
        _run(["cc", "-shared", str(object_file), *stand_ins, "-o", library])
        with mapped(Input(library, None)) as data:
            elf = read_elf(library, data)
            exposures = Exposures(elf, None, thorough=False)
            found = [each for each in exposures if each.rule not in OWN_RULES]
            addresses = elf.functions
        exports = tuple(Export(each.rule, each.mangled, each.evidence) for each in found)
        placed = {
            export.mangled: _user_of(export.mangled, symbols, addresses) for export in exports
        }
        placed |= {n: n for n, symbol in symbols.items() if symbol.binding == "strong"}
        known = {name: addresses[user] for name, user in placed.items() if user in addresses}
        lines = _run(["addr2line", "-e", library], "".join(f"{a:x}\n" for a in known.values()))
    except (OSError, subprocess.SubprocessError, CcclFixError) as error:
        said = getattr(error, "stderr", None) or str(error)
        return (), {}, said.strip().splitlines()[0]
    matches = (re.match(r"(.*):(\d+)", line) for line in lines.splitlines())
    places = {name: (m[1], int(m[2])) for name, m in zip(known, matches, strict=False) if m}
    return exports, places, exposures.obstacle or "" if exposures.uses_cuda else ""


def _user_of(name: str, symbols: dict[str, Symbol], functions: dict[str, int]) -> str:
    """A variable has no line of its own, so it goes by a function that uses it."""
    users = (user for user, symbol in symbols.items() if name in symbol.uses and user in functions)
    return name if name in functions else next(users, "")


def _run(arguments: list[str], given: str = "") -> str:
    return subprocess.run(
        arguments,
        input=given,
        capture_output=True,
        check=True,
        timeout=_TOOL_SECONDS,
        encoding="utf-8",
        errors="surrogateescape",
    ).stdout
