"""Picks the sources that are likeliest to use some code, and of those the cheapest to parse."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract.clang.whole_units import Request, is_cuda
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.switches import switches_for
from cccl_fix.preprocess.tokens import word_of

_NOT_CXX = (".c", ".hip", ".py")


class Chooser:
    def __init__(self, reader: Reader, *, is_device_pass: bool) -> None:
        self._reader = reader
        self._project = reader.project
        self._graph = reader.project.includes
        self._is_device_pass = is_device_pass

    def can_parse(self, file: SourceFile) -> bool:
        if file.suffix in _NOT_CXX or file.bit & self._project.hip_only or file.scan.is_template:
            return False
        return not self._is_device_pass or is_cuda(self._project, file)

    def request(self, source: SourceFile, declaration: Declaration) -> Request:
        file, offset = declaration.file, declaration.token.start
        switches = switches_for(self._project.preprocessor, file, offset)
        return Request(source, self._is_device_pass, switches)

    def cost(self, request: Request) -> tuple[int, str, tuple[str, ...]]:
        """By the count of its files, which most edits leave as it is."""
        return self._graph.reach(request.source).bit_count(), request.source.key, request.switches

    def cover(self, wanted: Iterable[Declaration], tried: Container[Request]) -> Iterator[Request]:
        """A new unit for each, with those that serve the most first."""
        serves: dict[Request, set[Declaration]] = defaultdict(set)
        for declaration in wanted:
            for request in self._likeliest(declaration, tried):
                serves[request].add(declaration)
        while serves:
            best = min(serves, key=lambda request: (-len(serves[request]), self.cost(request)))
            yield best
            served = serves[best]
            serves = {request: left for request, had in serves.items() if (left := had - served)}

    def _likeliest(self, declaration: Declaration, tried: Container[Request]) -> list[Request]:
        own = self.request(declaration.file, declaration)
        for files in self._users(declaration):
            requests = (own._replace(source=file) for file in files if self.can_parse(file))
            if fresh := [request for request in requests if request not in tried]:
                return fresh
        return []

    @cached_property
    def _with_missing_includes(self) -> int:
        def is_missing(include: Include) -> bool:
            return not (include.target or include.is_system or include.marks & CONDITIONAL)

        return sum(f.bit for f in self._project.files if any(map(is_missing, self._graph.of[f])))

    def _users(self, declaration: Declaration) -> Iterator[list[SourceFile]]:
        """Groups of sources, from the likeliest."""
        graph, home = self._graph, declaration.file
        seeing = graph.seen_by(home)
        sources = [f for f in graph.members(seeing & ~graph.headers) if graph.seen_by(f) == f.bit]
        # A host compiler does not see a launch.
        sources = [source for source in sources if is_cuda(self._project, source)] or sources
        if not declaration.is_templated:
            yield sources or [home]
            return
        owner = (
            declaration.owner.name if declaration.owner else "".join(declaration.qualifiers[-1:])
        )
        naming = self._reader.files_with([owner or word_of(declaration.name)]) & seeing
        direct = [source for source in sources if source.bit & naming]
        near = [s for s in sources if any(target.bit & naming for target in graph.targets(s))]
        # A header that is missing, such as a test framework's, often blinds a whole source.
        blinding = self._with_missing_includes & ~graph.reach(home)
        for group in (direct, near):
            yield [source for source in group if not graph.reach(source) & blinding]
        yield direct
        yield near
        yield sources
