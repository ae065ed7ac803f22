"""The texts that define new macros, and those that stand in for them."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.purposes import Purpose

PRAGMAS: dict[Purpose, str] = {
    "hidden_begin": "GCC visibility push(hidden)",
    "hidden_end": "GCC visibility pop",
}
HIDING: dict[Purpose, str] = {
    "hidden": '__attribute__((visibility("hidden")))',
    **{purpose: f'_Pragma("{text}")' for purpose, text in PRAGMAS.items()},
}
PLAIN: dict[Purpose, str] = {
    **HIDING,
    "force_inline": "inline __attribute__((always_inline))",
    "always_inline": "__attribute__((always_inline))",
    "maybe_unused": "__attribute__((unused))",
}
_SECTION = re.compile(r"^@(\w+)\n", re.MULTILINE)
_TESTED = frozenset({"__ELF__", "__CUDACC_RTC__", "__NVCOMPILER"})
_SILENCE = (
    "#  ifdef __NVCC_DIAG_PRAGMA_SUPPORT__",
    "#    pragma nv_diag_suppress 1407 // a hidden template may have static instances",
    "#  endif",
)


@cache
def sections() -> dict[Purpose, Template]:
    """Each gives way to an earlier definition, so that any number of files may have it."""
    text = Path(__file__).with_name("linkage_macros.h.in").read_text(encoding="ascii")
    parts: list[Any] = _SECTION.split(text)[1:]
    return {name: Template(body.rstrip()) for name, body in zip(*[iter(parts)] * 2, strict=True)}


def filled(section: Purpose, spell: Callable[[Any], str]) -> str:
    template = sections()[section]
    return template.substitute({name: spell(name) for name in template.get_identifiers()})


def hiding_block(names: Mapping[Purpose, str]) -> str:
    """For a library's home, where they are defined once and need no guard."""
    used = [purpose for purpose in HIDING if purpose in names]
    what = "Keeps a symbol" if "hidden" in names else "Kernel templates between these are"
    lines = [
        f"// {what} private to each shared library.",
        "#if defined(__ELF__) && !defined(__CUDACC_RTC__) && !defined(__NVCOMPILER)",
        *(f"#  define {names[purpose]} {HIDING[purpose]}" for purpose in used),
        *(_SILENCE if "hidden" in names else ()),
        "#else",
        *(f"#  define {names[purpose]}" for purpose in used),
        "#endif",
    ]
    return "\n".join(lines)


def is_in_hiding_block(macro: Macro, purpose: Purpose) -> bool:
    """Whether it is defined as `hiding_block` defines the macro for that purpose."""
    if purpose not in HIDING or macro.tested - {"defined"} != _TESTED:
        return False
    return not macro.body or "".join(t.text for t in macro.body) == HIDING[purpose]
