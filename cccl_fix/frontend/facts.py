"""Declarations, as plain facts."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from cccl_fix.frontend.outline import Segment
from cccl_fix.frontend.specifiers import Specifier, Trait, Traits
from cccl_fix.frontend.types import WrittenType
from cccl_fix.source.files import SourceFile, exclusive
from cccl_fix.source.targets import Presence
from cccl_fix.source.tokens import Macro, Token

Kind = Literal["function", "variable", "alias", "class", "namespace"]


class Parameter(Struct, frozen=True):
    name: str
    type: WrittenType
    token: Token | None
    has_default: bool


class TemplateParameter(Struct, frozen=True):
    name: str
    has_default: bool
    is_pack: bool


class Declaration(Struct, eq=False, kw_only=True, dict=True):
    """One declaration as it is written, with macros expanded."""

    kind: Kind
    file: SourceFile
    segment: Segment
    parent: "Declaration | None"
    """The class, namespace or `extern "C"` block that it is written in."""
    name: str
    token: Token
    """Its name, or for an unnamed one its keyword."""
    qualifiers: tuple[str, ...] = ()
    """The scopes written before the name."""
    presence: Presence
    tokens: list[Token]
    """All before the last block. Macros that expand to specifiers stand as they are."""
    specifiers_start: int = 0
    """The index in `tokens` that follows the template headers."""
    specifiers: tuple[Specifier, ...] = ()
    traits: Traits = Traits()
    has_ignored_visibility: bool = False
    """It has a visibility attribute in a place where GCC ignores it."""
    unknown_macros: tuple[str, ...] = ()
    template: Literal["", "template", "specialization", "instantiation"] = ""
    template_parameters: tuple[TemplateParameter, ...] = ()
    """Those of all its template headers."""
    type: WrittenType = WrittenType()
    """A function's return type, or the type of a variable or alias."""
    parameters: tuple[Parameter, ...] = ()
    is_const_method: bool = False
    is_definition: bool = False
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

    @property
    def owner(self) -> "Declaration | None":
        """The class that it is written in as a member."""
        is_member = self.parent and self.parent.kind == "class" and not self.may(Trait.FRIEND)
        return self.parent if is_member else None

    @property
    def scope(self) -> tuple[str, ...]:
        """The names of the scopes that it belongs to, less inline and unnamed namespaces."""
        parent = self.parent
        while parent and parent.kind == "class" and self.may(Trait.FRIEND):
            parent = parent.parent
        outer = parent.inner_scope if parent else ()
        if self.qualifiers and self.qualifiers[0] in outer:
            outer = outer[: outer.index(self.qualifiers[0])]
        return outer + self.qualifiers

    @cached_property
    def inner_scope(self) -> tuple[str, ...]:
        is_silent = not self.name or (self.kind == "namespace" and self.may(Trait.INLINE))
        return self.scope if is_silent else (*self.scope, self.name)

    @property
    def qualified_name(self) -> str:
        return "::".join((*self.scope, self.name))

    @property
    def is_templated(self) -> bool:
        return any(d.template_parameters for d in self.lineage())

    @property
    def template_names(self) -> set[str]:
        return {parameter.name for d in self.lineage() for parameter in d.template_parameters}

    @property
    def is_unnamed(self) -> bool:
        return not self.name and self.token.text != "extern"

    @property
    def is_in_unnamed_namespace(self) -> bool:
        unnamed = (d for d in self.lineage() if d.kind == "namespace" and d.is_unnamed)
        return any(d.presence.usually or not self.presence.usually for d in unnamed)

    @property
    def is_closure(self) -> bool:
        """Whether it is a variable that holds a lambda."""
        texts = [token.text for token in self.initializer]
        return texts[:2] == ["=", "["] and "}" not in texts  # Not one that is called at once.

    @property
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
        return any(specifier.first.text in words for specifier in self.specifiers)

    def may(self, trait: Trait) -> bool:
        return bool(self.traits.maybe(trait) & self.presence.maybe)

    def accepts(self, count: int) -> bool:
        """Whether a call with this many arguments fits."""
        required = [p for p in self.parameters if not p.has_default and not p.type.is_pack]
        is_open = any(parameter.type.is_pack for parameter in self.parameters)
        return len(required) <= count and (is_open or count <= len(self.parameters))
