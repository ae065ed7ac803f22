"""What a function's body does, as plain facts. The order of statements is not kept."""

from msgspec import Struct

from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.tokens import Token, closing_angle

ALWAYS = 0
"""The first of a body's conditions, which holds whenever the function runs."""


class Local(Struct, frozen=True, eq=False):
    """A parameter or a local variable."""

    name: str
    token: Token
    type: WrittenType
    values: "list[Expression]" = []
    """Its initializer."""
    position: int | None = None
    """Which of the function's own parameters it is."""
    is_static: bool = False
    is_constexpr: bool = False
    is_closure_input: bool = False
    """A parameter of a lambda, or a parameter or field of a local class."""
    binds: int | None = None
    """For a structured binding, which part of its initializer it is."""
    is_union: bool = False
    initialization: int | None = None
    """For a static, the condition under which its initializer runs."""


class Name(Struct, frozen=True, eq=False):
    parts: tuple[str, ...]
    tokens: list[Token]
    local: Local | None = None

    @property
    def unqualified(self) -> list[Token]:
        """Its last part, with that part's template arguments."""
        index = start = 0
        while index < len(self.tokens):
            text = self.tokens[index].text
            start = index if text == self.parts[-1] else start
            index = ((text == "<" and closing_angle(self.tokens, index)) or index) + 1
        return self.tokens[start:]

    @property
    def template_arguments(self) -> list[Token] | None:
        tokens = self.unqualified
        return tokens[2:-1] if len(tokens) > 2 else None


class Member(Struct, frozen=True, eq=False):
    base: "Expression"
    name: Name
    is_arrow: bool = False


class Element(Struct, frozen=True, eq=False):
    base: "Expression"
    index: "Expression"
    is_loop: bool = False
    """A range loop reads at every index."""


class Address(Struct, frozen=True, eq=False):
    of: "Expression"


class Cast(Struct, frozen=True, eq=False):
    """A cast, or a dereference."""

    of: "Expression"
    to: WrittenType | None = None
    """None for a dereference."""


class Choice(Struct, frozen=True, eq=False):
    options: "list[Expression]"


class Computed(Struct, frozen=True, eq=False):
    """A new value, such as a sum or a literal."""

    operands: "list[Expression]" = []
    operators: list[Token] = []
    """The one before a lone operand, or those between the operands, applied from the left."""
    condition: int = ALWAYS


class Braces(Struct, frozen=True, eq=False):
    """`{a, .f = b}`"""

    items: "list[Expression]"
    designators: list[str]


class Launch(Struct, frozen=True):
    """The `<<<` and the last `>` of a launch, and what is between them."""

    opening: Token
    closing: Token
    configuration: "list[Expression]"
    written_arguments: list[str]


class Call(Struct, frozen=True, eq=False):
    callee: "Expression"
    arguments: "list[Expression]"
    argument_ends: list[tuple[Token, Token]]
    """The first and the last token of each."""
    first: Token
    last: Token
    condition: int
    """Which of the body's conditions decides whether it runs."""
    launch: Launch | None = None
    braces: Braces | None = None
    """Set where it surely constructs an object, as `T{a}` and `T x(a)` do."""

    @property
    def name(self) -> Name | None:
        callee = self.callee
        if isinstance(callee, Member):
            return callee.name
        return callee if isinstance(callee, Name) else None

    @property
    def is_standard(self) -> bool:
        return self.name is not None and "std" in self.name.parts[:-1]

    @property
    def first_pack(self) -> int | None:
        """The position of the first argument that is a pack expansion."""
        last = [ends[1].text for ends in self.argument_ends]
        return last.index("...") if "..." in last else None

    @property
    def word(self) -> str:
        name = self.callee.name if isinstance(self.callee, Member) else self.callee
        return name.parts[-1] if isinstance(name, Name) and not name.local else ""


class Lambda(Struct, frozen=True, eq=False):
    parameters: list[Local]
    returns: "list[Expression]" = []
    calls: list[Call] = []
    accesses: "list[Element | Address]" = []
    is_device: bool = False
    condition: int = ALWAYS
    """The one that holds while it runs."""
    return_conditions: list[int] = []
    names: list[Name] = []
    name: str = ""
    """Set for a method of a local class."""


Expression = Name | Member | Element | Address | Cast | Choice | Computed | Braces | Call | Lambda


class Assignment(Struct, frozen=True, eq=False):
    target: Expression
    value: Expression
    operator: Token | None = None
    condition: int = ALWAYS


class Condition(Struct, frozen=True, eq=False):
    """What decides whether some code runs. After an early exit, that is what led to the exit."""

    test: Expression | None = None
    within: tuple[int, ...] = ()
    """The conditions that decide too."""


class Body(Struct, frozen=True, eq=False):
    parameters: list[Local] = []
    locals: list[Local] = []
    aliases: dict[str, WrittenType] = {}
    """A local class is among them, with no type."""
    calls: list[Call] = []
    assignments: list[Assignment] = []
    returns: list[Expression] = []
    return_conditions: list[int] = []
    """One for each of `returns`."""
    conditions: list[Condition] = []
    lambdas: list[Lambda] = []
    operations: list[Computed] = []
    """Those that have an operator, where they are evaluated at run time."""
    names: list[Name] = []
    """Each use of a name that is declared outside the function, unless it is unevaluated."""
    accesses: list[Element | Address] = []
    """Subscripts, range loops and `&`, where they are evaluated at run time."""
    unread: list[Token] = []
    """Calls and launches that the parser lost."""
    macro_uses: list[tuple[int, int]] = []
    """Where the file has each use of a macro that left a token here."""


class HostOnlyUse(Struct, frozen=True):
    """A name that the device pass does not see."""

    place: int
    """Where a new statement may start that both passes see."""
    skipped: frozenset[str]
    """The words between that place and the name."""
    is_conditional: bool
    """More than the pass decides whether the name is compiled."""


def operands(expression: Expression) -> list[Expression]:
    """The expressions that this one is directly made of."""
    match expression:
        case Member(base):
            return [base]
        case Element(base, index):
            return [base, index]
        case Address(of) | Cast(of):
            return [of]
        case Choice(parts) | Computed(parts) | Braces(parts):
            return parts
        case Call(callee, arguments):
            return [callee, *arguments]
        case Lambda(_, returns, calls):
            return [*returns, *calls]
    return []


def walk(*expressions: Expression) -> list[Expression]:
    found = list(expressions)
    seen = set(found)
    for expression in found:
        if type(expression) is not Name:
            for part in operands(expression):
                if part not in seen:
                    seen.add(part)
                    found.append(part)
    return found


def bare(value: Expression) -> Expression:
    """Less its casts, `&` and `*`."""
    while isinstance(value, Cast | Address):
        value = value.of
    return value


def is_literal(value: Expression) -> bool:
    if isinstance(value, Name):
        return value.parts in (("NULL",), ("nullptr",))
    return isinstance(value, Computed) and not value.operands


def variable_of(value: Expression) -> Name | None:
    """The variable that an expression is written as a part of."""
    while isinstance(value, Member | Element | Cast | Address):
        value = operands(value)[0]
    return value if isinstance(value, Name) else None
