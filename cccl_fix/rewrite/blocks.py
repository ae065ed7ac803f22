"""The texts that define new macros, and those that stand in for them."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.purposes import Purpose

_HIDDEN = '__attribute__((visibility("hidden")))'
PRAGMAS: dict[Purpose, str] = {
    "hidden_begin": "GCC visibility push(hidden)",
    "hidden_end": "GCC visibility pop",
}
HIDING: dict[Purpose, str] = {
    "hidden": _HIDDEN,
    **{purpose: f'_Pragma("{text}")' for purpose, text in PRAGMAS.items()},
}
PLAIN: dict[Purpose, str] = {
    **HIDING,
    "force_inline": "inline __attribute__((always_inline))",
    "always_inline": "__attribute__((always_inline))",
    "maybe_unused": "__attribute__((unused))",
}
_SHARING = "Sources can share a device variable only under relocatable device code."
_COMMENTS: dict[Purpose, str] = {
    "hidden": "Keeps a symbol private to each shared library.",
    "kernel": "Declares a kernel that is private to each shared library.",
    "hidden_begin": "Kernel templates between these are private to each shared library.",
    "force_inline": "",
    "always_inline": "",
    "maybe_unused": "",
    "rdc_inline": _SHARING,
    "rdc_inline_or_static": _SHARING,
    "on_device": "For a constant that host and device code both use as an object.",
    "inline_on_device": "For an inline constant that host and device code both use as an object.",
    "static_on_device": "For a static constant that C, C++ and device code all use as an object.",
    "local_on_device": (
        "For a source's own constant that host and device code both use as an object."
    ),
}
ORDER = list(_COMMENTS)
"""Of the blocks in a file. The two macros of a pair are in one."""
USES: dict[Purpose, Purpose] = {
    "on_device": "rdc_inline",
    "inline_on_device": "rdc_inline",
    "static_on_device": "rdc_inline",
}
"""The macros that expand to another."""
SELF_CONTAINED = frozenset({*HIDING, "rdc_inline", "rdc_inline_or_static"})
"""Every copy of these is the same, so a home needs no guard for them."""
_OTHERWISE: dict[Purpose, str] = {
    "kernel": "__global__",
    "force_inline": "inline",
    "rdc_inline_or_static": "static",
    "inline_on_device": "inline",
    "static_on_device": "static",
}
_SILENCE: dict[Purpose, list[str]] = {
    "hidden": ["nv_diag_suppress 1407 // a hidden template may have static instances"]
}
_SILENCE["kernel"] = [*_SILENCE["hidden"], 'GCC diagnostic ignored "-Wattributes"']
_TWO_PASSES = "!defined(_NVHPC_CUDA)"
"""Always tested: nvc++ only warns about an attribute, but it may reject such a constant."""
_NEVER_DIFFER = frozenset({"__CUDACC_RTC__", "__cpp_inline_variables"})
"""A block leaves out a test of these only where it has one outcome. NVRTC has no __ELF__."""
_TESTED = re.compile(r"\b_\w+")
_LONGEST_LINE = 76
"""Room is left for a guard's indentation."""


class Compilers(NamedTuple):
    """What a definition provides for, beside nvcc with GCC or its like."""

    nvhpc: bool
    clang: bool
    """As the compiler of device code."""
    without_elf: bool
    """MSVC or NVRTC."""
    before_cxx17: bool = True


class _Arm(NamedTuple):
    condition: str
    """Empty for the #else."""
    body: str


def block(
    purposes: Sequence[Purpose],
    spell: Callable[[Purpose], str],
    compilers: Compilers,
    *,
    is_guarded: bool,
    silences: bool = True,
) -> str:
    """One #if for macros that all hide, or for one macro. A guard lets any file have a copy."""
    first, lines = purposes[0], []
    inner = spell(USES[first]) if first in USES else ""
    columns = [_arms(purpose, compilers, inner) for purpose in purposes]
    for index, arms in enumerate(zip(*columns, strict=True)):
        lines.append(_opening(arms[0].condition, "elif" if index else "if"))
        for purpose, arm in zip(purposes, arms, strict=True):
            lines.append(f"#  define {spell(purpose)} {arm.body}".rstrip())
        if silences and not index and first in _SILENCE:
            pragmas = (f"#    pragma {pragma}" for pragma in _SILENCE[first])
            lines += ["#  ifdef __NVCC_DIAG_PRAGMA_SUPPORT__", *pragmas, "#  endif"]
    lines.append("#endif")
    if is_guarded:
        lines = [f"#ifndef {spell(first)}", *(re.sub("(?m)^#", "#  ", x) for x in lines), "#endif"]
    if comment := _COMMENTS[first]:
        lines.insert(0, f"// {comment}")
    return "\n".join(lines)


def _opening(condition: str, keyword: str = "if") -> str:
    if not condition:
        return "#else"
    if keyword == "if" and (lone := re.fullmatch(r"(!?)defined\((\w+)\)", condition)):
        return f"#ifndef {lone[2]}" if lone[1] else f"#ifdef {lone[2]}"
    lines = [f"#{keyword}"]
    for part in re.split(r"(?<=&&|\|\|) ", condition):
        if len(f"{lines[-1]} {part}") > _LONGEST_LINE:
            lines[-1:] = [f"{lines[-1]} \\", "   "]
        lines[-1] += f" {part}"
    return "\n".join(lines)


def can_share(compilers: Compilers, rdc: str = "") -> list[str]:
    """The tests that pass where a device variable may be inline. `rdc` is the project's own."""
    either = "(defined(__CUDACC_RDC__) || defined(__CLANG_RDC__))"
    tests = [rdc or (either if compilers.clang else "defined(__CUDACC_RDC__)")]
    if compilers.before_cxx17:
        tests.append("defined(__cpp_inline_variables)")
    return [*tests, _TWO_PASSES]


def _arms(purpose: Purpose, compilers: Compilers, inner: str = "") -> list[_Arm]:
    otherwise = _Arm("", _OTHERWISE.get(purpose, ""))
    if purpose in HIDING or purpose == "kernel":
        condition = "defined(__ELF__)"
        if compilers.nvhpc:
            condition += " && !defined(__NVCOMPILER)"
        return [_Arm(condition, HIDING.get(purpose, f"__global__ {_HIDDEN}")), otherwise]
    if purpose in PLAIN:
        has_msvc = purpose == "force_inline" and compilers.without_elf
        msvc = [_Arm("defined(_MSC_VER)", "__forceinline")] if has_msvc else []
        return [_Arm("defined(__GNUC__)", PLAIN[purpose]), *msvc, otherwise]
    if purpose in ("rdc_inline", "rdc_inline_or_static"):
        tests, merged = can_share(compilers), f"inline {_HIDDEN}"
        if not compilers.without_elf:
            return [_Arm(" && ".join([*tests, "defined(__ELF__)"]), merged), otherwise]
        unshared = otherwise._replace(condition=_any_fails(tests))
        return [unshared, _Arm("defined(__ELF__)", merged), _Arm("", "inline")]
    return [_Arm(f"defined(__CUDA_ARCH__) && {_TWO_PASSES}", f"__device__ {inner}"), otherwise]


def _any_fails(tests: Iterable[str]) -> str:
    return " || ".join(f"!{test}".removeprefix("!!") for test in tests)


def is_as_written(macro: Macro, purpose: Purpose, compilers: Compilers) -> bool:
    """Whether its file defines it as `block` would, so that either may follow the other."""
    if purpose not in SELF_CONTAINED:
        return False
    arms = _arms(purpose, compilers)
    tested = {name for arm in arms for name in _TESTED.findall(arm.condition)}
    if not (macro.tested - {"defined"}) ^ tested <= _NEVER_DIFFER:
        return False
    group = (m for m in macro.file.macros if m.name == macro.name)
    bodies = ["".join(token.text for token in each.body).replace(" ", "") for each in group]
    return bodies == [arm.body.replace(" ", "") for arm in arms]


def has_comment_of_block(data: bytes) -> bool:
    return any(comment.encode() in data for comment in _COMMENTS.values() if comment)
