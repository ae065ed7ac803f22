"""The code of a project, as all rules share it. Each part is worked out when first needed."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from cccl_fix.analysis.dataflow.callees import Callees
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.analysis.dataflow.summaries import DataFlow
from cccl_fix.analysis.kernels.entry_points import EntryPoints
from cccl_fix.analysis.project.scope import Scope
from cccl_fix.analysis.sema.call_graph import CallGraph
from cccl_fix.analysis.sema.kernels import Kernels
from cccl_fix.analysis.sema.lookup import Lookup
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.analysis.sema.skeletons import Compiler
from cccl_fix.analysis.sema.units import Units
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Step
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Token
from cccl_fix.store.index import EVERYWHERE, Index
from cccl_fix.workspace.limits import FLOW_STEPS
from cccl_fix.workspace.positions import decode

P = ParamSpec("P")
T = TypeVar("T")


class Model:
    def __init__(
        self, index: Index, share: int = EVERYWHERE, *, crosses_sources: bool = True
    ) -> None:
        """With a `share` of the files, it serves only to have their facts extracted.

        If it `crosses_sources`, it raises TooManyStepsError where a value leads all over a
        program. Otherwise a function that another source defines counts as unknown.
        """
        self.crosses_sources = crosses_sources
        self.project = index.project
        self.graph = index.project.includes
        self.reader = Reader(index, share)
        self.scope = Scope(self.reader)
        self.compiler = Compiler(self.reader)
        self.units = Units(self.reader)
        self.lookup = Lookup(self.reader)
        self.kernels = Kernels(self.reader, self.lookup, self.scope)
        self.calls = CallGraph(self.reader, self.lookup)
        self.entry_points = EntryPoints(self.reader, self.lookup, self.calls)
        callees = Callees(
            self.reader, self.lookup, self.calls, self.entry_points, crosses_sources=crosses_sources
        )
        self.flow = DataFlow(
            Program(self.reader, self.lookup, callees),
            self.reader,
            self.lookup,
            self.calls,
            self.kernels,
        )
        if crosses_sources:
            for solver in (self.flow, self.flow.points_to, self.flow.forward):
                solver.answers.limit = FLOW_STEPS
        self._shared: dict[object, Any] = {}

    def close(self) -> None:
        """Ends the processes that work for it."""
        self.compiler.close()

    def hubs(self) -> list[object]:
        """The parts that refer to themselves, but for the index, whose facts may still serve."""
        flow, index = self.flow, self.reader.index
        index.parser.release_memory(keep=0)
        analyses = [
            each
            for key, each in self._shared.items()
            if type(each) is key and hasattr(each, "__dict__")
        ]
        solvers = (flow, flow.points_to, flow.forward, flow.program)
        return [*analyses, *solvers, self.calls, self.lookup, self.reader, index.parser, self]

    def place(self, declaration: Declaration, token: Token | None = None) -> str:
        return self.project.place(declaration.file, (token or declaration.token).start)

    def shared(
        self, analysis: "Callable[Concatenate[Model, P], T]", *args: P.args, **_: P.kwargs
    ) -> T:
        """The result of an analysis, which runs once however many rules ask."""
        key = (analysis, *args) if args else analysis
        if key not in self._shared:
            self._shared[key] = analysis(self, *args, **_)
        result: T = self._shared[key]
        return result


def shown(text: str) -> str:
    """Source text, which is held as one character per byte, as a person reads it."""
    return decode(text.encode("latin-1", "replace"))


def step(file: SourceFile, token: Token, text: str) -> Step:
    return Step(file.path, file.line_of(token.start), shown(text))
