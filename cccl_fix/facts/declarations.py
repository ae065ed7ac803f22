"""Declarations, as plain facts."""

from functools import cached_property
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from cccl_fix.facts.specifiers import Specifier, Specifiers, WrittenSpecifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.directives import exclusive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.interning import interned
from cccl_fix.preprocess.targets import Presence
from cccl_fix.preprocess.tokens import Macro, Token

Kind = Literal["function", "variable", "alias", "class", "namespace"]
Template = Literal["", "template", "specialization", "instantiation"]

DeclarationId = tuple[int, ...]
"""The way to a declaration through the outline of its file."""


class Extent(Struct, frozen=True):
    """The lines that hold something, with the comments above them."""

    start: int
    end: int
    digest: int
    """Of their text. An edit elsewhere moves the offsets, and leaves this as it is."""


class Mark(Struct, frozen=True):
    """A place that is no declaration, such as a pragma."""

    text: str
    extent: Extent


class Problem(Struct, frozen=True):
    """Code that was wanted and could not be read."""

    offset: int
    reason: str
    word: str = ""
    """What was sought in a declaration that did not parse."""


class Parameter(Struct, frozen=True):
    name: str
    type: WrittenType
    token: Token | None
    has_default: bool


class TemplateParameter(Struct, frozen=True):
    name: str
    has_default: bool
    is_pack: bool


class Declaration(Struct, frozen=True, eq=False, dict=True):
    """One declaration as it is written, with macros expanded."""

    kind: Kind
    file: SourceFile
    id: DeclarationId
    view: DeclarationId
    """Which reading of the file, or which macro's expansion, it stands in."""
    extent: Extent
    """Of a class or a namespace, only the head counts."""
    parent: "Declaration | None"
    """The class, namespace or `extern "C"` block that it is written or included in."""
    name: str
    token: Token
    """Its name, or for an unnamed one its keyword."""
    qualifiers: tuple[str, ...]
    """The scopes written before the name."""
    presence: Presence
    tokens: list[Token]
    """All before the last block. Macros that expand to specifiers stand as they are."""
    last_token: Token
    specifiers_start: int = 0
    """The index in `tokens` that follows the template headers."""
    written_specifiers: tuple[WrittenSpecifier, ...] = ()
    specifiers: Specifiers = Specifiers()
    has_ignored_visibility: bool = False
    """It has a visibility attribute that GCC ignores there, or that an includer takes away."""
    unknown_macros: tuple[str, ...] = ()
    """Those that are not defined, or on whose meaning includers disagree."""
    template: Template = ""
    template_parameters: tuple[TemplateParameter, ...] = ()
    """Those of all its template headers, and one named `auto` for each such parameter."""
    constraints: tuple[str, ...] = ()
    """The tokens of its requires-clauses, and of the concepts that constrain its parameters."""
    type: WrittenType = WrittenType()
    """A function's return type, or the type of a variable or alias."""
    deduced_type: WrittenType | None = None
    """The T of `auto x = T{}`."""
    parameters: tuple[Parameter, ...] = ()
    is_const_method: bool = False
    ref_qualifier: str = ""
    """The `&` or `&&` after a method's parameters."""
    is_definition: bool = False
    is_closure: bool = False
    """It is a variable that holds a lambda."""
    may_have_aliases: bool = False
    """Its body has `using` or `typedef`."""
    initializer: list[Token] = []
    """What follows the declarator in `tokens`: an initializer, or a constructor's list."""
    bases: tuple[tuple[str, ...], ...] = ()
    shares_specifiers: bool = False
    """It is one of several declarators, as in `int a, b;`."""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.qualified_name} in {self.file.path}>"

    def lineage(self) -> "list[Declaration]":
        """Itself and all around it, from the innermost."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    @cached_property
    def owner(self) -> "Declaration | None":
        """The class that it is written in as a member."""
        is_member = self.parent and self.parent.kind == "class" and not self.may(Specifier.FRIEND)
        return self.parent if is_member else None

    @cached_property
    def scope(self) -> tuple[str, ...]:
        """The names of the scopes that it belongs to, less inline and unnamed namespaces."""
        parent = self.parent
        while parent and parent.kind == "class" and self.may(Specifier.FRIEND):
            parent = parent.parent
        outer = parent.inner_scope if parent else ()
        if self.qualifiers and self.qualifiers[0] in outer:
            outer = outer[: outer.index(self.qualifiers[0])]
        return outer + self.qualifiers

    @cached_property
    def inner_scope(self) -> tuple[str, ...]:
        is_silent = not self.name or (self.kind == "namespace" and self.may(Specifier.INLINE))
        return self.scope if is_silent else interned((*self.scope, self.name))

    @property
    def qualified_name(self) -> str:
        return "::".join((*self.scope, self.name))

    @cached_property
    def is_templated(self) -> bool:
        return any(d.template_parameters for d in self.lineage())

    @cached_property
    def template_names(self) -> set[str]:
        return {parameter.name for d in self.lineage() for parameter in d.template_parameters}

    @property
    def is_unnamed(self) -> bool:
        return not self.name and self.token.text != "extern"

    @cached_property
    def is_in_unnamed_namespace(self) -> bool:
        unnamed = (d for d in self.lineage() if d.kind == "namespace" and d.is_unnamed)
        return any(d.presence.usually or not self.presence.usually for d in unnamed)

    @property
    def is_static_non_member(self) -> bool:
        """Where `static` means internal linkage."""
        return self.may(Specifier.STATIC) and not self.owner

    @property
    def is_internal(self) -> bool:
        is_written = self.is_static_non_member or self.is_in_unnamed_namespace
        return is_written and not self.ignores_static

    @cached_property
    def ignores_static(self) -> bool:
        """nvcc 12.4 drops `static` from a host variable template, so GCC exports it."""
        if self.kind != "variable" or self.template != "template" or self.owner or self.qualifiers:
            return False
        if any(map(self.may, (Specifier.CONSTEXPR, Specifier.DEVICE, Specifier.CONSTANT_MEMORY))):
            return False
        return not self.is_in_unnamed_namespace

    @property
    def is_field(self) -> bool:
        """Whether each object of its class has one."""
        return self.kind == "variable" and self.owner is not None and not self.may(Specifier.STATIC)

    @property
    def is_static_variable(self) -> bool:
        """One that lasts, in a namespace or in a class."""
        return self.kind == "variable" and not self.is_field

    def words_in_default(self, position: int) -> list[str]:
        """Those from the name of a parameter that has a default up to the name of the next."""
        own = self.parameters[position] if 0 <= position < len(self.parameters) else None
        if not (own and own.has_default and own.token and own.token in self.tokens):
            return []
        rest = self.tokens[self.tokens.index(own.token) + 1 :]
        ends = {each.token for each in self.parameters[position + 1 :]}
        return [token.text for token in takewhile(lambda token: token not in ends, rest)]

    @property
    def follows_its_class(self) -> bool:
        """As `x` does in `struct S {} x;`."""
        written = self.file.code[self.tokens[0].start : self.token.start]
        return self.kind == "variable" and "}" in written

    @property
    def is_constructor(self) -> bool:
        """A function may also have the name of its namespace."""
        is_member = self.owner is not None or bool(self.qualifiers)
        return self.kind == "function" and is_member and self.scope[-1:] == (self.name,)

    @property
    def is_copy_or_move(self) -> bool:
        """A constructor or an assignment that takes an object of its own class."""
        owner = "".join(self.scope[-1:])
        if self.name not in (owner, "operator=") or not self.parameters or not self.accepts(1):
            return False
        taken = self.parameters[0].type
        return taken.name[-1:] == (owner,) and not taken.pointers

    @property
    def is_defaulted_or_deleted(self) -> bool:
        return self.tokens[-1].text in ("default", "delete")

    @property
    def is_expanded(self) -> bool:
        """Whether it came out of a macro's use, if only as an argument."""
        return len(self.view) > 1

    @cached_property
    def generator(self) -> Macro | None:
        """The macro that writes the declaration, as opposed to a word or two of it."""
        at = self.tokens.index(self.token)
        neighbours = self.tokens[at + 1 : at + 2] + self.tokens[:at][::-1]
        around = (t.macro for t in neighbours if t.start <= self.token.start < t.end)
        return next(filter(None, around), None)

    def excludes(self, other: "Declaration") -> bool:
        """Whether the two stand in rival arms of one #if group."""
        arm_at = self.file.arm_at
        return self.file is other.file and exclusive(
            arm_at(self.token.start), arm_at(other.token.start)
        )

    def has_keyword(self, *words: str) -> bool:
        """Whether one is written out among its specifiers, rather than through a macro."""
        return any(specifier.first.text in words for specifier in self.written_specifiers)

    def may(self, specifier: Specifier) -> bool:
        return bool(self.specifiers.maybe(specifier) & self.presence.maybe)

    def accepts(self, count: int) -> bool:
        """Whether a call with this many arguments fits."""
        required = [p for p in self.parameters if not p.has_default and not p.type.is_pack]
        is_open = any(parameter.type.is_pack for parameter in self.parameters)
        return len(required) <= count and (is_open or count <= len(self.parameters))
