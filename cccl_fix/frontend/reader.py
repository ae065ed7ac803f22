"""The written code of a whole project, parsed on demand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from cccl_fix.frontend.code import Body
from cccl_fix.frontend.declarations import HeadReader
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.outline import Outline, Scope, Segment
from cccl_fix.frontend.specifiers import SpecifierMacros
from cccl_fix.frontend.structure import StructuralMacros
from cccl_fix.source.files import SourceFile
from cccl_fix.source.limits import LimitError
from cccl_fix.source.project import Project
from cccl_fix.source.targets import ANY_HOST
from cccl_fix.source.tokens import Macro, Token, closing, is_name, split_at_commas

_HARMLESS = frozenset({"static_assert", "concept", "enum"})


class Reader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._preprocessor = project.preprocessor
        self.specifier_macros = SpecifierMacros(project.preprocessor)
        self.problems: set[tuple[SourceFile, int, str]] = set()
        """Code that was wanted and could not be read: its file, offset and the reason."""
        self._outlines: dict[SourceFile, Outline] = {}
        self._declarations: dict[Segment, list[Declaration]] = {}
        self._bodies: dict[tuple[Declaration, int], Body] = {}
        self.pasted: dict[str, list[Declaration]] = {}
        """Those read so far whose name a macro pasted together, so that no search finds it."""
        self._carriers_of: dict[str, list[str]] = {}
        self._mentioning: dict[str, list[Segment]] = {}

    def mentioning(self, word: str, *, in_head: bool = False) -> list[Declaration]:
        """The declarations that have the word, written or through a macro."""
        return [
            d for s in self.segments_mentioning(word, in_head=in_head) for d in self.declarations(s)
        ]

    def written_by(self, macro: Macro) -> list[Declaration]:
        """The declarations that a macro generates."""
        # Expansion leaves no trace of its name, so its own words stand in.
        words = [
            macro.name,
            *(t.text for t in macro.body if t.text not in (macro.parameters or ())),
        ]
        found = (
            declaration
            for file in self._project.files_with([macro.name, *self.carriers(macro.name)])
            for segment in self.heads_with(file, list(filter(is_name, words)), [""])
            for declaration in self.declarations(segment)
        )
        return [declaration for declaration in found if declaration.generator is macro]

    def segments_mentioning(self, word: str, *, in_head: bool = False) -> list[Segment]:
        if in_head:
            return self._segments(word, in_head=True)
        if word not in self._mentioning:
            self._mentioning[word] = self._segments(word, in_head=False)
        return self._mentioning[word]

    def members(self, owner: Declaration, name: str = "") -> list[Declaration]:
        """What a class declares: all of it, or what has this name."""
        scope = owner.segment.opens
        segments = self._guarded(owner.file, lambda o: o.members(scope) if scope else [])
        word = name and word_of(name)
        return [
            declaration
            for segment in segments
            if segment.prefix
            or segment.is_macro_call
            or segment.view.text.find(word, segment.start, segment.body) >= 0
            for declaration in self.declarations(segment)
            if name in ("", declaration.name)
        ]

    def other_views(self, owner: Declaration) -> list[Declaration]:
        """The same class, as the file's other views show it."""
        if len(self._outlines[owner.file].views) == 1:
            return []
        segments = self.segments_in(owner.file, owner.name, in_head=True)
        found = (d for segment in segments if segment.opens for d in self.declarations(segment))
        return [d for d in found if d is not owner and d.token.start == owner.token.start]

    def top_level(self, file: SourceFile) -> list[Segment]:
        return self._guarded(file, lambda outline: outline.top_level)

    def segments_in(self, file: SourceFile, word: str, *, in_head: bool = False) -> list[Segment]:
        """The file's declarations that have the word, written or through a macro."""
        words = (word, *filter(file.mentions, self.carriers(word)))
        return self._guarded(file, lambda outline: outline.segments_with(words, in_head=in_head))

    def heads_with(
        self, file: SourceFile, words: Sequence[str], in_classes: Sequence[str]
    ) -> list[Segment]:
        """Looks into the classes that have one of the words `in_classes`."""
        return self._guarded(
            file, lambda o: o.segments_with(words, in_head=True, in_classes=in_classes)
        )

    def declarations(self, segment: Segment) -> list[Declaration]:
        if segment.is_macro_call:
            generated = self._guarded(segment.view.file, lambda o: o.generated_by(segment))
            return [declaration for each in generated for declaration in self.declarations(each)]
        if segment not in self._declarations:
            try:
                parent = self._declaration_of(segment.scope)
                reader = HeadReader(segment, parent, self._preprocessor, self.specifier_macros)
                self._declarations[segment] = found = reader.read()
                for declaration in (
                    d for d in found if d.token.macro and not d.file.mentions(d.name)
                ):
                    self.pasted.setdefault(declaration.name, []).append(declaration)
            except LimitError as error:
                self._declarations[segment] = []
                self.problems.add((segment.view.file, segment.head_tokens()[0].start, str(error)))
        return self._declarations[segment]

    def body(self, declaration: Declaration, targets: int = ANY_HOST) -> Body:
        """A function's body or a variable's initializer, as these targets see it."""
        key = (declaration, targets)
        if key not in self._bodies:
            from cccl_fix.frontend.bodies import read_body

            try:
                tokens = self.body_tokens(declaration, targets)
                self._bodies[key] = read_body(tokens, declaration.parameters)
            except LimitError as error:
                self._bodies[key] = Body()
                self.problems.add((declaration.file, declaration.token.start, str(error)))
        return self._bodies[key]

    def body_tokens(self, declaration: Declaration, targets: int = ANY_HOST) -> list[Token]:
        file, segment = declaration.file, declaration.segment
        tokens = segment.body_tokens() if declaration.is_definition else []
        tokens = self._present(file, tokens, targets)
        tokens = self._preprocessor.expand(tokens, file, targets & -targets)
        at = declaration.token
        if declaration.is_closure:
            return tokens
        if declaration.kind == "variable":
            return _as_function(declaration.initializer + tokens, at)
        initializers = [
            t for part in _member_initializers(declaration.initializer, at) for t in part
        ]
        return [_made("{", at), *initializers, *tokens, _made("}", at)]

    def note_unreadable(self, segment: Segment, word: str) -> None:
        """Notes a segment that gave no declaration, if it uses the word as code would."""
        tokens = segment.head_tokens() + segment.body_tokens()
        texts = [token.text for token in tokens]
        is_code = word in texts and ("{" in texts or word == "__global__") and "(" in texts
        if is_code and _HARMLESS.isdisjoint(texts[: texts.index(word)]):
            reason = f"cannot parse the declaration around `{word}`"
            self.problems.add((segment.view.file, tokens[texts.index(word)].start, reason))

    def _present(self, file: SourceFile, tokens: list[Token], targets: int) -> list[Token]:
        for arm in file.arms if tokens else ():
            is_inside = tokens[0].start < arm.start < tokens[-1].start
            if is_inside and not self._preprocessor.presence(file, arm).maybe & targets:
                tokens = [token for token in tokens if not arm.start <= token.start < arm.end]
        return tokens

    def _declaration_of(self, scope: Scope) -> Declaration | None:
        found = self.declarations(scope.head) if scope.head else []
        if found or not scope.parent:
            return found[0] if found else None
        return self._declaration_of(scope.parent)

    def _segments(self, word: str, *, in_head: bool) -> list[Segment]:
        files = self._project.files_with([word, *self.carriers(word)])
        return [
            segment for file in files for segment in self.segments_in(file, word, in_head=in_head)
        ]

    def carriers(self, word: str) -> list[str]:
        """The macros that may expand to the word."""
        if word not in self._carriers_of:
            self._carriers_of[word] = sorted(self._project.macros.leading_to([word]))
        return self._carriers_of[word]

    def _guarded(
        self, file: SourceFile, query: Callable[[Outline], Iterable[Segment]]
    ) -> list[Segment]:
        if file not in self._outlines:
            self._outlines[file] = Outline(file, self._preprocessor, self.structure)
        try:
            return list(query(self._outlines[file]))
        except LimitError as error:
            self.problems.add((file, 0, str(error)))
            self._outlines[file].top_level = []
            return []

    @cached_property
    def structure(self) -> StructuralMacros:
        return StructuralMacros(self._preprocessor, self.specifier_macros)


def word_of(name: str) -> str:
    """The word to look for in the text."""
    return name if is_name(name) else "operator"


def _made(text: str, near: Token) -> Token:
    return Token(text, near.start, near.end)


def _as_function(initializer: list[Token], name: Token) -> list[Token]:
    """An initializer is read as `{ return VALUE; }`."""
    texts = [token.text for token in initializer]
    start = texts.index("=") + 1 if "=" in texts else texts.index("{") if "{" in texts else 0
    made = [_made(text, name) for text in ("{", "return", ";", "}")]
    return [*made[:2], *initializer[start:], *made[2:]]


def _member_initializers(tokens: list[Token], name: Token) -> Iterator[list[Token]]:
    """A constructor's `a(b)` is read as `this->a = {b};`."""
    for part in split_at_commas(tokens[1:]):
        opening = next((i for i, t in enumerate(part) if t.text in ("(", "{")), None)
        if opening:
            made = [_made(text, name) for text in ("this", "->", "=", "{", "}", ";")]
            values = part[opening + 1 : closing(part, opening)]
            yield [*made[:2], *part[:opening], *made[2:4], *values, *made[4:]]
