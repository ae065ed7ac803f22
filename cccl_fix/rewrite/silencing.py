"""The warnings that a visibility attribute draws, and how to turn them off."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.findings import Edit
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.scans import ATTRIBUTE_WARNING
from cccl_fix.preprocess.targets import HOST, NVCC
from cccl_fix.preprocess.tokens import spell
from cccl_fix.rewrite.directives import in_style_of
from cccl_fix.rewrite.homes import Homes
from cccl_fix.rewrite.spelling import Spelling

_NVCC_WARNING = "1407"
_PRAGMAS = {
    _NVCC_WARNING: f"nv_diag_suppress {_NVCC_WARNING}",
    ATTRIBUTE_WARNING: f'GCC diagnostic ignored "{ATTRIBUTE_WARNING}"',
}
_RANK = -60
_DIAGNOSTIC_PRAGMA = r"1407|-Wattributes|diagnostic\s+(push|pop)"


class Silencing:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._graph = model.graph
        self._reader = model.reader
        self._spelling = model.shared(Spelling)
        self._homes = model.shared(Homes)
        self._system_headers: dict[SourceFile, bool] = {}
        self._beside_macro: dict[Edit, set[Edit | None]] = defaultdict(set)
        """What would do in place of each pragma at a file's top, for each macro that needs it."""

    def edits(self, file: SourceFile, offset: int, macro: str, is_kernel: bool) -> list[Edit]:
        """They turn off, at the file's top, what the macro would draw at the offset."""
        if not (warnings := self.still_on(file, offset, is_kernel=is_kernel)):
            return []
        top, pragmas = self._homes.top_of(file), _turning_off(warnings)
        names = self._spelling.own_macros("silence", file, top.offset)
        if own := next((n for n in names if self._turns_off(n, warnings, file, top.offset)), None):
            return [top.add(own, _RANK)]
        edit = top.add(in_style_of(file, pragmas), _RANK)
        home = self._homes.beside(macro, file, offset)
        # A pop further down would undo it.
        if home and not self._reader.ask(home.file, queries.pragmas(_DIAGNOSTIC_PRAGMA)):
            self._beside_macro[edit].add(home.add(in_style_of(home.file, pragmas), _RANK))
        else:
            self._beside_macro[edit].add(None)
        return [edit]

    def substitutes(self, wanted: Iterable[Edit]) -> dict[Edit, Edit]:
        """What several files would repeat goes beside the macro instead."""
        choices = ((edit, self._beside_macro[edit]) for edit in self._beside_macro.keys() & wanted)
        found = {edit: other for edit, (other, *more) in choices if other and not more}
        counts = Counter(found.values())
        return {edit: other for edit, other in found.items() if counts[other] > 1}

    def _turns_off(self, name: str, warnings: list[str], file: SourceFile, offset: int) -> bool:
        readings = self._spelling.readings(name, file, offset)
        return readings is not None and all(each in spell(readings[HOST][0]) for each in warnings)

    def still_on(self, file: SourceFile, offset: int, *, is_kernel: bool) -> list[str]:
        """nvcc warns about an instance that is internal anyway, and GCC about a kernel's stub."""
        if file.is_header and self._says_system_header(file):
            return []
        texts = [
            text
            for other in self._graph.members(self._silencers & self._graph.reach(file))
            if other is file or self._graph.surely_sees(file, offset, other)
            for text in self._in_force(other, offset if other is file else END_OF_FILE)
        ]
        drawn = list(_PRAGMAS) if is_kernel else [_NVCC_WARNING]
        return [warning for warning in drawn if not any(warning in text for text in texts)]

    def _says_system_header(self, file: SourceFile) -> bool:
        if file not in self._system_headers:
            self._system_headers[file] = any(
                directive.kind == "pragma"
                and "system_header" in file.text_of(directive)
                and self._project.preprocessor.presence(file, directive.arm).usually & NVCC == NVCC
                for directive in file.directives
            )
        return self._system_headers[file]

    @cached_property
    def _silencers(self) -> int:
        """Also the users of a macro whose pragma is in a string."""
        table = self._project.macros
        with_pragma = (m for m in table.using("_Pragma") if _NVCC_WARNING.encode() in m.file.data)
        names = {macro.name for macro in with_pragma}
        return self._reader.files_with([*_PRAGMAS, *names, *table.leading_to(names)])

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


def _turning_off(warnings: list[str]) -> str:
    """They stay off: nvcc 12 repeats a kernel's attribute in stubs at the end of the source."""
    is_for_gcc = " && defined(__GNUC__)" * (ATTRIBUTE_WARNING in warnings)
    pragmas = (f"#  pragma {_PRAGMAS[warning]}" for warning in warnings)
    return "\n".join([f"#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__){is_for_gcc}", *pragmas, "#endif"])
