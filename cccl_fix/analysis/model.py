"""The code of a project, as the analyses share it. Each part is worked out when first needed."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.lookup import Lookup
from cccl_fix.analysis.origins import Tracer
from cccl_fix.analysis.spaces import is_host_code
from cccl_fix.findings import Step
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.names import NameIndex
from cccl_fix.frontend.reader import Reader
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.frontend.units import Compiler
from cccl_fix.source.files import SourceFile
from cccl_fix.source.positions import decode
from cccl_fix.source.project import Project
from cccl_fix.source.tokens import Token

T = TypeVar("T")


class Model:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.graph = project.includes
        self.reader = Reader(project)
        self.names = NameIndex(project, self.reader)
        self.compiler = Compiler(project, self.reader, self.names)
        self.lookup = Lookup(project, self.reader, self.names)
        self._shared: dict[object, Any] = {}

    def shared(self, analysis: "Callable[[Model], T]") -> T:
        """The result of an analysis, which runs once however many rules ask."""
        if analysis not in self._shared:
            self._shared[analysis] = analysis(self)
        result: T = self._shared[analysis]
        return result

    @cached_property
    def kernels(self) -> list[Entity]:
        found: list[Declaration] = []
        for segment in self.reader.segments_mentioning("__global__", in_head=True):
            declarations = self.reader.declarations(segment)
            kernels = [d for d in declarations if d.kind == "function" and d.may(Trait.KERNEL)]
            found += kernels
            if not kernels:
                self.reader.note_unreadable(segment, "__global__")
        entities = (self.lookup.entity(d) for d in found if d.template != "instantiation")
        return list(dict.fromkeys(entities))

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.reader, self.lookup, frozenset(k.first.name for k in self.kernels))

    def host_code_with(self, word: str) -> list[Declaration]:
        """The host functions whose bodies may have the word."""
        found = []
        for segment in self.reader.segments_mentioning(word):
            declarations = self.reader.declarations(segment)
            if not declarations:
                self.reader.note_unreadable(segment, word)
            for function in filter(is_host_code, declarations):
                if word not in (function.name, *function.qualifiers) or segment.has_in_body(word):
                    found.append(function)
        return found

    def host_code_calling(self, word: str) -> Iterator[Declaration]:
        """The same, with a note wherever the parser lost a call of it."""
        for function in self.host_code_with(word):
            for lost in self.reader.body(function).unread:
                if lost.text == word:
                    reason = f"cannot parse this use of `{word}`"
                    self.reader.problems.add((function.file, lost.start, reason))
            yield function


def shown(text: str) -> str:
    """Source text, which is held as one character per byte, as a person reads it."""
    return decode(text.encode("latin-1", "replace"))


def step(file: SourceFile, token: Token, text: str) -> Step:
    return Step(file.path, file.line_of(token.start), shown(text))
