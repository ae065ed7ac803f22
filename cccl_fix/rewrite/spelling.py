"""Finds the project's own macro for a purpose, by what macros expand to."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.preprocess.directives import Arm, conditions_of, cover_every_build
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.preprocessor import Readings
from cccl_fix.preprocess.resolution import shared_folders
from cccl_fix.preprocess.targets import RDC
from cccl_fix.preprocess.tokens import Macro, Token
from cccl_fix.rewrite.purposes import SHAPES, Purpose
from cccl_fix.store.index import EVERYWHERE
from cccl_fix.workspace.limits import LimitError

_FORCE_INLINE_KEYWORD = "__forceinline__"
_NEIGHBOURS = 12


class Spelling:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._graph = model.graph
        self._reader = model.reader
        self._candidates: dict[Purpose, list[str]] = {}
        self._ranked: dict[tuple[Purpose, SourceFile], list[str]] = {}

    def configured(self, purpose: Purpose) -> str | None:
        name: str | None = getattr(self._project.config.macros, purpose, None)
        return name

    def own_macro(self, purpose: Purpose, file: SourceFile, offset: int) -> str | None:
        """The macro that a colleague would write here, if the project has one."""
        if purpose not in ("hidden_begin", "hidden_end"):
            return next(self.own_macros(purpose, file, offset), None)
        # Half of a pair is of no use.
        opening = next(self.own_macros("hidden_begin", file, offset), None)
        closings = list(self.own_macros("hidden_end", file, offset)) if opening else []
        if not opening or not closings:
            return None
        closing = max(closings, key=lambda name: SequenceMatcher(None, opening, name).ratio())
        return opening if purpose == "hidden_begin" else closing

    def own_macros(self, purpose: Purpose, file: SourceFile, offset: int) -> Iterator[str]:
        """The best one first."""
        if configured := self.configured(purpose):
            if self.sees(configured, file, offset):
                yield configured
            elif not self._project.macros.named(configured):
                # A dependency that was not read has it, or else it is waiting to be defined.
                yield from [configured] * bool(self._reader.files_with([configured]))
                return
        if (purpose, file) not in self._ranked:
            fitting = [name for name in self._names_for(purpose) if self.fits(name, purpose, file)]
            if len(fitting) > 1:
                fitting.sort(key=lambda name: self._familiarity(name, file), reverse=True)
            self._ranked[purpose, file] = fitting
        for name in self._ranked[purpose, file]:
            if name == _FORCE_INLINE_KEYWORD or (
                self.sees(name, file, offset) and self.fits(name, purpose, file, offset)
            ):
                yield name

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

    def fits(
        self, name: str, purpose: Purpose, file: SourceFile, offset: int = END_OF_FILE
    ) -> bool:
        if name == _FORCE_INLINE_KEYWORD:
            owner = self._project.roles.owner
            users = self._users(name, self._graph.reach(file))
            return any(owner(user.path) == owner(file.path) for user in users)
        readings = self.readings(name, file, offset)
        return readings is not None and SHAPES[purpose].fits(readings)

    def readings(self, name: str, file: SourceFile, offset: int) -> Readings | None:
        """None if its meaning here is not known."""
        homes = self._project.macros.events.get(name, ())
        if not any(self._graph.may_see(file, home) for home in homes):
            return None
        use, preprocessor = Token(name, offset, offset), self._project.preprocessor
        try:
            return None if preprocessor.is_disputed(use, file) else preprocessor.readings(use, file)
        except LimitError:
            return None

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
            names = macros.leading_to(SHAPES[purpose].words.split())
            objects = (n for n in names if all(m.parameters is None for m in macros.named(n)))
            self._candidates[purpose] = sorted(objects)
        return self._candidates[purpose] + [_FORCE_INLINE_KEYWORD] * (purpose == "force_inline")

    def _familiarity(self, name: str, file: SourceFile) -> tuple[object, ...]:
        """How near the files that use it are, nearest first.

        Among equals, a use far from its definition shows that it is meant for the whole project.
        """
        home = next(iter(self._project.macros.events.get(name, ())), file).path
        users = self._users(name, EVERYWHERE)
        nearness = [
            (f is file, shared_folders(file.path, f.path), -shared_folders(home, f.path))
            for f in users
        ]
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
        return sorted(simple, key=lambda n: ("RDC" not in n, n))


def _is_put_before(header: SourceFile, file: SourceFile) -> bool:
    """Others may build a header of the project's without the project's `-include`."""
    return not file.is_header and header in file.preceded_by


def _is_always_defined(home: SourceFile, events: list[Macro], given: frozenset[Arm]) -> bool:
    """Whether each way through the file meets a definition, or an #error."""
    arms = [event.directive.arm for event in events if event.is_definition]
    guards = {a for arm in arms for a in conditions_of(arm) if _defines_what_it_lacks(home, a)}
    arms += [directive.arm for directive in home.directives if directive.kind == "error"]
    return cover_every_build([conditions_of(arm) - given - guards for arm in arms])


def _defines_what_it_lacks(home: SourceFile, arm: Arm) -> bool:
    """As an `#ifndef X` around the definitions of X does, however deep they lie."""
    name = arm.condition.removeprefix("!defined(").removesuffix(")")
    definitions = (m for m in home.macros if m.name == name and m.is_definition)
    is_guard = name != arm.condition and arm.condition[:1] == "!" and len(arm.group) == 1
    return is_guard and any(arm.start <= macro.directive.start < arm.end for macro in definitions)
