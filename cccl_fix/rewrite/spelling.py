"""Finds the project's own macro for a purpose, by what macros expand to."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.extract.specifiers import specifiers_in
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.directives import Arm, conditions_of, cover_every_build
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.resolution import shared_folders
from cccl_fix.preprocess.scans import ATTRIBUTE_WARNING
from cccl_fix.preprocess.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC, NVCC, NVCC_HOST, RDC
from cccl_fix.preprocess.tokens import Macro, Token
from cccl_fix.store.index import EVERYWHERE
from cccl_fix.workspace.limits import LimitError

Purpose = Literal[
    "hidden", "kernel", "void kernel", "force_inline", "always_inline", "global_constant"
]


class _Shape(NamedTuple):
    """What a macro has to expand to."""

    word: str
    on_host: frozenset[Specifier]
    on_device: frozenset[Specifier]
    optional_on_device: frozenset[Specifier] = frozenset()


def _same(word: str, *specifiers: Specifier) -> _Shape:
    return _Shape(word, frozenset(specifiers), frozenset(specifiers))


_SHAPES: dict[Purpose, _Shape] = {
    "hidden": _same("visibility __visibility__", Specifier.HIDDEN),
    "kernel": _same("__global__", Specifier.KERNEL, Specifier.HIDDEN),
    "void kernel": _same("__global__", Specifier.KERNEL, Specifier.HIDDEN),
    "force_inline": _same(
        "always_inline __always_inline__ __forceinline__", Specifier.INLINE, Specifier.FORCE_INLINE
    ),
    "always_inline": _same("always_inline __always_inline__", Specifier.FORCE_INLINE),
    "global_constant": _Shape(
        "constexpr",
        frozenset({Specifier.INLINE, Specifier.CONSTEXPR}),
        frozenset({Specifier.DEVICE, Specifier.CONSTEXPR}),
        frozenset({Specifier.INLINE, Specifier.HIDDEN}),
    ),
}
_FORCE_INLINE_KEYWORD = "__forceinline__"
_GENERATED = re.compile(r"\w+_LINKAGE_[A-Z_]+")
_DIAGNOSTIC_PRAGMA = r"1407|-Wattributes|diagnostic\s+(push|pop)"
_NEIGHBOURS = 12


class Spelling:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._graph = model.graph
        self._reader = model.reader
        self._system_headers: dict[SourceFile, bool] = {}
        self._candidates: dict[Purpose, list[str]] = {}
        self._ranked: dict[tuple[Purpose, SourceFile], list[str]] = {}

    def own_macro(self, purpose: Purpose, file: SourceFile, offset: int) -> str | None:
        """The macro that a colleague would write here, if the project has one."""
        configured = getattr(self._project.config.macros, purpose, None)
        if configured and (
            not self._project.macros.named(configured) or self.sees(configured, file, offset)
        ):
            return str(configured)
        if (purpose, file) not in self._ranked:
            fitting = [name for name in self._names_for(purpose) if self._fits(name, purpose, file)]
            if len(fitting) > 1:
                fitting.sort(key=lambda name: self._familiarity(name, file), reverse=True)
            self._ranked[purpose, file] = fitting
        names = self._ranked[purpose, file]
        for name in names:
            if name == _FORCE_INLINE_KEYWORD or (
                self.sees(name, file, offset) and self._fits(name, purpose, file, offset)
            ):
                return name
        return None

    def rdc_test(self, file: SourceFile, offset: int) -> str | None:
        """The project's own way to ask whether device code is relocatable."""
        project = self._project
        for name in self._rdc_names:
            is_call = project.macros.named(name)[0].parameters is not None
            for test in (f"{name}()",) if is_call else (name, f"defined({name})"):
                truth = project.preprocessor.truth(test, file, offset)
                if truth.usually == truth.surely == RDC and self._is_own(name, file, offset):
                    return test
        return None

    def is_silenced(self, file: SourceFile, offset: int, *, is_kernel: bool) -> bool:
        """Whether the project already turns off the warnings that a visibility attribute draws."""
        if self._says_system_header(file):
            return file.is_header
        texts = [
            text
            for other in self._graph.members(self._silencers & self._graph.reach(file))
            if other is file or self._graph.surely_sees(file, offset, other)
            for text in self._in_force(other, offset if other is file else END_OF_FILE)
        ]
        needed = ("1407", "-Wattributes") if is_kernel else ("1407",)
        return all(any(word in text for text in texts) for word in needed)

    def _says_system_header(self, file: SourceFile) -> bool:
        if file not in self._system_headers:
            self._system_headers[file] = any(
                directive.kind == "pragma"
                and "system_header" in file.text_of(directive)
                and self._project.preprocessor.presence(file, directive.arm).usually & NVCC == NVCC
                for directive in file.directives
            )
        return self._system_headers[file]

    def sees(self, name: str, file: SourceFile, offset: int) -> bool:
        """Whether every compiler has the project's own definition of this macro at the offset."""
        by_file = self._project.macros.events.get(name, {})
        # A prologue may define a macro that an epilogue takes back.
        undefining = (other for other, events in by_file.items() if not events[-1].is_definition)
        if any(self._graph.may_see(file, other) for other in undefining):
            return False
        return any(
            self._reaches(file, offset, home, events)
            and _is_always_defined(
                home, events, file.conditions_at(offset) if home is file else frozenset()
            )
            for home, events in by_file.items()
        )

    def _is_own(self, name: str, file: SourceFile, offset: int) -> bool:
        by_file = self._project.macros.events[name].items()
        return any(self._reaches(file, offset, home, events) for home, events in by_file)

    def _reaches(
        self, file: SourceFile, offset: int, home: SourceFile, events: list[Macro]
    ) -> bool:
        if home is file:
            macros = [event for event in events if event.is_definition]
            return bool(macros) and all(macro.directive.end < offset for macro in macros)
        owner = self._project.roles.owner
        return (
            self._graph.may_see(file, home)
            and owner(home.path) == owner(file.path)
            and (_is_put_before(home, file) or self._graph.surely_sees(file, offset, home))
        )

    def _names_for(self, purpose: Purpose) -> list[str]:
        if purpose not in self._candidates:
            macros = self._project.macros
            names = macros.leading_to(_SHAPES[purpose].word.split())
            objects = (n for n in names if all(m.parameters is None for m in macros.named(n)))
            self._candidates[purpose] = sorted(n for n in objects if not _GENERATED.fullmatch(n))
        return self._candidates[purpose] + [_FORCE_INLINE_KEYWORD] * (purpose == "force_inline")

    def _fits(
        self, name: str, purpose: Purpose, file: SourceFile, offset: int = END_OF_FILE
    ) -> bool:
        if name == _FORCE_INLINE_KEYWORD:
            owner = self._project.roles.owner
            users = self._users(name, self._graph.reach(file))
            return any(owner(user.path) == owner(file.path) for user in users)
        if not any(self._graph.may_see(file, home) for home in self._project.macros.events[name]):
            return False
        use, preprocessor = Token(name, offset, offset), self._project.preprocessor
        if preprocessor.is_disputed(use, file):
            return False
        try:
            readings = preprocessor.readings(use, file)
        except LimitError:
            return False
        shape = _SHAPES[purpose]
        for target in (HOST, HOST_RDC, DEVICE, DEVICE_RDC):
            wanted = shape.on_host if target & NVCC_HOST else shape.on_device
            spare = frozenset() if target & NVCC_HOST else shape.optional_on_device
            for index, tokens in enumerate(readings[target]):
                rest = [token for token in tokens if token.text != "void"]
                specifiers = specifiers_in(rest)
                if specifiers is None or (len(rest) < len(tokens)) != (purpose == "void kernel"):
                    return False
                # An unusual build, such as that of the docs, may get less, but never more.
                if not (specifiers - spare <= wanted if index else specifiers - spare == wanted):
                    return purpose == "global_constant" and index > 0
        return True

    def _familiarity(self, name: str, file: SourceFile) -> tuple[object, ...]:
        """How near the files that use it are, nearest first."""
        users = self._users(name, EVERYWHERE)
        nearness = [(f is file, shared_folders(file.path, f.path)) for f in users]
        is_macro = name != _FORCE_INLINE_KEYWORD
        return (sorted(nearness, reverse=True)[:_NEIGHBOURS], is_macro)

    def _users(self, name: str, within: int) -> Iterator[SourceFile]:
        query = queries.uses_in_code(name)
        files = self._graph.members(self._reader.index.files_for(query, [name], within))
        return (file for file in files if self._reader.ask(file, query))

    @cached_property
    def _rdc_names(self) -> list[str]:
        """The macros that are defined by, or under, a test of nvcc's macro for RDC."""
        macros = self._project.macros
        names = macros.leading_to(["__CUDACC_RDC__"])
        names.update(m.name for m in macros.macros if "__CUDACC_RDC__" in m.line.group)
        simple = (
            n for n in names if all(len(m.body) < 8 and not m.parameters for m in macros.named(n))
        )
        return sorted(
            (n for n in simple if not _GENERATED.fullmatch(n)), key=lambda n: ("RDC" not in n, n)
        )

    @cached_property
    def _silencers(self) -> int:
        return self._reader.files_with(["1407", ATTRIBUTE_WARNING])

    def _in_force(self, file: SourceFile, end: int) -> Iterator[str]:
        """nvcc and GCC each keep a stack, and a pop undoes what followed its push."""
        stacks: dict[bool, list[list[str]]] = {True: [[]], False: [[]]}
        for pragma in self._reader.ask(file, queries.pragmas(_DIAGNOSTIC_PRAGMA)):
            offset, text = pragma.extent.end, pragma.text
            stack = stacks["nv_" in text]
            if offset >= end:
                break
            if "push" in text:
                stack.append([])
            elif "pop" in text:
                stack[:] = stack[:-1] or [[]]
            elif "suppress" in text or "ignored" in text:
                stack[-1].append(text)
        return (text for stack in stacks.values() for level in stack for text in level)


def _is_put_before(header: SourceFile, file: SourceFile) -> bool:
    """Others may build a header of the project's without the project's `-include`."""
    return not file.is_header and header in file.preceded_by


def _is_always_defined(home: SourceFile, events: list[Macro], given: frozenset[Arm]) -> bool:
    """Whether each way through the file meets a definition, or an #error."""
    arms = [event.directive.arm for event in events if event.is_definition]
    arms += [directive.arm for directive in home.directives if directive.kind == "error"]
    return cover_every_build([conditions_of(arm) - given for arm in arms])
