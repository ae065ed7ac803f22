"""The code of a project, as all rules share it. Each part is worked out when first needed."""

from collections.abc import Callable
from typing import Any, TypeVar

from cccl_fix.analysis.compiler import Compiler
from cccl_fix.analysis.kernels import Kernels
from cccl_fix.analysis.lookup import Lookup
from cccl_fix.analysis.origins import Tracer
from cccl_fix.analysis.reader import Reader
from cccl_fix.analysis.scope import Scope
from cccl_fix.findings import Step
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import Token
from cccl_fix.store.index import Index
from cccl_fix.store.prefetching import Prefetcher
from cccl_fix.workspace.positions import decode

T = TypeVar("T")


class Model:
    def __init__(self, index: Index, *, is_in_worker: bool = False) -> None:
        self.project = index.project
        self.graph = index.project.includes
        self.reader = Reader(index, Prefetcher(index, is_in_worker=is_in_worker))
        self.scope = Scope(self.reader)
        self.compiler = Compiler(self.reader)
        self.lookup = Lookup(self.reader)
        self.kernels = Kernels(self.reader, self.lookup, self.scope)
        self.tracer = Tracer(self.reader, self.lookup, self.kernels)
        self._shared: dict[object, Any] = {}

    def close(self) -> None:
        """Ends the processes that work for it."""
        self.compiler.close()
        self.reader.prefetcher.close()

    def shared(self, analysis: "Callable[[Model], T]") -> T:
        """The result of an analysis, which runs once however many rules ask."""
        if analysis not in self._shared:
            self._shared[analysis] = analysis(self)
        result: T = self._shared[analysis]
        return result


def shown(text: str) -> str:
    """Source text, which is held as one character per byte, as a person reads it."""
    return decode(text.encode("latin-1", "replace"))


def step(file: SourceFile, token: Token, text: str) -> Step:
    return Step(file.path, file.line_of(token.start), shown(text))
