"""Splits a file into scopes and declarations by its braces alone.

Each declaration is then parsed only if it matters, and apart from the rest, so that code which
does not parse costs one declaration.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, takewhile
from typing import Literal

from cccl_fix.extract.structure import StructuralMacros
from cccl_fix.extract.views import ExpandedView, View, views_of
from cccl_fix.extract.words import find_word, has_any_word
from cccl_fix.facts.declarations import DeclarationId
from cccl_fix.preprocess.directives import NAME
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.tokens import Token
from cccl_fix.workspace.limits import NESTING, LimitError

_DELIMITER = re.compile(r"[{};]")
_BRACKET = re.compile(r"[()]")
_OPENS = re.compile(r"\s*\(")
PARENTHESES = re.compile(r"\([^()]*\)")
ANGLES = re.compile(r"<[^<>]*>")
_NAMESPACE = re.compile(r"\bnamespace\b")
_LINKAGE = re.compile(r'\bextern\s*" *"\s*$')
_CLASS = re.compile(
    r"(?<!enum )\b(?:struct|class|union)\b(?:[\w\s@$\x80-\xff]|::|\[\[.*?\]\])*?"
    r"(?:(?<!\bconst)(?<!\bnoexcept)(?<!\boverride)(?<![@\s])\s*$|:(?!:)(?<!::))",
    re.ASCII,
)
_GOES_ON = re.compile(r"\s*(?:(;)|[,>){(.=&|?*+<-]|(catch\b))")
_REQUIRES = re.compile(r"\brequires\s*(\((?:(?!\brequires\b)[^{}])*\)\s*)?$")
_IN_CONSTRAINT = re.compile(
    r"(?:=|\brequires|(?:=|\brequires\b).*(?:&&|\|\||\band|\bor))[\s!]*$", re.S
)
_CALL = re.compile(rf"\s*({NAME})\s*\(", re.ASCII)
_LAST_NAME = re.compile(rf"(?<![\w$]){NAME}\Z", re.ASCII)
_DECLARATOR = re.compile(r"[\w\s*&]*\w\s*[={\[;,]")
_ENUMERATION = re.compile(r"\s*+(?:static\s++)?enum\b[^()=]*+$")
UNNAMED_CLASS = "unnamed_class"


class Segment:
    """One declaration: `start:end` of a view, after `prefix`, which a macro left unfinished."""

    __slots__ = ("body", "end", "id", "is_macro_call", "opens", "prefix", "scope", "start", "view")

    def __init__(
        self,
        id: DeclarationId,
        view: View,
        scope: "LexicalScope",
        prefix: list[Token],
        start: int,
        body: int,
        end: int,
    ) -> None:
        self.id = id
        self.view = view
        self.scope = scope
        self.prefix = prefix
        self.start = start
        self.body = body
        """Where the last block starts, or else the end."""
        self.end = end
        self.opens: LexicalScope | None = None
        self.is_macro_call = False
        """It generates declarations, and is expanded only if they are wanted."""

    def head_tokens(self) -> list[Token]:
        return self.prefix + self.view.tokens(self.start, self.body)

    def last_token(self) -> Token:
        is_closed = self.view.text[self.end - 1 : self.end] in ("{", "}", ";")
        tokens = self.view.tokens(self.end - 1 if is_closed else self.start, self.end)
        return (tokens or self.prefix)[-1]

    @property
    def is_expanded(self) -> bool:
        """Whether a macro's expansion is a part of it."""
        return bool(self.prefix) or isinstance(self.view, ExpandedView)

    def has_in_head(self, word: str) -> bool:
        return any(find_word(self.view.text, word, self.start, self.body))

    def has_in_body(self, word: str) -> bool:
        return any(find_word(self.view.text, word, self.body, self.end))

    def body_tokens(self) -> list[Token]:
        return self.view.tokens(self.body, self.end)


class LexicalScope:
    def __init__(
        self, kind: Literal["file", "namespace", "linkage", "class"], head: Segment | None
    ) -> None:
        self.kind = kind
        self.head = head
        self.parent = head.scope if head else None
        self.depth: int = self.parent.depth + 1 if self.parent else 0
        self.members: list[Segment] | None = None
        """None until a class's braces have been looked into."""
        if self.depth > NESTING:
            raise LimitError(f"scopes nest more than {NESTING} deep")

    def lineage(self) -> "Iterator[LexicalScope]":
        scope: LexicalScope | None = self
        while scope:
            yield scope
            scope = scope.parent


class Outline:
    def __init__(
        self,
        file: SourceFile,
        preprocessor: Preprocessor,
        structure: StructuralMacros,
        used: list[str],
    ) -> None:
        """`used` are the structural macros that the file mentions."""
        self.file = file
        self._preprocessor = preprocessor
        self._structure = structure
        self._structural = used
        self.by_id: dict[DeclarationId, Segment] = {}
        self._scope_changes: list[tuple[int, LexicalScope]] = []
        self._generated: dict[Segment, list[Segment]] = {}
        self._macro_uses: dict[View, list[int]] = {}
        self._searched: dict[int, _Searchable] = {}

    @cached_property
    def views(self) -> list[View]:
        return list(views_of(self.file, self._preprocessor))

    @cached_property
    def top_level(self) -> list[Segment]:
        """Every declaration at namespace scope, in order."""
        segments: list[Segment] = []
        for view in self.views:
            splitter = _Splitter(self, LexicalScope("file", None), view.id)
            splitter.split(view, 0, len(view.text))
            self._scope_changes = self._scope_changes or splitter.scope_changes
            segments += filter(_is_fresh, splitter.segments)
        return segments

    def dismantle(self) -> None:
        """Breaks its cycles, so that freeing it takes no garbage collection."""
        for segment in self.by_id.values():
            if segment.opens:
                segment.opens.members, segment.opens = None, None

    def members(self, scope: LexicalScope) -> list[Segment]:
        if scope.members is None:
            head = scope.head
            assert head
            splitter = _Splitter(self, scope, head.id)
            splitter.split(head.view, head.body + 1, head.end - 1)
            scope.members = list(filter(_is_fresh, splitter.segments))
        return scope.members

    def segment(self, id: DeclarationId) -> Segment:
        _ = self.top_level
        if id not in self.by_id:
            outer = self.segment(id[:-1])
            _ = self.members(outer.opens) if outer.opens else self.generated_by(outer)
        return self.by_id[id]

    def scope_at(self, offset: int) -> LexicalScope | None:
        """None inside a function or an initializer."""
        segments = self.top_level
        scope = next((s for at, s in reversed(self._scope_changes) if at <= offset), None)
        while around := next((s for s in segments if _has_in_block(s, offset)), None):
            if not around.opens:
                return None
            scope, segments = around.opens, self.members(around.opens)
        return scope

    def segments_with(
        self,
        words: Sequence[str],
        *,
        in_head: bool = False,
        in_classes: Sequence[str] = ("",),
        is_wanted: Callable[[Segment], bool] | None = None,
    ) -> Iterator[Segment]:
        """The declarations, at any depth, in which one of the words stands.

        A class is looked into if it has one of `in_classes`. A macro that is not wanted is not
        even expanded.
        """
        waiting = [self.top_level]
        for segments in waiting:
            for segment in self._narrowed(segments, words):
                if is_wanted and not is_wanted(segment):
                    continue
                text, start = segment.view.text, segment.start
                end = segment.body if in_head or segment.opens else segment.end
                if has_any_word(text, words, start, end) or any(
                    token.text in words for token in segment.prefix
                ):
                    if segment.is_macro_call:
                        waiting.append(self.generated_by(segment))
                    else:
                        yield segment
                if segment.opens and any(text.find(w, start, segment.end) >= 0 for w in in_classes):
                    waiting.append(self.members(segment.opens))

    def top_level_with(self, *words: str) -> list[Segment]:
        """At least those in which one of the words stands."""
        return self._narrowed(self.top_level, words)

    def members_with(self, scope: LexicalScope, word: str) -> list[Segment]:
        """At least those in which the word stands, and those that a macro generates."""
        return self._narrowed(self.members(scope), [word]) if word else self.members(scope)

    def _narrowed(self, segments: list[Segment], words: Sequence[str]) -> list[Segment]:
        if id(segments) not in self._searched:
            self._searched[id(segments)] = _Searchable(segments)
        return self._searched[id(segments)].with_any(words)

    def generated_by(self, call: Segment) -> list[Segment]:
        if call not in self._generated:
            tokens = call.prefix + call.view.tokens(call.start, call.end)
            view = self.expand_structure(tokens, call.id)
            splitter = _Splitter(self, call.scope, call.id)
            splitter.split(view, 0, len(view.text))
            self._generated[call] = splitter.segments
        return self._generated[call]

    def wrapping_use(self, view: View, start: int) -> int | None:
        """The last letter of a macro that starts a statement and has blocks in its arguments."""
        call = _CALL.match(view.text, start)
        is_macro = call and call[1] in self._preprocessor.table.events
        return call.end(1) - 1 if call and is_macro and not isinstance(view, ExpandedView) else None

    def can_wait(self, text: str, start: int, last_letter: int) -> bool:
        """Whether a statement with this macro in it leaves every scope as it found it."""
        name = _LAST_NAME.search(text, max(start, last_letter - 200), last_letter + 1)
        assert name
        return name[0] not in self._structure.unpaired or text[
            start : name.start()
        ].rstrip().endswith("=")

    def structural_uses(self, view: View) -> list[int]:
        if isinstance(view, ExpandedView):
            return []
        if view not in self._macro_uses:
            found = (find_word(view.text, name, 0, len(view.text)) for name in self._structural)
            self._macro_uses[view] = sorted(end - 1 for ends in found for end in ends)
        return self._macro_uses[view]

    @staticmethod
    def end_of_use(text: str, start: int, last_letter: int, stop: int) -> int:
        """The end of a macro's name, or of the parentheses that it or its expansion takes."""
        end = last_letter + 1
        depth = text.count("(", start, end) - text.count(")", start, end)
        if not depth and not _OPENS.match(text, end):
            return end
        for bracket in _BRACKET.finditer(text, end, stop):
            depth += 1 if bracket[0] == "(" else -1
            if not depth and not _OPENS.match(text, bracket.end()):
                return bracket.end()
        return stop

    def expand_structure(self, tokens: list[Token], id: DeclarationId) -> ExpandedView:
        preferred = self.views[id[0]].preferred
        expanded = self._structure.expand(tokens, self.file, preferred)
        return ExpandedView(self.file, expanded, id, preferred)


class _Searchable:
    """One search of the segments' joined texts is far quicker than one for each."""

    def __init__(self, segments: list[Segment]) -> None:
        self._segments = segments
        texts = [each.view.text[each.start : each.end] for each in segments]
        self._text = " ".join(texts)
        self._ends = list(accumulate([len(text) + 1 for text in texts]))
        self._generated = [
            number
            for number, each in enumerate(segments)
            if each.prefix or (each.is_macro_call and each.scope.kind == "class")
        ]

    def with_any(self, words: Sequence[str]) -> list[Segment]:
        """Also those whose own text does not show all of their words."""
        text, ends = self._text, self._ends
        found = {
            bisect_left(ends, end) for word in words for end in find_word(text, word, 0, len(text))
        }
        return [self._segments[number] for number in sorted(found.union(self._generated))]


def _has_in_block(segment: Segment, offset: int) -> bool:
    return segment.view.id == (0,) and segment.body < offset < segment.end


class _Splitter:
    def __init__(self, outline: Outline, scope: LexicalScope, id: DeclarationId) -> None:
        self._id = id
        self._count = 0
        self.scope_changes = [(0, scope)]
        self._outline = outline
        self._outermost = self._scope = scope
        self._prefix: list[Token] = []
        self.segments: list[Segment] = []

    def split(self, view: View, start: int, limit: int) -> None:
        text = view.text
        macro_uses = self._outline.structural_uses(view)
        at = start
        while at < limit:
            if self._scope is not self.scope_changes[-1][1] and not isinstance(view, ExpandedView):
                self.scope_changes.append((start, self._scope))
            stop = _next_delimiter(text, at, limit)
            index = bisect_left(macro_uses, at)
            use = macro_uses[index] if index < len(macro_uses) else limit
            if use >= stop and text.find("{", at, stop) >= 0:
                use = self._outline.wrapping_use(view, start) or use
            if use < stop:
                end = self._outline.end_of_use(text, start, use, stop)
                is_statement = text[stop : stop + 1] == ";" and not text[end:stop].strip()
                if is_statement and self._outline.can_wait(text, start, use):
                    self._add(view, start, stop, stop + 1).is_macro_call = True
                    start = at = stop + 1
                    continue
                tokens = self._prefix + view.tokens(start, end)
                expanded = self._outline.expand_structure(tokens, self._next_id())
                self._prefix = []
                self.split(expanded, 0, len(expanded.text))
                start = at = end
                continue
            mark = text[stop : min(stop + 1, limit)]
            if mark == "{":
                start, at = self._open(view, start, stop, limit)
                continue
            if not mark and isinstance(view, ExpandedView):
                self._prefix = self._prefix + view.tokens(start, limit)
            elif self._prefix or not (start == stop or text[start:stop].isspace()):
                self._add(view, start, stop, min(stop + 1, limit))
            if mark == "}" and self._scope is not self._outermost:
                self._scope = self._scope.parent or self._outermost
            start = at = stop + 1

    def _open(self, view: View, start: int, brace: int, limit: int) -> tuple[int, int]:
        """Handles a `{`. Gives the start of the current declaration and where to read on."""
        text = view.text
        head = text[start:brace]
        if self._prefix:
            head = ExpandedView(view.file, self._prefix).text + " " + head
        kind = kind_of_scope(head.strip())
        end = block_end(text, brace, limit) if kind in (None, "class") else None
        if end is None:
            # A macro may leave a class open. It is closed by a later `}`, as a namespace is.
            if kind is None:
                self._add(view, start, brace, limit)
                return limit, limit
            opener = self._segment(view, start, brace, brace + 1)
            self._scope = opener.opens = LexicalScope(kind, opener)
            self._scope.members = []
            self.segments += [opener] if kind == "class" else []
            return brace + 1, brace + 1
        following = _GOES_ON.match(text, end, limit)
        if kind and not (following and following[0][-1] in ",>"):
            segment = self._add(view, start, brace, end)
            segment.opens = LexicalScope(kind, segment)
            if _DECLARATOR.match(text, end, limit) and "typedef" not in head:
                self._prefix = _as_type(segment.head_tokens())
            return end, end
        if _DECLARATOR.match(text, end, limit) and _ENUMERATION.match(head):
            self._prefix = _as_type(self._add(view, start, brace, end).head_tokens())
            return end, end
        while following and following[2]:
            end = block_end(text, text.find("{", end), limit) or limit
            following = _GOES_ON.match(text, end, limit)
        if (following and not following[1]) or _opens_requirements(head):
            return start, end
        end = following.end() if following else end
        self._add(view, start, brace, end)
        return end, end

    def _add(self, view: View, start: int, body: int, end: int) -> Segment:
        self.segments.append(self._segment(view, start, body, end))
        return self.segments[-1]

    def _segment(self, view: View, start: int, body: int, end: int) -> Segment:
        segment = Segment(self._next_id(), view, self._scope, self._prefix, start, body, end)
        self._outline.by_id[segment.id] = segment
        self._prefix = []
        return segment

    def _next_id(self) -> DeclarationId:
        self._count += 1
        return (*self._id, self._count)


def _opens_requirements(head: str) -> bool:
    """`requires (T a) {` does, unless it is the clause that ends a function's head."""
    match = _REQUIRES.search(head) if "requires" in head else None
    return match is not None and (
        not match[1] or _IN_CONSTRAINT.search(head, 0, match.start()) is not None
    )


def _as_type(head: list[Token]) -> list[Token]:
    """The specifiers and the type that a class's head gives to a variable after its body."""
    tokens = list(takewhile(lambda token: token.text not in (":", "final"), head))
    keys = ("struct", "class", "union", "enum")
    if tokens[-1].text in keys:
        tokens.append(Token(UNNAMED_CLASS, tokens[-1].end, tokens[-1].end))
    return [token for token in tokens if token.text not in keys]


def _is_fresh(segment: Segment) -> bool:
    """Whether no earlier view of the file shows the same."""
    view = segment.view
    return (
        not view.turn
        or bool(view.preferred)
        or any(a.start < segment.end and segment.start < a.end for a in view.fresh)
    )


def _next_delimiter(text: str, start: int, limit: int) -> int:
    """The next brace or semicolon outside parentheses."""
    depth = 0
    while match := _DELIMITER.search(text, start, limit):
        stop = match.start()
        depth += text.count("(", start, stop) - text.count(")", start, stop)
        if depth <= 0:
            return stop
        start = stop + 1
    return limit


def block_end(text: str, start: int, limit: int) -> int | None:
    depth = 0
    while start >= 0 and (close := text.find("}", start, limit)) >= 0:
        depth += text.count("{", start, close) - 1
        start = close + 1
        if depth <= 0:
            return start
    return None


@lru_cache(maxsize=4096)
def kind_of_scope(head: str) -> Literal["namespace", "linkage", "class"] | None:
    if "namespace" in head and _NAMESPACE.search(head):
        return "namespace"
    if "extern" in head and _LINKAGE.search(head):
        return "linkage"
    if "struct" not in head and "class" not in head and "union" not in head:
        return None
    if head.rstrip().endswith(")") and ":" not in head.replace("::", ""):
        return None
    head = " ".join(head.split())
    for pattern, stand_in in ((PARENTHESES, "@"), (ANGLES, " ")):
        for _ in range(NESTING):
            head, count = pattern.subn(stand_in, head)
            if not count:
                break
    match = _CLASS.search(" ".join(head.split()))
    # In `struct S f() : x`, `struct` only starts a type.
    return "class" if match and not match[0].rstrip(": ").endswith("@") else None
