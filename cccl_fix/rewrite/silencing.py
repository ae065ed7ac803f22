"""The warnings that a visibility attribute draws, and how to turn them off."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.facts.declarations import Mark
from cccl_fix.findings import Edit, WarningPragma
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.scans import ATTRIBUTE_WARNING
from cccl_fix.preprocess.targets import HOST, NVCC
from cccl_fix.preprocess.tokens import spell
from cccl_fix.rewrite.directives import in_style_of
from cccl_fix.rewrite.edits import above_comments, edit, starts_line
from cccl_fix.rewrite.pragmas import PRAGMA_RANK
from cccl_fix.rewrite.readers import every_build_reads
from cccl_fix.rewrite.slots import Slot, top_of
from cccl_fix.rewrite.spelling import Spelling

NVCC_WARNING = "1407"
_PRAGMAS = {
    NVCC_WARNING: f"nv_diag_suppress {NVCC_WARNING}",
    ATTRIBUTE_WARNING: f'GCC diagnostic ignored "{ATTRIBUTE_WARNING}"',
}
_WHY = {NVCC_WARNING: " // a hidden template may have static instances"}
_DIAGNOSTIC_PRAGMA = r"1407|-Wattributes|diagnostic\s+(push|pop)"


class Silencing:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._project = model.project
        self._graph = model.graph
        self._reader = model.reader
        self._spelling = model.shared(Spelling)
        self._system_headers: dict[SourceFile, bool] = {}
        self._beside_macro: dict[Edit, set[Edit | None]] = defaultdict(set)
        """What would do in place of each pragma, for each macro that needs it."""

    def pragma(
        self, file: SourceFile, offset: int, macro: str, warnings: list[str]
    ) -> WarningPragma:
        """It turns off the warnings that the macro draws in the declaration at the offset."""
        is_above = not isinstance(file, EmbeddedSource) and starts_line(file, offset)
        top = top_of(self._model, file)
        start = above_comments(file, offset) if is_above and offset >= top.offset else top.offset
        pragmas = turning_off(warnings)
        names = self._spelling.own_macros("silence", file, start)
        own = next((name for name in names if self._turns_off(name, warnings, file, start)), None)
        lines = own or in_style_of(file, pragmas)
        if start == top.offset and not (is_above and start == above_comments(file, offset)):
            added = top.add(lines, PRAGMA_RANK)
        else:
            added = edit(file, start, start, f"{lines}\n\n", PRAGMA_RANK)
        slot = None if own else self._beside(macro, file, offset)
        beside = slot and slot.add(in_style_of(slot.file, pragmas), PRAGMA_RANK)
        self._beside_macro[added].add(beside)
        return WarningPragma(added, self._end_of_effect(file, start))

    def substitutes(self, wanted: Iterable[Edit]) -> dict[Edit, Edit]:
        """What several files would repeat goes beside the macro instead."""
        choices = ((each, self._beside_macro[each]) for each in self._beside_macro.keys() & wanted)
        found = {each: other for each, (other, *more) in choices if other and not more}
        files = Counter(other for _, other in {(e.path, other) for e, other in found.items()})
        return {each: other for each, other in found.items() if files[other] > 1}

    def _beside(self, name: str, file: SourceFile, offset: int) -> Slot | None:
        """Below a macro of the project's, if a fix for the file may add lines there."""
        graph, project = self._graph, self._project
        for header, events in project.macros.events.get(name, {}).items():
            is_read = graph.surely_sees(file, offset, header) and not graph.may_see(header, file)
            is_editable = project.is_own(header.path) and every_build_reads(self._model, header)
            # A pop further down would undo it.
            if is_read and is_editable and not self._pragmas(header):
                return Slot(header, after=events[-1].directive)
        return None

    def _end_of_effect(self, file: SourceFile, start: int) -> int:
        pops = (pragma.extent.end for pragma in self._pragmas(file) if "pop" in pragma.text)
        ends = [*(end for end in pops if end > start), *(a.end for a in file.conditions_at(start))]
        return min(ends, default=END_OF_FILE)

    def _pragmas(self, file: SourceFile) -> Sequence[Mark]:
        return self._reader.ask(file, queries.pragmas(_DIAGNOSTIC_PRAGMA))

    def _turns_off(self, name: str, warnings: list[str], file: SourceFile, offset: int) -> bool:
        """Whether it turns off these warnings, and no other."""
        readings = self._spelling.readings(name, file, offset)
        text = spell(readings[HOST][0]) if readings else ""
        return [warning for warning in _PRAGMAS if warning in text] == warnings

    def still_on(self, file: SourceFile, offset: int, *, is_kernel: bool) -> list[str]:
        """nvcc warns about an instance that is internal anyway, and GCC about a kernel's stub."""
        texts = [
            text
            for other in self._graph.members(self._silencers & self._graph.reach(file))
            if other is file or self._graph.surely_sees(file, offset, other)
            for text in self._in_force(other, offset if other is file else END_OF_FILE)
        ]
        drawn = [] if file.is_header and self._says_system_header(file) else [NVCC_WARNING]
        if is_kernel:  # The stub is in a file of nvcc's, which is no system header.
            drawn.append(ATTRIBUTE_WARNING)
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
        with_pragma = (m for m in table.using("_Pragma") if NVCC_WARNING.encode() in m.file.data)
        names = {macro.name for macro in with_pragma}
        return self._reader.files_with([*_PRAGMAS, *names, *table.leading_to(names)])

    def _in_force(self, file: SourceFile, end: int) -> Iterator[str]:
        """nvcc and GCC each keep a stack, and a pop undoes what followed its push."""
        stacks: dict[bool, list[list[str]]] = {True: [[]], False: [[]]}
        for pragma in self._pragmas(file):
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


def turning_off(warnings: list[str]) -> str:
    """They stay off: nvcc 12 repeats a kernel's attribute in stubs at the end of the source."""
    is_for_gcc = " && defined(__GNUC__)" * (ATTRIBUTE_WARNING in warnings)
    pragmas = (f"#  pragma {_PRAGMAS[warning]}{_WHY.get(warning, '')}" for warning in warnings)
    return "\n".join([f"#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__){is_for_gcc}", *pragmas, "#endif"])
