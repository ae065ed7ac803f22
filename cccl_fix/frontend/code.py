"""What a function's body does, as plain facts. The order of statements is not kept."""

from msgspec import Struct

from cccl_fix.frontend.types import WrittenType, read_type
from cccl_fix.source.tokens import Token, closing_angle


class Local(Struct, eq=False):
    """A parameter or a local variable."""

    name: str
    token: Token
    declared: list[Token] | WrittenType
    values: "list[Expression]" = []
    """Its initializer, and for a lambda's parameter the arguments that it is called with."""
    position: int | None = None
    """Which of the function's own parameters it is."""
    is_static: bool = False
    is_constexpr: bool = False
    is_closure_input: bool = False
    """A parameter of a lambda, or a parameter or field of a local class."""

    @property
    def type(self) -> WrittenType:
        if isinstance(self.declared, list):
            self.declared = read_type(self.declared, named=True)[0]
        return self.declared


class Name(Struct, eq=False):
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


class Member(Struct, eq=False):
    base: "Expression"
    name: Name


class Element(Struct, eq=False):
    base: "Expression"
    index: "Expression"


class Address(Struct, eq=False):
    of: "Expression"


class Cast(Struct, eq=False):
    """A cast, or a dereference."""

    of: "Expression"
    to: list[Token] | None = None
    """None for a dereference."""


class Choice(Struct, eq=False):
    options: "list[Expression]"


class Computed(Struct, eq=False):
    """A new value, such as a sum or a literal."""

    operands: "list[Expression]" = []


UNKNOWN_INDEX = Computed()
"""The index at which a range loop reads."""


class Braces(Struct, eq=False):
    """`{a, .f = b}`"""

    items: "list[Expression]"
    designators: list[str]


class Launch(Struct):
    """The `<<<` and the last `>` of a launch, and what is between them."""

    opening: Token
    closing: Token
    configuration: "list[Expression]"


class Call(Struct, eq=False):
    callee: "Expression"
    arguments: "list[Expression]"
    argument_tokens: list[list[Token]]
    first: Token
    last: Token
    conditions: "tuple[Expression, ...]"
    """All that decides whether it runs, earlier returns included."""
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
    def first_pack(self) -> int | None:
        """The position of the first argument that is a pack expansion."""
        return next((i for i, t in enumerate(self.argument_tokens) if t[-1].text == "..."), None)

    @property
    def word(self) -> str:
        name = self.name
        return name.parts[-1] if name and not name.local else ""


class Lambda(Struct, eq=False):
    parameters: list[Local]
    returns: "list[Expression]" = []
    calls: list[Call] = []
    accesses: "list[Element | Address]" = []
    is_device: bool = False


Expression = Name | Member | Element | Address | Cast | Choice | Computed | Braces | Call | Lambda


class Assignment(Struct, eq=False):
    target: Expression
    value: Expression


class Body(Struct, eq=False):
    parameters: list[Local] = []
    locals: list[Local] = []
    aliases: dict[str, WrittenType] = {}
    calls: list[Call] = []
    assignments: list[Assignment] = []
    returns: list[Expression] = []
    lambdas: list[Lambda] = []
    names: list[Name] = []
    """Each use of a name that is declared outside the function, unless it is unevaluated."""
    accesses: list[Element | Address] = []
    """Subscripts, range loops and `&`, where they are evaluated at run time."""
    unread: list[Token] = []
    """Calls and launches that the parser lost."""
    tokens: list[Token] = []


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
        fresh = [part for part in operands(expression) if part not in seen]
        seen.update(fresh)
        found += fresh
    return found
