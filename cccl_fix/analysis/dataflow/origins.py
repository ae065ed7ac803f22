"""Where a value can come from, and where a write can land."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.paths import ANY, Fields, Root, cut_short, joined
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.code import Local
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier

_ON_DEVICE = (Specifier.DEVICE, Specifier.CONSTANT_MEMORY, Specifier.OTHER_MEMORY)
_LOCKS = frozenset({"mutex", "shared_mutex", "recursive_mutex"})


class Relation(Enum):
    """What is followed."""

    VALUE = auto()
    """The same value, copied from place to place."""
    DEPENDENCE = auto()
    """All that it is computed from, and all that decides whether it is computed."""

    __hash__ = object.__hash__


class Static(Struct, frozen=True):
    """A variable that outlives every call."""

    variable: Local | Declaration
    function: Declaration | None = None
    """The function that holds it, if it is local."""

    @property
    def holder(self) -> Declaration:
        """The declaration that its linkage comes from."""
        holder = self.function or self.variable
        assert isinstance(holder, Declaration)
        return holder

    @property
    def place(self) -> tuple[int, int, str]:
        """For sorting, so that no output depends on the order of a set."""
        return self.holder.file.index, self.variable.token.start, self.variable.name

    @property
    def is_state(self) -> bool:
        variable = self.variable
        if isinstance(variable, Local):
            is_constant = variable.is_constexpr
        else:
            is_constant = variable.may(Specifier.CONSTEXPR) or variable.type.is_const
        return not is_constant and not is_lock(variable)

    @property
    def can_change(self) -> bool:
        """Of a constant, only what it points to can."""
        written = self.variable.type
        points = written.pointers or written.is_reference or "".join(written.name).endswith("_ptr")
        return self.is_state and (not written.is_const or bool(points))

    @property
    def is_on_device(self) -> bool:
        """The host cannot read a kernel's address from it."""
        return not self.function and any(map(self.holder.may, _ON_DEVICE))


def is_lock(variable: Local | Declaration) -> bool:
    return not _LOCKS.isdisjoint(variable.type.name[-1:])


class FromInput(Struct, frozen=True):
    """From a parameter, or from the function's own OBJECT. An element of a pack is a field."""

    position: int
    fields: Fields
    is_pack: bool = False


class FromLambdaParameter(Struct, frozen=True):
    parameter: Local
    fields: Fields


class FromStatic(Struct, frozen=True):
    static: Static
    fields: Fields
    reader: Declaration | None = None
    """A function through which it is read. Each such function gives an origin of its own."""


class FromInitialization(Struct, frozen=True):
    """The code runs when a static is initialized, so only once."""

    static: Static


class FromKernel(Struct, frozen=True):
    kernel: Entity
    getter: Declaration | None = None
    """The function or variable that handed it out."""


class FromOutside(Struct, frozen=True):
    """From a function that is not in the code read, and that may keep state of its own."""

    name: str


Origin = (
    FromInput | FromLambdaParameter | FromStatic | FromInitialization | FromKernel | FromOutside
)


class Location(NamedTuple):
    """Storage. A name is a base only if it is `this`, or is not declared in the code read."""

    base: Root | Static
    fields: Fields
    derefs: int


class Modification(NamedTuple):
    """A write that a caller can see."""

    fields: Fields
    derefs: int
    """Counted from the argument."""
    is_sure: bool
    """False where only an unknown function may write."""


def is_assumed(origin: Origin) -> bool:
    """Whether the value came through something that was not understood."""
    return isinstance(origin, FromInput | FromLambdaParameter | FromStatic) and ANY in origin.fields


def widened(given: FromInput) -> FromInput:
    """The ways into an object multiply from caller to caller, and a guess is not worth them all."""
    if not is_assumed(given):
        return given
    kept = given.fields[:1] if given.position == OBJECT or given.is_pack else ()
    return FromInput(given.position, joined(kept, (ANY,)), given.is_pack)


def with_short_way(origin: Origin) -> Origin:
    if not isinstance(origin, FromInput):
        return origin
    return widened(FromInput(origin.position, cut_short(origin.fields), origin.is_pack))


def kernels_among(origins: frozenset[Origin]) -> list[Entity]:
    """In the order of the code, so that no output depends on the order of a set."""
    kernels = {origin.kernel for origin in origins if isinstance(origin, FromKernel)}
    return sorted(kernels, key=lambda kernel: kernel.place)
