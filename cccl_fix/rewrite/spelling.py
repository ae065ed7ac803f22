"""Finds the project's own macro for a purpose, by what macros expand to."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.frontend.outline import find_word
from cccl_fix.frontend.pragmas import Pragmas
from cccl_fix.frontend.specifiers import Trait, traits_in
from cccl_fix.source.files import Arm, SourceFile
from cccl_fix.source.includes import shared_folders
from cccl_fix.source.limits import LimitError
from cccl_fix.source.targets import DEVICE, DEVICE_RDC, HOST, HOST_RDC, NVCC, NVCC_HOST, RDC
from cccl_fix.source.tokens import Macro, Token

Purpose = Literal[
    "hidden", "kernel", "void kernel", "force_inline", "always_inline", "global_constant"
]


class _Shape(NamedTuple):
    """What a macro has to expand to."""

    word: str
    on_host: frozenset[Trait]
    on_device: frozenset[Trait]
    optional_on_device: frozenset[Trait] = frozenset()


def _same(word: str, *traits: Trait) -> _Shape:
    return _Shape(word, frozenset(traits), frozenset(traits))


_SHAPES: dict[Purpose, _Shape] = {
    "hidden": _same("visibility __visibility__", Trait.HIDDEN),
    "kernel": _same("__global__", Trait.KERNEL, Trait.HIDDEN),
    "void kernel": _same("__global__", Trait.KERNEL, Trait.HIDDEN),
    "force_inline": _same(
        "always_inline __always_inline__ __forceinline__", Trait.INLINE, Trait.FORCE_INLINE
    ),
    "always_inline": _same("always_inline __always_inline__", Trait.FORCE_INLINE),
    "global_constant": _Shape(
        "constexpr",
        frozenset({Trait.INLINE, Trait.CONSTEXPR}),
        frozenset({Trait.DEVICE, Trait.CONSTEXPR}),
        frozenset({Trait.INLINE, Trait.HIDDEN}),
    ),
}
_FORCE_INLINE_KEYWORD = "__forceinline__"
_GENERATED = re.compile(r"\w+_LINKAGE_[A-Z_]+")
_NEIGHBOURS = 12


class Spelling:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._graph = model.graph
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
        return next(
            (n for n in names if n == _FORCE_INLINE_KEYWORD or self.sees(n, file, offset)), None
        )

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
        presence = self._project.preprocessor.presence
        for directive in file.directives:
            is_system = directive.kind == "pragma" and "system_header" in file.text_of(directive)
            if is_system and presence(file, directive.arm).usually & NVCC == NVCC:
                return file.is_header
        texts = [
            text
            for other in self._silencers
            if other is file or self._graph.surely_sees(file, offset, other)
            for text in self._in_force(other, offset if other is file else len(other.data))
        ]
        needed = ("1407", "-Wattributes") if is_kernel else ("1407",)
        return all(any(word in text for text in texts) for word in needed)

    def sees(self, name: str, file: SourceFile, offset: int) -> bool:
        """Whether every compiler has the project's own definition of this macro at the offset."""
        by_file = self._project.macros.events.get(name, {})
        # A prologue may define a macro that an epilogue takes back.
        undefining = (other for other, events in by_file.items() if events[-1][1] is None)
        if any(self._graph.may_see(file, other) for other in undefining):
            return False
        return any(
            self._reaches(file, offset, home, [macro for _, macro in events if macro])
            and _covers(
                None,
                {d.arm for d, macro in events if macro} | self._failing_arms(home),
                file.conditions_at(offset) if home is file else frozenset(),
            )
            for home, events in by_file.items()
        )

    @staticmethod
    def _failing_arms(file: SourceFile) -> set[Arm | None]:
        return {directive.arm for directive in file.directives if directive.kind == "error"}

    def _is_own(self, name: str, file: SourceFile, offset: int) -> bool:
        by_file = self._project.macros.events[name].items()
        return any(self._reaches(file, offset, f, [m for _, m in e if m]) for f, e in by_file)

    def _reaches(
        self, file: SourceFile, offset: int, home: SourceFile, macros: list[Macro]
    ) -> bool:
        if home is file:
            return bool(macros) and all(macro.directive.end < offset for macro in macros)
        owner = self._project.roles.owner
        return (
            self._graph.may_see(file, home)
            and owner(home.path) == owner(file.path)
            and (home in file.preceded_by or self._graph.surely_sees(file, offset, home))
        )

    def _names_for(self, purpose: Purpose) -> list[str]:
        if purpose not in self._candidates:
            macros = self._project.macros
            names = macros.leading_to(_SHAPES[purpose].word.split())
            objects = (n for n in names if all(m.parameters is None for m in macros.named(n)))
            self._candidates[purpose] = sorted(n for n in objects if not _GENERATED.fullmatch(n))
        return self._candidates[purpose] + [_FORCE_INLINE_KEYWORD] * (purpose == "force_inline")

    def _fits(self, name: str, purpose: Purpose, file: SourceFile) -> bool:
        if name == _FORCE_INLINE_KEYWORD:
            owner = self._project.roles.owner
            seen = (f for f in self._project.files_with([name]) if self._graph.may_see(file, f))
            return any(owner(f.path) == owner(file.path) and _uses_in_code(f, name) for f in seen)
        if not any(self._graph.may_see(file, home) for home in self._project.macros.events[name]):
            return False
        end = len(file.data)
        try:
            readings = self._project.preprocessor.readings(Token(name, end, end), file)
        except LimitError:
            return False
        shape = _SHAPES[purpose]
        for target in (HOST, HOST_RDC, DEVICE, DEVICE_RDC):
            wanted = shape.on_host if target & NVCC_HOST else shape.on_device
            spare = frozenset() if target & NVCC_HOST else shape.optional_on_device
            for index, tokens in enumerate(readings[target]):
                rest = [token for token in tokens if token.text != "void"]
                traits = traits_in(rest)
                if traits is None or (len(rest) < len(tokens)) != (purpose == "void kernel"):
                    return False
                # An unusual build, such as that of the docs, may get less, but never more.
                if not (traits - spare <= wanted if index else traits - spare == wanted):
                    return purpose == "global_constant" and index > 0
        return True

    def _familiarity(self, name: str, file: SourceFile) -> tuple[object, ...]:
        """How near the files that use it are, nearest first."""
        users = (f for f in self._project.files_with([name]) if _uses_in_code(f, name))
        nearness = [(f is file, shared_folders(file.path, f.path)) for f in users]
        is_macro = name != _FORCE_INLINE_KEYWORD
        return (sorted(nearness, reverse=True)[:_NEIGHBOURS], is_macro)

    @cached_property
    def _rdc_names(self) -> list[str]:
        """The macros that are defined by, or under, a test of nvcc's macro for RDC."""
        macros = self._project.macros
        names = macros.leading_to(["__CUDACC_RDC__"])
        for macro in macros.macros:
            arm = macro.directive.arm
            if arm and any("__CUDACC_RDC__" in other.condition for other in arm.group):
                names.add(macro.name)
        simple = (
            n for n in names if all(len(m.body) < 8 and not m.parameters for m in macros.named(n))
        )
        return sorted(
            (n for n in simple if not _GENERATED.fullmatch(n)), key=lambda n: ("RDC" not in n, n)
        )

    @cached_property
    def _diagnostics(self) -> Pragmas:
        return Pragmas(self._project, r"1407|-Wattributes|diagnostic\s+(push|pop)")

    @cached_property
    def _silencers(self) -> list[SourceFile]:
        files = self._project.files
        return [file for file in files if file.mentions("1407") or b"-Wattributes" in file.data]

    def _in_force(self, file: SourceFile, end: int) -> Iterator[str]:
        """nvcc and GCC each keep a stack, and a pop undoes what followed its push."""
        stacks: dict[bool, list[list[str]]] = {True: [[]], False: [[]]}
        for offset, text in self._diagnostics.of(file):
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


@cache
def _uses_in_code(file: SourceFile, name: str) -> bool:
    ends = find_word(file.code, name, 0, len(file.code))
    return not all(map(file.is_in_directive, ends))


def _covers(arm: Arm | None, settled: set[Arm | None], assumed: frozenset[Arm]) -> bool:
    """Whether each way through an arm, or through the file, meets an arm that is settled."""
    if arm in settled:
        return True
    inner = (a for each in settled if each for a in each.lineage() if a.parent is arm)
    groups = {a.group[0]: a.group for a in inner}.values()
    for group in groups:
        taken = [a for a in group if a in assumed or a.is_formality]
        is_exhaustive = taken or not group[-1].condition
        if is_exhaustive and all(_covers(a, settled, assumed) for a in taken or group):
            return True
    return False
