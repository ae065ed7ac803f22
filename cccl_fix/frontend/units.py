"""Builds the smallest translation units in which libclang can judge some declarations.

Files that hold those declarations, or the types in their heads, go in whole. Of the rest only
the directives go in, for their macros. Every include is renamed to the file that it was resolved
to, or removed, so libclang never looks at the disk.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from cccl_fix.frontend.compiled import Compiled, Question, Unit
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.names import NameIndex
from cccl_fix.frontend.reader import Reader
from cccl_fix.frontend.specifiers import KEYWORDS
from cccl_fix.frontend.types import BUILTIN_TYPES, ELABORATORS
from cccl_fix.processes import Worker, WorkerError, prepare_to_crash
from cccl_fix.source.files import SourceFile
from cccl_fix.source.limits import LIBCLANG_BYTES, LIBCLANG_SECONDS
from cccl_fix.source.project import Project
from cccl_fix.source.tokens import is_name

_FOLDER = "/cccl-fix-unit/"
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_KEPT_DIRECTIVES = frozenset(
    {"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif", "define", "undef"}
)
_CUDA_KEYWORD = re.compile(r"\s*__(global|device|host|constant|shared|forceinline)__\b")
_HARMLESS_PRAGMA = re.compile(r"\s*(once|GCC\s+visibility|push_macro|pop_macro)\b")
_STANDARD_TEMPLATE = re.compile(r"(?<!\w :: )\bstd :: (\w+) <", re.ASCII)
_STAND_INS = {
    "_t": "template <class T, class...> using {} = typename T::cccl_fix_unknown;",
    "_v": "template <class...> constexpr bool {} = true;",
}
_KEYWORDS = (
    BUILTIN_TYPES | ELABORATORS | {*KEYWORDS, "using", "sizeof", "decltype", "true", "false"}
)
_ROUNDS_OF_TYPES = 2


class Compiler:
    """Asks libclang, and remembers its answers."""

    def __init__(self, project: Project, reader: Reader, names: NameIndex) -> None:
        self._names = names
        self._project = project
        self._reader = reader
        self._answers: dict[Declaration, Compiled | None] = {}

    def facts(self, declaration: Declaration) -> Compiled | None:
        self.ask([declaration])
        return self._answers[declaration]

    def ask(self, declarations: Iterable[Declaration]) -> None:
        """A unit costs far more than a question, so ask about many declarations at once."""
        fresh = [d for d in dict.fromkeys(declarations) if d not in self._answers]
        self._answers.update(dict.fromkeys(fresh))
        for group in self._groups(fresh):
            try:
                answers = Worker(partial(_answer, self._unit(group))).result(LIBCLANG_SECONDS)
            except WorkerError as error:
                for declaration in {d.file: d for d in reversed(group)}.values():
                    place = (declaration.file, declaration.token.start)
                    self._reader.problems.add((*place, f"libclang {error} on this file's unit"))
                continue
            for declaration, answer in zip(group, answers, strict=True):
                self._answers[declaration] = answer if self._applies(declaration, answer) else None

    def first_place(self, facts: Compiled) -> tuple[SourceFile, int] | None:
        name = facts.first[0].removeprefix(_FOLDER)
        is_file = name.isalnum()
        return (self._project.files[int(name, len(_DIGITS))], facts.first[1]) if is_file else None

    def _applies(self, declaration: Declaration, answer: Compiled | None) -> bool:
        """Files that share a unit only to save time must not colour one another."""
        first = self.first_place(answer) if answer else None
        return first is not None and self._project.includes.may_see(declaration.file, first[0])

    def _groups(self, declarations: Sequence[Declaration]) -> Iterator[list[Declaration]]:
        """As few units as keep two copies of one library apart."""
        by_file: dict[SourceFile, list[Declaration]] = defaultdict(list)
        for declaration in declarations:
            by_file[declaration.file].append(declaration)
        graph = self._project.includes
        groups: list[tuple[list[Declaration], list[int]]] = []
        for file in sorted(by_file, key=lambda f: (not f.is_header, f.path)):
            reach = graph.reach(file)
            rivals = 0
            for copied in graph.members(reach & self._copied):
                rivals |= self._copies[copied]
            group = next((g for g in groups if not g[1][0] & rivals & ~reach), None)
            if group is None:
                groups.append(group := ([], [0]))
            group[0].extend(by_file[file])
            group[1][0] |= reach
        return (members for members, _ in groups)

    @cached_property
    def _copies(self) -> dict[SourceFile, int]:
        """For each header, the files that end in the same folder and name and start alike."""
        by_ending: dict[object, list[SourceFile]] = defaultdict(list)
        for file in self._project.files:
            by_ending[tuple(file.path.rsplit("/", 2)[1:]), file.data[:256]].append(file)
        return {
            f: sum(g.bit for g in same) for same in by_ending.values() if same[1:] for f in same
        }

    @cached_property
    def _copied(self) -> int:
        return sum(file.bit for file in self._copies)

    def _unit(self, declarations: list[Declaration]) -> Unit:
        graph = self._project.includes
        asked = list(dict.fromkeys(f for d in declarations for f in (*d.file.preceded_by, d.file)))
        reach = 0
        for file in asked:
            reach |= graph.reach(file)
        reached = graph.members(reach)
        needed = self._needed(declarations, reach)
        whole = {declaration.file for declaration in needed}.union(asked)
        files = {
            _FOLDER + _name_of(file): self._whole(file) if file in whole else self._hollow(file)
            for file in reached
        }
        prelude = Path(__file__).with_name("prelude.h").read_bytes()
        lines = [prelude, _standard_names(needed, prelude), self._project.command_line.data]
        for file in asked:
            # A file with no include guard may already have come in through another.
            lines.append(b'#include "%s"\n' % _name_of(file).encode())
        files[_FOLDER + "unit.cu"] = b"".join(lines)
        questions = [
            Question(_FOLDER + _name_of(d.file), d.token.start, d.name) for d in declarations
        ]
        return Unit(_FOLDER + "unit.cu", files, questions)

    def _needed(self, declarations: list[Declaration], reach: int) -> list[Declaration]:
        """These declarations, what is around them, and the types that their heads name."""
        needed = dict.fromkeys(around for d in declarations for around in d.lineage())
        fresh = list(needed)
        done: set[str] = set()
        for _ in range(_ROUNDS_OF_TYPES):
            names = {name for declaration in fresh for name in _names_in_head(declaration)} - done
            done |= names
            named = (
                d
                for name in sorted(names)
                for d in self._names.named(
                    name, "variable" if name.endswith("_v") else "type", within=reach
                )
            )
            fresh = [d for d in named if d not in needed]
            needed.update(dict.fromkeys(fresh))
        return list(needed)

    def _include_lines(self, file: SourceFile) -> dict[int, str]:
        includes = self._project.includes.of[file]
        return {i.directive.start: f'#include"{_name_of(i.target)}"' for i in includes if i.target}

    def _whole(self, file: SourceFile) -> bytes:
        data = bytearray(file.data)
        renamed = self._include_lines(file)
        for directive in file.directives:
            if not _is_kept(file, directive.kind, directive.text_start):
                width = directive.end - directive.start
                line = renamed.get(directive.start, "")
                data[directive.start : directive.end] = line.ljust(width)[:width].encode()
        return bytes(data) + b"\n#pragma once\n" * (not file.is_header or not file.arms)

    def _hollow(self, file: SourceFile) -> bytes:
        renamed = self._include_lines(file)
        data = file.data
        return b"\n".join(
            [
                data[d.start : d.end]
                if _is_kept(file, d.kind, d.text_start)
                else renamed.get(d.start, "").encode()
                for d in file.directives
            ]
        )


def _answer(unit: Unit) -> list[Compiled | None]:
    from cccl_fix.frontend.libclang import answer

    prepare_to_crash(LIBCLANG_BYTES)
    return answer(unit)


def _is_kept(file: SourceFile, kind: str, text_start: int) -> bool:
    if kind == "pragma":
        return _HARMLESS_PRAGMA.match(file.code, text_start) is not None
    if kind in ("define", "undef") and _CUDA_KEYWORD.match(file.code, text_start):
        return False
    return kind in _KEPT_DIRECTIVES


def _name_of(file: SourceFile) -> str:
    number, name = file.bit.bit_length() - 1, ""
    while number or not name:
        number, digit = divmod(number, len(_DIGITS))
        name = _DIGITS[digit] + name
    return name


def _names_in_head(declaration: Declaration) -> set[str]:
    if declaration.kind == "namespace":
        return set()
    texts = [token.text for token in declaration.tokens]
    # Neither a qualifier nor a member of a template's instance, as `::type` is.
    words = {
        text
        for index, text in enumerate(texts)
        if texts[index + 1 : index + 2] != ["::"] and texts[index - 2 : index] != [">", "::"]
    }
    words.update(declaration.qualifiers)
    own = {declaration.name, *(parameter.name for parameter in declaration.parameters)}
    return set(filter(is_name, words - _KEYWORDS - own - declaration.template_names))


def _standard_names(declarations: list[Declaration], prelude: bytes) -> bytes:
    """Empty stand-ins for the templates of `std` that the heads name and the prelude lacks."""
    texts = " ".join(token.text for declaration in declarations for token in declaration.tokens)
    lines = []
    for name in sorted(set(_STANDARD_TEMPLATE.findall(texts))):
        if not re.search(rb"\b%s\b" % name.encode(), prelude):
            form = _STAND_INS.get(name[-2:], "template <class...> struct {} {{}};")
            lines.append(form.format(name))
    return "namespace std {{ {} }}\n".format(" ".join(lines)).encode()
