"""Builds a planned translation unit in memory, and has libclang judge it in a process apart.

Every include is renamed to the file that it was resolved to, or removed, so libclang never looks
at the disk.
"""

import os
import re
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cccl_fix.facts.compiled import UnitPlan, Verdicts
from cccl_fix.preprocess.blanking import without
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.scans import bears_on_declarations
from cccl_fix.system.processes import Isolated, prepare_to_crash
from cccl_fix.workspace.disk import digest_of
from cccl_fix.workspace.limits import LIBCLANG_BYTES, LIBCLANG_SECONDS

if TYPE_CHECKING:
    from cccl_fix.extract.clang.libclang import SkeletonUnit

_FOLDER = "/cccl-fix-unit/"
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_STAND_INS = {
    "_t": "template <class T, class...> using {} = typename T::cccl_fix_unknown;",
    "_v": "template <class...> constexpr bool {} = true;",
}


def start(project: Project, plan: UnitPlan) -> Isolated[Verdicts]:
    return Isolated(partial(_judge, project, plan))


def finish(process: Isolated[Verdicts]) -> Verdicts:
    """Raises WorkerError if libclang crashed or passed a limit."""
    return process.result(LIBCLANG_SECONDS)


def key_of(project: Project, plan: UnitPlan) -> bytes:
    """A digest of all that goes into the unit."""
    graph, digests = project.includes, project.disk.digests
    files = [
        (
            file.key,
            digests[file.path] if file.key in plan.whole else file.scan.directives,
            [target.key for target in graph.targets(file)],
        )
        for file in _reached(project, plan)
    ]
    rest = (
        plan.included,
        plan.standard_templates,
        plan.questions,
        plan.switches,
        project.config.defines,
    )
    return digest_of(os.fsencode(repr((files, rest))))


def _reached(project: Project, plan: UnitPlan) -> list[SourceFile]:
    graph = project.includes
    return graph.members(graph.reach_of(project.by_key[key] for key in plan.included))


def in_memory(project: Project, plan: UnitPlan) -> "tuple[SkeletonUnit, dict[str, str]]":
    """The unit, and the key of the file behind each of its names."""
    from cccl_fix.extract.clang.libclang import SkeletonUnit

    paths = {file: _FOLDER + _name_of(file) for file in _reached(project, plan)}
    files = {
        path: (_with_code if file.key in plan.whole else _directives_only)(project, file)
        for file, path in paths.items()
    }
    prelude = Path(__file__).with_name("prelude.h").read_bytes()
    lines = [prelude, _stand_ins(plan.standard_templates, prelude), project.command_line.data]
    lines += [b"#define %s 1\n" % name.encode("latin-1") for name in plan.switches]
    lines += [b'#include "%s"\n' % _name_of(project.by_key[key]).encode() for key in plan.included]
    files[_FOLDER + "unit.cu"] = b"".join(lines)
    questions = [replace(q, file=paths[project.by_key[q.file]]) for q in plan.questions]
    keys = {path: file.key for file, path in paths.items()}
    return SkeletonUnit(_FOLDER + "unit.cu", files, questions), keys


def _judge(project: Project, plan: UnitPlan) -> Verdicts:
    from cccl_fix.extract.clang import libclang

    prepare_to_crash(LIBCLANG_BYTES)
    unit, keys = in_memory(project, plan)
    verdicts = libclang.answer(unit)
    return [v and replace(v, first_file=keys.get(v.first_file, "")) for v in verdicts]


def _include_lines(project: Project, file: SourceFile) -> dict[int, bytes]:
    graph = project.includes
    return {
        graph.place(include).directive.start: b'#include"%s"' % _name_of(include.target).encode()
        for include in graph.of[file]
        if include.target
    }


def _with_code(project: Project, file: SourceFile) -> bytes:
    renamed, directives = _include_lines(project, file), file.directives
    data = bytearray(without(file.data, file.tables))
    for directive in directives:
        if not bears_on_declarations(file.code, directive):
            width = directive.end - directive.start
            line = renamed.get(directive.start, b"")
            data[directive.start : directive.end] = line.ljust(width)[:width]
    # A file with no include guard may already have come in through another.
    return bytes(data) + b"\n#pragma once\n" * (not file.is_header or not file.arms)


def _directives_only(project: Project, file: SourceFile) -> bytes:
    lines = [
        b'#include"%s"\n' % _name_of(i.target).encode() if i.target else b""
        for i in project.includes.of[file]
    ]
    return b"".join(
        chain.from_iterable(zip(file.scan.between_includes, [*lines, b""], strict=True))
    )


def _name_of(file: SourceFile) -> str:
    return _in_base_36(file.index)


@cache
def _in_base_36(number: int) -> str:
    name = ""
    while number or not name:
        number, digit = divmod(number, len(_DIGITS))
        name = _DIGITS[digit] + name
    return name


def _stand_ins(templates: tuple[str, ...], prelude: bytes) -> bytes:
    """Empty ones, for the templates of `std` that the prelude lacks."""
    lines = [
        _STAND_INS.get(name[-2:], "template <class...> struct {} {{}};").format(name)
        for name in templates
        if not re.search(rb"\b%s\b" % re.escape(name.encode("latin-1")), prelude)
    ]
    return "namespace std {{ {} }}\n".format(" ".join(lines)).encode("latin-1")


@cache
def standard_names() -> frozenset[str]:
    """The templates that the prelude declares in `std`."""
    prelude = Path(__file__).with_name("prelude.h").read_text().partition("namespace std")[2]
    return frozenset(re.findall(r"> (?:struct|using|constexpr bool) (\w+)", prelude))
