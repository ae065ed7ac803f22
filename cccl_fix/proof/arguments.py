"""Turns a build's command into one that writes only to a scratch folder, and keeps every symbol."""

import os
import re
from collections.abc import Iterator, Sequence

from cccl_fix.workspace.compile_commands import CompileCommand
from cccl_fix.workspace.compiler_flags import is_for_nvcc, words_of_response_file

_LAUNCHERS = frozenset({"ccache", "sccache", "distcc", "icecc", "buildcache"})
_RESPONSE_OPTIONS = ("-optf", "--options-file")
_MOST_NESTED = 20
_DROPPED_WITH_VALUE = frozenset(
    """-o --output-file -odir --output-directory -MF --dependency-output -MT -MQ -MJ
    --dependency-target-name --keep-dir -keep-dir --serialize-diagnostics -time --time -dumpdir
    -include-pch -O --optimize""".split()  # noqa: SIM905
)
_DROPPED = re.compile(
    r"""-O\w+ | -M(?:M?D|P|[FTQJ].+) | --generate-(?:nonsystem-)?dependenc\w+-[\w-]+ | -Wp,-M.*
    | --?keep | --?save-temps(?:=.*)? | -f(?:color-diagnostics|diagnostics-color.*)
    | -f(?:time-trace|opt-info|dump-|deps-|module-output|profile-use).*""",
    re.VERBOSE,
)
_FORWARDS = re.compile(r"-X\w+|--\w+-options")
# Inlining would hide the symbols, and the reader of objects needs one section for each.
_HOST_OPTIONS = (
    *("-O0", "-U_FORTIFY_SOURCE", "-fno-lto", "-fPIC", "-g1"),
    *("-ffunction-sections", "-fdata-sections"),
)


def for_scratch(command: CompileCommand) -> list[str]:
    """Without the options that name its outputs."""
    words = list(_expanded(command.arguments, command.directory, 0))
    while words[1:] and os.path.basename(words[0]) in _LAUNCHERS:
        del words[0]
    compiler = os.path.join(command.directory, words[0]) if os.sep in words[0] else words[0]
    added = [f"-Xcompiler={','.join(_HOST_OPTIONS)}"] if is_for_nvcc(words) else _HOST_OPTIONS
    return [compiler, *_kept(words[1:]), *added]


def toolchain_of(command: CompileCommand) -> str:
    """The compiler, with the options that bear on the code which it makes."""
    compiler, *words = for_scratch(command)
    return " ".join([compiler, *(word for word in words if word.startswith(("-f", "-m", "-X")))])


def _expanded(words: Sequence[str], directory: str, depth: int) -> Iterator[str]:
    """A response file that is missing is left for the compiler to complain of."""
    remaining = iter(words)
    for word in remaining:
        option, equals, value = word.partition("=")
        if option in _RESPONSE_OPTIONS:
            names = (value if equals else next(remaining, "")).split(",")
        elif word.startswith("@"):
            option, names = "", [word[1:]]
        else:
            yield word
            continue
        for name in names:
            path = os.path.join(directory, name)
            if os.path.isfile(path) and depth < _MOST_NESTED:
                yield from _expanded(words_of_response_file(path), directory, depth + 1)
            elif not name.endswith(".modmap"):
                yield f"{option}={name}" if option else word


def _kept(words: list[str]) -> list[str]:
    kept: list[str] = []
    remaining = iter(words)
    for word in remaining:
        option, equals, _ = word.partition("=")
        follows = kept[-1] if kept and _FORWARDS.fullmatch(kept[-1]) else ""
        if option in _DROPPED_WITH_VALUE and follows in ("", "-Xclang"):
            if follows:
                kept.pop()
            if not equals and next(remaining, "") == "-Xclang":
                next(remaining, "")
        elif follows or not _DROPPED.fullmatch(word):
            kept.append(word)
    return kept
