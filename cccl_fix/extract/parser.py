"""Parses the declarations of a project on demand, and holds the parser's state for a while."""

import sys
from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from cccl_fix.extract.heads import HeadReader
from cccl_fix.extract.outline import LexicalScope, Outline, Segment
from cccl_fix.extract.specifiers import SpecifierMacros
from cccl_fix.extract.structure import StructuralMacros
from cccl_fix.facts.declarations import Declaration, DeclarationId, Problem
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.per_target import Expansions
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.scans import IN_BRACES
from cccl_fix.preprocess.targets import DEVICE_RDC, HOST
from cccl_fix.preprocess.tokens import Token, spell
from cccl_fix.workspace.limits import LimitError

P = ParamSpec("P")
T = TypeVar("T")

_OUTLINED_BYTES = 12 << 20
_CROWDED_BYTES = 10_000
_RECENT_BODIES = 4
_HARMLESS = frozenset({"static_assert", "concept", "enum"})

_Head = tuple[list[Declaration], Problem | None]


class _ParsedFile:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.size = len(outline.file.code)
        self.failure: LimitError | None = None
        self.expansions: dict[tuple[Segment, bool], set[str]] = {}


class Parser:
    def __init__(self, project: Project, intern: Callable[[Declaration], Declaration]) -> None:
        """`intern` gives the one object that stands for a declaration, however often it is read."""
        self.project = project
        self.preprocessor = project.preprocessor
        self.macros = project.macros
        self.specifier_macros = SpecifierMacros(project.preprocessor)
        self.problems: list[Problem] = []
        """Those met by the query under way."""
        self.intern = intern
        self._files: OrderedDict[SourceFile, _ParsedFile] = OrderedDict()
        self._outlined_bytes = 0
        self._heads: dict[SourceFile, dict[DeclarationId, _Head]] = defaultdict(dict)
        """They outlast the outlines, since answers keep most of their declarations anyway."""
        self._enclosing: dict[SourceFile, Declaration | None] = {}
        self._macros_in: dict[SourceFile, tuple[str, ...]] = {}
        self._shared: dict[object, Any] = {}
        self.expanded_body = lru_cache(_RECENT_BODIES)(self._expanded_body)

    @cached_property
    def structure(self) -> StructuralMacros:
        return StructuralMacros(self.preprocessor, self.specifier_macros)

    def shared(
        self, derive: "Callable[Concatenate[Parser, P], T]", *args: P.args, **_: P.kwargs
    ) -> T:
        """What follows from the project's macros alone, worked out once."""
        key = (derive, args)
        if key not in self._shared:
            self._shared[key] = derive(self, *args, **_)
        result: T = self._shared[key]
        return result

    def release_memory(self, keep: int = _OUTLINED_BYTES) -> None:
        """Between queries, drops the files that were used longest ago."""
        while self._outlined_bytes > keep and len(self._files) > 1:
            _, oldest = self._files.popitem(last=False)
            self._outlined_bytes -= oldest.size
            oldest.outline.dismantle()

    def outline(self, file: SourceFile) -> Outline:
        """Raises LimitError if the file cannot be split into declarations."""
        parsed = self._files.get(file)
        if parsed is None:
            structural = self.used_in(file, self.structure.names)
            outline = Outline(file, self.preprocessor, self.structure, structural)
            parsed = self._files[file] = _ParsedFile(outline)
            try:
                _ = outline.top_level
                parsed.size *= len(outline.views)
            except LimitError as error:
                parsed.failure = error
            self._outlined_bytes += parsed.size
        self._files.move_to_end(file)
        if parsed.failure:
            raise parsed.failure.with_traceback(None)
        return parsed.outline

    def segment_of(self, declaration: Declaration) -> Segment:
        return self.outline(declaration.file).segment(declaration.id[:-1])

    def declaration(self, file: SourceFile, id: DeclarationId) -> Declaration:
        return next(d for d in self.declarations(self.outline(file).segment(id[:-1])) if d.id == id)

    def _expanded_body(self, declaration: Declaration, bounds: tuple[int, ...]) -> Expansions:
        tokens = self.present_body(declaration, bounds)
        return Expansions(self.preprocessor, tokens, declaration.file)

    def present_body(self, declaration: Declaration, bounds: tuple[int, ...]) -> list[Token]:
        """`bounds` are where the code that is present starts and ends, in turn."""
        tokens = self.segment_of(declaration).body_tokens()
        if bounds[1:]:
            tokens = [token for token in tokens if bisect_right(bounds, token.start) % 2]
        return tokens

    def used_in(self, file: SourceFile, macros: Set[str]) -> list[str]:
        """Those of the macros that the file mentions."""
        if len(macros) < 8:
            return sorted(filter(file.mentions, macros))
        if file not in self._macros_in:
            self._macros_in[file] = tuple(map(sys.intern, self.macros.events.keys() & file.words()))
        return sorted(filter(macros.__contains__, self._macros_in[file]))

    def macros_with(self, file: SourceFile, word: str) -> list[str]:
        """The macros that the file uses, and that may expand to the word."""
        return self.used_in(file, self.macros.expanding_to(word))

    def spellings_in(self, file: SourceFile, word: str) -> tuple[str, ...]:
        """The word, and each macro of the file that may expand to it or paste it together."""
        return (word, *self.macros_with(file, word), *self.pasters_in(file, word))

    @staticmethod
    def is_crowded(file: SourceFile) -> bool:
        """Such a file is asked about thousands of names. Its outline's index beats a search."""
        return len(file.scan.words) > _CROWDED_BYTES

    def segments_with(
        self, file: SourceFile, word: str, *, in_head: bool = False, with_block: bool = False
    ) -> list[Segment]:
        """The file's declarations that have the word, written or through a macro."""
        words = (word, *self.macros_with(file, word))
        is_wanted = self._may_have_block if with_block else None
        search = partial(self.outline(file).segments_with, in_head=in_head, is_wanted=is_wanted)
        written = list(search(words))
        if not (pasters := self.pasters_in(file, word)):
            return written
        known = set(written)
        found = search((*words, *pasters))
        return [s for s in found if s in known or self._expands_to(s, word, in_head=in_head)]

    def _may_have_block(self, segment: Segment) -> bool:
        text, span = segment.view.text, (segment.start, segment.end)
        if segment.prefix or text.find("{", *span) >= 0:
            return True
        names = NAMES.findall(text, *span) if segment.is_macro_call else ()
        return any(not self.macros.expanding_to(mark).isdisjoint(names) for mark in ("{", "##"))

    def pasters_in(self, file: SourceFile, word: str) -> list[str]:
        """The macros that the file uses, and that may paste the word together."""
        if self.project.pasting.may_make(file, self.shared(_pastable_spellings, word)):
            return self.macros_with(file, "##")
        return []

    def _expands_to(self, segment: Segment, word: str, *, in_head: bool) -> bool:
        view, known = segment.view, self._files[segment.view.file].expansions
        in_head = in_head or segment.opens is not None
        if (segment, in_head) in known and word not in known[segment, in_head]:
            return False
        code = view.text[segment.start : segment.body if in_head else segment.end]
        names = self.shared(_pastable_spellings, word)
        if not self.project.pasting.may_make_in(f"{spell(segment.prefix)} {code}", names):
            return False
        if (segment, in_head) not in known:
            tokens = segment.head_tokens() + ([] if in_head else segment.body_tokens())
            expansions = Expansions(self.preprocessor, tokens, view.file, view.preferred)
            try:
                known[segment, in_head] = {
                    token.text for target in (HOST, DEVICE_RDC) for token in expansions[target]
                }
            except LimitError:
                return True  # Whoever reads it reports the limit.
        return word in known[segment, in_head]

    def heads_with(
        self, file: SourceFile, words: Sequence[str], in_classes: Sequence[str]
    ) -> list[Segment]:
        """Looks into the classes that have one of the words `in_classes`."""
        return list(self.outline(file).segments_with(words, in_head=True, in_classes=in_classes))

    def all_declarations(self, segments: Iterable[Segment]) -> Iterator[Declaration]:
        return (declaration for segment in segments for declaration in self.declarations(segment))

    def generated_by(self, call: Segment) -> list[Segment]:
        try:
            return self.outline(call.view.file).generated_by(call)
        except LimitError as error:
            self.problems.append(Problem(call.head_tokens()[0].start, str(error)))
            return []

    def declarations(self, segment: Segment) -> list[Declaration]:
        if segment.is_macro_call:
            return list(self.all_declarations(self.generated_by(segment)))
        heads = self._heads[segment.view.file]
        if segment.id not in heads:
            heads[segment.id] = self._read_head(segment)
        found, problem = heads[segment.id]
        if problem:
            self.problems.append(problem)
        return found

    def note_unreadable(self, segment: Segment, word: str) -> None:
        """Notes a segment that gave no declaration, if it uses the word as code would."""
        tokens = segment.head_tokens() + segment.body_tokens()
        texts = [token.text for token in tokens]
        is_code = word in texts and ("{" in texts or word == "__global__") and "(" in texts
        if is_code and _HARMLESS.isdisjoint(texts[: texts.index(word)]):
            reason = f"cannot parse the declaration around `{word}`"
            self.problems.append(Problem(tokens[texts.index(word)].start, reason, word))

    def scopes_included_in(self, file: SourceFile) -> list[Declaration | None]:
        """What each #include puts the file in, if any puts it inside braces."""
        graph = self.project.includes
        found: list[Declaration | None] = []
        for include in graph.includes_in_braces.get(file, ()):
            found.append(None)
            if include.marks & IN_BRACES and not graph.may_see(file, include.file):
                with suppress(LimitError):
                    scope = self.outline(include.file).scope_at(graph.place(include).start)
                    found[-1] = self._declaration_of(scope, include.file) if scope else None
        return found

    def is_included_in_block(self, file: SourceFile) -> bool:
        """Whether a header includes it inside a function or an initializer."""
        graph = self.project.includes
        return any(
            self.outline(include.file).scope_at(graph.place(include).start) is None
            for include in graph.includes_in_braces.get(file, ())
            if include.marks & IN_BRACES and include.file.is_named_as_header
        )

    def enclosing(self, file: SourceFile) -> Declaration | None:
        """The scope in which all of the file stands, if it is only ever included there."""
        if file not in self._enclosing:
            first, *others = self.scopes_included_in(file) or [None]
            is_agreed = first and all(o and _names(o) == _names(first) for o in others)
            # A header with a guard is also meant to be included on its own.
            is_fragment = (
                is_agreed and first and (first.kind == "class" or not file.scan.is_guarded)
            )
            self._enclosing[file] = first if is_fragment else None
        return self._enclosing[file]

    def _read_head(self, segment: Segment) -> _Head:
        parent = self._declaration_of(segment.scope, segment.view.file)
        try:
            reader = HeadReader(segment, parent, self.preprocessor, self.specifier_macros)
            return list(map(self.intern, reader.read())), None
        except LimitError as error:
            return [], Problem(segment.head_tokens()[0].start, str(error))

    def around(self, segment: Segment) -> Declaration | None:
        """The class or namespace that it stands in."""
        return self._declaration_of(segment.scope, segment.view.file)

    def _declaration_of(self, scope: LexicalScope, file: SourceFile) -> Declaration | None:
        count = len(self.problems)
        found = self.declarations(scope.head) if scope.head else []
        del self.problems[count:]  # Whether it is read now depends on what was read before.
        if found:
            return found[0]
        return self._declaration_of(scope.parent, file) if scope.parent else self.enclosing(file)


def _pastable_spellings(parser: Parser, word: str) -> list[str]:
    spellings = (word, *parser.macros.expanding_to(word))
    return [name for name in spellings if parser.project.pasting.files_making([name])]


def _names(scope: Declaration) -> list[tuple[str, str]]:
    return [(around.kind, around.token.text) for around in scope.lineage()]
