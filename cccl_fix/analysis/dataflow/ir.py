"""A function as copies and calls between access paths. The order of statements is not kept.

Taking an address, a load and a store are all copies, whose paths follow fewer or more pointers.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

from msgspec import Struct

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.paths import RETURNED, THIS, Path, Root
from cccl_fix.facts.code import ALWAYS, Call, Lambda, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import WrittenType

OBJECT = -1
"""Among a call's positions: the object of a method, or the value that is called."""


class Item(NamedTuple):
    """The place of a value among braces. Only the type says which field it goes to."""

    type: WrittenType | None
    position: int


class Copy(Struct, frozen=True, eq=False):
    target: Path
    source: Path
    condition: int = ALWAYS
    is_computed: bool = False
    """The target is a new value that only depends on the source, as a comparison's is."""
    item: Item | None = None
    is_store: bool = False
    """It writes to where the target leads. Any other copy says where the target's root leads."""
    is_initializer: bool = False


class Invoke(Struct, frozen=True, eq=False):
    """The call is also the root of its result."""

    call: Call
    operands: dict[int, Path]
    """By position. That of a method's OBJECT is its address."""
    order: int
    """Among the function's calls, so that no output depends on the order of a set."""
    closures: list[Lambda]
    """The lambdas, or the methods of a local class, that it plainly calls."""


class Guard(NamedTuple):
    """A condition of the body."""

    test: Path | None
    within: tuple[int, ...]


class Function:
    def __init__(self, declaration: Declaration, parameters: list[Local]) -> None:
        self.declaration = declaration
        self.parameters = parameters
        self.names: dict[tuple[str, ...], Name] = {THIS.parts: THIS}
        """One root for all uses of each name from outside."""
        self.local_types: Container[str] = ()
        self.invokes: dict[Call, Invoke] = {}
        self.guards: list[Guard] = []
        self.tested: set[Root] = set()
        """Those that decide on a condition, or on the shape of a launch."""
        self.closures: dict[int, Lambda] = {}
        """By the condition that holds while each runs."""
        self.initializations: dict[int, Local] = {}
        """The statics, by the condition under which each is initialized."""
        self.closure_of: dict[Local, Lambda] = {}
        """For the parameters of lambdas."""
        self.copies_to: dict[Root, list[Copy]] = defaultdict(list)
        self.copies_from: dict[Root, list[Copy]] = defaultdict(list)
        self.handed: dict[Root, list[tuple[Invoke, int]]] = defaultdict(list)
        """The calls that have each root as an operand, and its position."""

    def add_copy(self, copy: Copy) -> None:
        self.copies_to[copy.target.root].append(copy)
        self.copies_from[copy.source.root].append(copy)

    def add_invoke(self, invoke: Invoke) -> None:
        self.invokes[invoke.call] = invoke
        for position, operand in invoke.operands.items():
            self.handed[operand.root].append((invoke, position))

    def around(self, conditions: Iterable[int]) -> set[int]:
        """These conditions, and those that they are nested in."""
        return set(closure(conditions, lambda c: self.guards[c].within[:1] if c != ALWAYS else ()))

    def is_read(self, root: Root) -> bool:
        is_tested = root in self.tested
        return is_tested or root is RETURNED or root in self.copies_from or root in self.handed

    def parameter_at(self, position: int) -> Local | None:
        """The one that takes an argument."""
        if position < len(self.parameters):
            return self.parameters[position]
        return next((last for last in self.parameters[-1:] if last.type.is_pack), None)
