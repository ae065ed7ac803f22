"""Reads the head of one declaration: its name, specifiers, type and parameters."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from cccl_fix.extract.extents import extent_of_segment
from cccl_fix.extract.outline import Segment
from cccl_fix.extract.prefilter import is_made_from_variable
from cccl_fix.extract.specifiers import (
    KEYWORDS,
    SpecifierMacros,
    written_specifier,
)
from cccl_fix.extract.types import (
    ELABORATORS,
    end_of_requires_clause,
    opens_declarator,
    qualified_name,
    read_type,
)
from cccl_fix.facts.declarations import Declaration, Kind, Parameter, Template, TemplateParameter
from cccl_fix.facts.specifiers import Specifier, Specifiers, WrittenSpecifier
from cccl_fix.facts.types import BUILTIN_TYPES, WrittenType
from cccl_fix.preprocess.interning import interned
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.targets import DEVICE_RDC, EVERY
from cccl_fix.preprocess.tokens import Token, closing, closing_angle, is_name, split_at_commas

_ACCESS = frozenset({"public", "protected", "private"})
_CLASS_KEYS = frozenset({"struct", "class", "union"})
_NOT_DECLARATIONS = frozenset({"static_assert", "namespace", "concept", "asm", "return"})
_AFTER_PARAMETERS = frozenset({"const", "volatile", "noexcept", "throw", "requires", "try"})
_AFTER_PARAMETERS |= {"override", "final", "asm", "__asm__"}


class HeadReader:
    """Reads one segment. A declaration that it cannot make out gives no result."""

    def __init__(
        self,
        segment: Segment,
        parent: Declaration | None,
        preprocessor: Preprocessor,
        macros: SpecifierMacros,
    ) -> None:
        self._segment = segment
        self._parent = parent
        self._file = file = segment.view.file
        self._preprocessor = preprocessor
        self._macros = macros
        tokens = segment.head_tokens()
        # The name of an inline namespace does not count, and macros go to lengths to build it.
        if [token.text for token in tokens[:2]] != ["inline", "namespace"]:
            tokens = preprocessor.expand(
                tokens,
                file,
                DEVICE_RDC,
                lambda t: macros.specifiers_of(t, file),
                segment.view.preferred,
            )
        self._tokens = _without_labels(tokens)
        self._written_specifiers: list[WrittenSpecifier] = []
        self._type_tokens: list[Token] = []
        self._unknown: list[str] = []
        self._has_ignored_visibility = False
        self._template_parameters: list[TemplateParameter] = []
        self._constraints: list[str] = []
        self._headers: list[bool] = []
        self._is_instantiation = False
        self._start = 0
        self._count = 0

    def read(self) -> list[Declaration]:
        self._read_template_headers()
        if not self._tokens[self._start :]:
            return []
        if self._segment.opens:
            return self._read_scope(self._segment.opens.kind)
        texts = [token.text for token in self._tokens[self._start :]]
        if not _NOT_DECLARATIONS.isdisjoint(texts[:2]):
            return []
        if "enum" in texts[:2] and self._has_block and not _only_names_enumeration(texts):
            return self._read_enumeration(texts)
        if texts[0] == "using":
            return self._read_alias(texts)
        return self._read_declarators()

    @property
    def _has_block(self) -> bool:
        return self._segment.view.text[self._segment.body : self._segment.body + 1] == "{"

    def _text(self, index: int) -> str:
        return self._tokens[index].text if index < len(self._tokens) else ""

    def _read_template_headers(self) -> None:
        tokens = self._tokens
        index = next((i for i, token in enumerate(tokens) if token.text == "template"), None)
        if index is None or (index and tokens[index - 1].text in ("::", ".", "->")):
            return
        if self._text(index + 1) != "<":
            self._is_instantiation = True
            self._start = index + 1
            if index:
                self._take_specifier(index - 1)
            return
        # What stands before the header is a pragma, or a macro that lacks its semicolon.
        del tokens[:index]
        index = 0
        while self._text(index) == "template" and (last := closing_angle(tokens, index + 1)):
            parts = split_at_commas(tokens[index + 2 : last])
            self._headers.append(bool(parts))
            self._template_parameters += map(_template_parameter, parts)
            self._constraints += (name for part in parts for name in _type_constraint(part))
            index = self._take_requires(last + 1)
        self._start = index

    def _take_requires(self, index: int) -> int:
        """Records the requires-clause at `index`, if there is one, and gives the index after it."""
        end = end_of_requires_clause(self._tokens, index)
        self._constraints += (token.text for token in self._tokens[index:end])
        return end

    def _take_specifier(self, index: int) -> int | None:
        """Records the specifier at `index`, if there is one, and gives the index after it."""
        token = self._tokens[index]
        specifiers = self._macros.specifiers_of(token, self._file)
        found = (
            written_specifier(self._tokens, index) if specifiers is None else (specifiers, index)
        )
        if not found:
            return None
        self._written_specifiers.append(
            WrittenSpecifier(token, self._tokens[found[1]], found[0], bool(specifiers))
        )
        return found[1] + 1

    def _read_scope(self, kind: str) -> list[Declaration]:
        tokens = self._tokens
        keywords = _CLASS_KEYS if kind == "class" else {"namespace", "extern"}
        starts = [i for i in range(self._start, len(tokens)) if tokens[i].text in keywords]
        if not starts:
            return []
        index = starts[0 if kind == "class" else -1]
        token = tokens[index]
        if kind == "linkage" or (index and tokens[index - 1].text == "inline"):
            self._take_specifier(index - (kind != "linkage"))
        index += 1
        names: list[tuple[tuple[str, ...], Token]] = []
        is_specialized = False
        while self._text(index) not in ("", ":"):
            if after := self._take_specifier(index):
                index = after
            elif self._text(index) == "(":
                index = closing(tokens, index) + 1
            else:
                parts, after = qualified_name(tokens, index)
                if parts and parts != ("final",):
                    names.append((parts, _last_name(tokens, index, after, parts[-1])))
                    is_specialized = tokens[after - 1].text == ">"
                index = max(after, index + 1)
        parts, token = names.pop() if names else (("",), token)
        self._unknown += [name[-1] for name, _ in names]
        bases = [
            read_type([t for t in base if t.text not in _ACCESS], named=False)[0].name
            for base in split_at_commas(tokens[index + 1 :])
        ]
        found = self._declaration(
            "class" if kind == "class" else "namespace",
            parts,
            token,
            [_TRANSPARENT] * (kind == "linkage"),
            is_definition=True,
            bases=tuple(filter(None, bases)),
            template="specialization" if is_specialized else self._template,
        )
        return [found]

    def _read_alias(self, texts: list[str]) -> list[Declaration]:
        if "=" not in texts:
            return []
        token = self._tokens[self._start + 1]
        written = read_type(self._tokens[self._start + texts.index("=") + 1 :], named=False)[0]
        return [self._declaration("alias", (token.text,), token, type=written)]

    def _read_enumeration(self, texts: list[str]) -> list[Declaration]:
        """It is read as an alias of its underlying type."""
        colon = self._start + (texts.index(":") if ":" in texts else len(texts))
        token = self._tokens[colon - 1]
        if token.text in ELABORATORS or not is_name(token.text):
            return []
        written = read_type(self._tokens[colon + 1 :], named=False)[0]
        integer = written if written.name else WrittenType(("int",), ("int",))
        return [self._declaration("alias", (token.text,), token, type=integer)]

    def _read_declarators(self) -> list[Declaration]:
        tokens = self._tokens
        index = self._start
        name: tuple[tuple[str, ...], int, int] | None = None
        while (text := self._text(index)) not in ("", "=", "{", ",", ":"):
            if after := self._take_specifier(index):
                self._note_position_of(self._written_specifiers[-1])
            elif text == "(" and self._unwrap_name(index):
                after = index
            elif text == "[" or (text == "(" and not name):
                break
            elif text == "(" and not self._opens_declarator(index):
                assert name
                if self._is_body_of_unknown_macro(name, index):
                    return [self._unknown_function(name[1])]
                if not self._is_unknown_macro(name[0], index):
                    return self._read_function(*name)
                self._unknown.append(name[0][-1])
                del self._type_tokens[name[1] - name[2] :]
                name, after = None, closing(tokens, index) + 1
            elif text == ")":
                break
            elif text not in ELABORATORS and (is_name(text) or text in ("::", "~")):
                parts, after = qualified_name(tokens, index)
                after = max(after, index + 1)
                name = (parts, index, after) if parts else name
                self._type_tokens += tokens[index:after]
            else:
                after = index + 1
                self._type_tokens.append(tokens[index])
            index = after
        return self._read_variables(*name) if name and name[0][-1] not in BUILTIN_TYPES else []

    def _opens_declarator(self, opening: int) -> bool:
        """In `T x(&y);` the name has come before."""
        if not opens_declarator(self._tokens, opening):
            return False
        is_last = self._text(closing(self._tokens, opening) + 1) in ("", ",")
        return not (is_last and read_type(self._type_tokens, named=True)[1])

    def _unwrap_name(self, opening: int) -> bool:
        """Drops the parentheses of `T (name)(...)` and `T (name)[...]`."""
        tokens, last = self._tokens, closing(self._tokens, opening)
        depth = 1
        while self._text(opening + depth) == "(":
            depth += 1
        if self._text(last + 1) not in ("(", "[") or self._text(last + 2) == "[":
            return False
        inner = tokens[opening + depth : last + 1 - depth]
        if not inner or not self._type_tokens or qualified_name(inner, 0)[1] < len(inner):
            return False
        # In `T name(U) (...)` and `T MACRO(name)(...)`, the type has ended before.
        written = read_type(self._type_tokens, named=True)
        if written[1] and not written[0].name[-1].isupper():
            return False
        if "operator" in (token.text for token in self._type_tokens):
            return False
        tokens[opening : last + 1] = inner
        return True

    def _is_body_of_unknown_macro(
        self, name: tuple[tuple[str, ...], int, int], opening: int
    ) -> bool:
        """`TEST_CASE("name") { ... }`, whose arguments are no parameters."""
        is_all = name[1] == self._start and closing(self._tokens, opening) == len(self._tokens) - 1
        is_literal = self._text(opening + 1)[:1] == '"'
        return is_all and self._has_block and is_literal

    def _unknown_function(self, index: int) -> Declaration:
        token = self._tokens[index]
        self._unknown.append(token.text)
        return self._declaration("function", (token.text,), token, is_definition=True)

    def _note_position_of(self, specifier: WrittenSpecifier) -> None:
        """After a `*`, `const` qualifies the pointer, and GCC gives an attribute to the type."""
        if any(token.text in ("*", "&") for token in self._type_tokens[-1:]):
            self._written_specifiers.pop()
            self._has_ignored_visibility |= bool(specifier.meaning.maybe(Specifier.HIDDEN))
            if specifier.first.text != "const":
                masks: dict[Specifier, tuple[int, int]] = {
                    t: m for t, m in specifier.meaning.masks.items() if t is not Specifier.HIDDEN
                }
                self._written_specifiers.append(replace(specifier, meaning=Specifiers(masks)))
        if specifier.meaning.usually(Specifier.CONST):
            self._type_tokens.append(Token("const", specifier.first.start, specifier.first.end))
        elif specifier.first.text == "volatile":
            self._type_tokens.append(specifier.first)

    def _is_unknown_macro(self, name: tuple[str, ...], opening: int) -> bool:
        """`NAME(...)` followed by more of a declaration."""
        after = closing(self._tokens, opening) + 1
        text = self._text(after)
        if len(name) > 1 or not (is_name(text) or text == "[") or text in _AFTER_PARAMETERS:
            return False
        is_followed = (
            any(token.text == "(" for token in self._tokens[after:]) or not self._has_block
        )
        return is_followed and name[0].isupper() and (len(name[0]) > 2 or text in KEYWORDS)

    def _read_function(self, parts: tuple[str, ...], first: int, opening: int) -> list[Declaration]:
        tokens = self._tokens
        while self._text(opening) not in ("(", ""):
            opening += 1
        last = closing(tokens, opening)
        if self._text(opening + 1)[:1] in tuple("0123456789\"'-{&*") or self._is_object(opening):
            return self._read_variables(parts, first, opening)
        parameters = [self._parameter(part) for part in split_at_commas(tokens[opening + 1 : last])]
        returned = self._type_before(first, opening)
        index = last + 1
        specifiers = (
            self._macros.specifiers_of(tokens[index], self._file) if self._text(index) else None
        )
        is_const = self._text(index) == "const" or bool(
            specifiers and specifiers.usually(Specifier.CONST)
        )
        while (text := self._text(index)) not in ("", ":", "="):
            if text == "requires":
                index = max(self._take_requires(index), index + 1)
                continue
            if text == "->":
                trailing = takewhile(lambda token: token.text != "requires", tokens[index + 1 :])
                returned = read_type(list(trailing), named=False)[0]
                returned = replace(returned, extra_names=())
            after = None if text == "const" else self._take_specifier(index)
            index = after or (closing(tokens, index) if text == "(" else index) + 1
        self._note_unknown_in(returned)
        self._invent_template_header(parameters)
        has_arguments = tokens[opening - 1].text == ">" and "operator" not in parts[-1]
        found = self._declaration(
            "function",
            parts,
            _last_name(tokens, first, opening, parts[-1]),
            type=returned,
            parameters=tuple(p for p in parameters if p.type.words not in ((), ("void",))),
            is_const_method=is_const,
            ref_qualifier=self._ref_qualifier(last + 1),
            is_definition=self._has_block,
            may_have_aliases=any(map(self._segment.has_in_body, ("using", "typedef"))),
            initializer=tokens[index:] if text == ":" else [],
            template=self._template or ("specialization" if has_arguments else ""),
        )
        return [found]

    def _is_object(self, opening: int) -> bool:
        """Whether the parentheses hold a value, and no parameters."""
        is_in_class = self._parent is not None and self._parent.kind == "class"
        if self._has_block or is_in_class or self._headers:
            return False
        head = " ".join(token.text for token in self._tokens[self._start : opening + 6])
        return is_made_from_variable(head, self._file.code)

    def _ref_qualifier(self, index: int) -> str:
        while self._text(index) in ("const", "volatile"):
            index += 1
        return self._text(index) if self._text(index) in ("&", "&&") else ""

    def _invent_template_header(self, parameters: list[Parameter]) -> None:
        """Each `auto` parameter adds a template parameter, which goes by that name here."""
        for written in (parameter.type for parameter in parameters):
            if written.name == ("auto",) and "->" not in written.words:
                self._headers.append(True)
                self._template_parameters.append(TemplateParameter("auto", False, written.is_pack))
                self._constraints += written.extra_names

    def _note_unknown_in(self, written: WrittenType) -> None:
        """The name in `Name auto` is a concept's, where it cannot be a macro's."""
        unknown = written.extra_names
        if unknown and written.name == ("auto",):
            words, name = written.words, unknown[-1]
            at = words.index(name)
            is_concept = words[at - 1 : at] == ("::",) or words[at + 1] == "<"
            if is_concept or re.search(rf"\bconcept\s+{re.escape(name)}\b", self._file.code):
                unknown = unknown[:-1]
        self._unknown += unknown

    def _type_before(self, name_index: int, after: int) -> WrittenType:
        name = self._tokens[name_index]
        # A macro's argument is one token wherever it is put, as twice in `T::~T`.
        again = sum(token is name for token in self._tokens[name_index:after])
        end = [i for i, token in enumerate(self._type_tokens) if token is name][-again]
        written = read_type(self._type_tokens[:end], named=False)[0]
        return interned(replace(written, is_function_pointer="(" in written.words[-3:-1]))

    def _parameter(self, tokens: list[Token]) -> Parameter:
        plain = [token for token in tokens if self._macros.specifiers_of(token, self._file) is None]
        written, name = read_type(plain, named=True)
        has_default = any(token.text == "=" for token in tokens)
        return Parameter(name.text if name else "", written, name, has_default)

    def _read_variables(self, parts: tuple[str, ...], first: int, after: int) -> list[Declaration]:
        written = self._type_before(first, after)
        is_class = not written.name and any(
            t.text in _CLASS_KEYS for t in self._tokens[self._start : first]
        )
        if not written.name and not is_class:
            return []
        self._note_unknown_in(written)
        declarators = split_at_commas(self._tokens[after:])
        is_alias = any(s.meaning.maybe(Specifier.TYPEDEF) for s in self._written_specifiers)
        kind: Kind = "class" if is_class else "alias" if is_alias else "variable"
        token = _last_name(self._tokens, first, after, parts[-1])
        variables = [(parts, token, written, (declarators or [[]])[0])]
        for declarator in declarators[1:]:
            at = next((i for i, t in enumerate(declarator) if is_name(t.text)), None)
            if at is not None:
                token, rest = declarator[at], declarator[at + 1 :]
                variables.append(((token.text,), token, replace(written, pointers=at), rest))
        return [self._variable(kind, len(variables) > 1, *variable) for variable in variables]

    def _variable(
        self,
        kind: Kind,
        shares_specifiers: bool,
        parts: tuple[str, ...],
        token: Token,
        written: WrittenType,
        rest: list[Token],
    ) -> Declaration:
        texts = [t.text for t in rest]
        is_function = texts[:2] == [")", "("] or (kind == "alias" and texts[:1] == ["("])
        is_closure = texts[:2] == ["=", "["] and "}" not in texts  # Not one that is called at once.
        listed: list[Token] = []
        if is_closure and texts[(opening := closing(rest, 1) + 1) : opening + 1] == ["("]:
            listed = rest[opening + 1 : closing(rest, opening)]
        value = [t for t in rest if t.text != "="]
        return self._declaration(
            kind,
            parts,
            token,
            type=replace(written, is_array=texts[:1] == ["["], is_function_pointer=is_function),
            deduced_type=read_type(value, named=False)[0] if written.name == ("auto",) else None,
            initializer=rest,
            is_definition=kind != "class"
            and (self._has_block or texts[:1] == ["("] or "=" in texts),
            is_closure=is_closure,
            parameters=tuple(map(self._parameter, split_at_commas(listed))),
            shares_specifiers=shares_specifiers,
        )

    @property
    def _template(self) -> Template:
        if self._is_instantiation:
            return "instantiation"
        return "" if not self._headers else "template" if self._headers[-1] else "specialization"

    def _declaration(
        self,
        kind: Kind,
        parts: tuple[str, ...],
        token: Token,
        implied: Sequence[Specifiers] = (),
        **details: Any,
    ) -> Declaration:
        file, segment = self._file, self._segment
        arm = file.arm_at(token.start)
        specifiers, disputed = list(implied), []
        for specifier in self._written_specifiers:
            if specifier.meaning.maybe(Specifier.DISPUTED):
                disputed.append(specifier.first.text)
            own_arm = file.arm_at(specifier.first.start) if file.arms else arm
            where = self._preprocessor.presence(file, own_arm)
            is_conditional = own_arm is not arm and own_arm not in self._segment.view.chosen
            specifiers.append(
                specifier.meaning.only_in(where.maybe, where.usually)
                if is_conditional
                else specifier.meaning
            )
        self._count += 1
        details.setdefault("template", self._template)
        last, meaning = segment.last_token(), Specifiers.union(specifiers)
        return Declaration(
            kind=kind,
            file=file,
            id=(*segment.id, self._count),
            view=segment.view.id,
            extent=extent_of_segment(segment, self._tokens, last),
            parent=self._parent,
            name=parts[-1],
            token=token,
            qualifiers=parts[:-1],
            presence=self._preprocessor.presence(file, arm),
            tokens=self._tokens,
            last_token=last,
            specifiers_start=self._start,
            written_specifiers=tuple(self._written_specifiers),
            specifiers=meaning,
            has_ignored_visibility=self._has_ignored_visibility
            or bool(disputed and meaning.maybe(Specifier.HIDDEN)),
            unknown_macros=(*self._unknown, *disputed),
            template_parameters=interned(tuple(self._template_parameters)),
            constraints=interned(tuple(self._constraints)),
            **details,
        )


_TRANSPARENT = Specifiers({Specifier.INLINE: (EVERY, EVERY)})
"""An `extern "C"` block is read as an inline namespace with no name."""


def _only_names_enumeration(texts: list[str]) -> bool:
    """As `enum Status check(int) {` and `enum Level levels[] = {` do."""
    following = texts[texts.index("enum") + 2 :]
    return ":" not in texts and following[:1] != ["("] and texts[-1] in (")", "=")


def _without_labels(tokens: list[Token]) -> list[Token]:
    ends = (
        i + 2 for i, t in enumerate(tokens[:-1]) if t.text in _ACCESS and tokens[i + 1].text == ":"
    )
    return tokens[max(ends, default=0) :]


def _last_name(tokens: list[Token], start: int, end: int, name: str) -> Token:
    text = "operator" if name.startswith("operator") and not is_name(name) else name.lstrip("~")
    depth = 0
    found = tokens[start]
    for token in tokens[start:end]:
        found = token if token.text == text and depth <= 0 else found
        depth += (token.text == "<") - (token.text == ">")
    return found


def _template_parameter(tokens: list[Token]) -> TemplateParameter:
    texts = [token.text for token in tokens]
    declared = texts[: texts.index("=")] if "=" in texts else texts
    name = declared[-1] if len(declared) > 1 and is_name(declared[-1]) else ""
    return interned(TemplateParameter(name, "=" in texts, "..." in declared))


def _type_constraint(parameter: list[Token]) -> list[str]:
    """The concept of `Concept T`. The type of a value looks the same, unless it is plainly one."""
    if not parameter or parameter[0].text in ELABORATORS or parameter[0].text == "const":
        return []
    parts, end = qualified_name(parameter, 0)
    if not parts or parts[-1] in BUILTIN_TYPES or parts[-1].endswith(("_t", "type")):
        return []
    return [token.text for token in parameter[:end]]
