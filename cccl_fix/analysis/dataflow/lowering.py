"""Lowers the facts of a body to the IR. It looks up no name."""

import re
from collections import defaultdict

from cccl_fix.analysis.dataflow.ir import OBJECT, Copy, Function, Guard, Invoke, Item
from cccl_fix.analysis.dataflow.paths import ANY, RESULT, RETURNED, Path, part_at
from cccl_fix.facts import code
from cccl_fix.facts.code import ALWAYS, Body, Call, Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import COMPUTED_TYPES, WrittenType

_GIVE_NEW_VALUES = frozenset("== != < > <= >= ! && || and or not * / %".split())  # noqa: SIM905
_MAPPED = "second"
"""A map is written by `[key]` and read by `->second`, so that counts as the element."""
_SUCCESS = re.compile(r"success|^k?ok$", re.IGNORECASE)


class Lowering:
    def __init__(self, declaration: Declaration, body: Body) -> None:
        self.function = function = Function(declaration, body.parameters)
        function.local_types = body.aliases
        self._paths: dict[Expression, Path] = {}
        self._locals: set[Local] = set()
        self._methods: dict[str, list[code.Lambda]] = defaultdict(list)
        for method in (closure for closure in body.lambdas if closure.name):
            self._methods[method.name].append(method)
        for local in body.locals:
            self._declare(local)
        for call in body.calls:
            self.path(call)
        for closure in body.lambdas:
            self.path(closure)
        for operation in body.operations:
            self.path(operation)
        for each in body.assignments:
            self._assign(self.path(each.target), each.value, each.condition)
        is_bound = may_return_reference(declaration.type)
        for value, condition in zip(body.returns, body.return_conditions, strict=True):
            self._copy(Path(RETURNED), value, condition, declaration.type, is_bound=is_bound)
        returned = dict(zip(body.return_conditions, body.returns, strict=True))
        for index, guard in enumerate(body.conditions):
            test = None if _reports_failure(guard.test, returned.get(index)) else guard.test
            function.guards.append(Guard(self.path(test) if test else None, guard.within))
        function.tested.update(guard.test.root for guard in function.guards if guard.test)

    def path(self, value: Expression, written: WrittenType | None = None) -> Path:
        """`written` is the type that the value initializes."""
        if value not in self._paths:
            self._paths[value] = Path(value)
            self._paths[value] = self._lower(value, written)
        return self._paths[value]

    def _lower(self, value: Expression, written: WrittenType | None) -> Path:
        match value:
            case Name(local=local) if local:
                return self._variable(local)
            case Name():
                return Path(self.function.names.setdefault(value.parts, value))
            case code.Member(base, name, is_arrow):
                whole, field = self.path(base), name.parts[-1]
                is_union = isinstance(whole.root, Local) and whole.root.is_union
                fields = () if field == _MAPPED or is_union else (field,)
                if is_arrow and self._may_overload_arrow(base):
                    fields = (ANY,)
                return whole.extended(fields, int(is_arrow))
            case code.Element(base, index):
                self._compute(value, [index])
                self._copy(Path(value), base, derefs=1)
                whole = self.path(base)
                if isinstance(whole.root, Local) and "".join(whole.root.type.name).endswith("map"):
                    self._assign(
                        whole.extended(("first",)), code.Choice(code.operands(index)), ALWAYS
                    )
            case code.Cast(of, to):
                return self.path(of).extended(derefs=int(to is None))
            case code.Address(of):
                return self.path(of).extended(derefs=-1)
            case code.Choice(options):
                for option in options:
                    self._copy(Path(value), option, written=written)
            case code.Computed():
                self._operate(value)
            case code.Braces():
                self._fill(Path(value), value, written)
            case code.Lambda():
                self._enclose(value)
            case Call(code.Computed([]), [converted]):  # As in `long(value)`.
                return self.path(converted)
            case Call():
                self._invoke(value)
        return Path(value)

    def _may_overload_arrow(self, value: Expression) -> bool:
        """A class of the project's may lead anywhere inside itself."""
        written = value.local.type if isinstance(value, Name) and value.local else None
        generic = {"auto", "std", *self.function.declaration.template_names}
        return bool(
            written and written.name and not written.pointers and generic.isdisjoint(written.name)
        )

    def _variable(self, local: Local) -> Path:
        """A reference is a pointer that every use follows, and an array stands for its address."""
        self._declare(local)
        if local.type.is_reference:
            return Path(local, (), 1)
        is_array = local.type.is_array and local.position is None
        return Path(local, (), -1 if is_array else 0)

    def _declare(self, local: Local) -> None:
        if local in self._locals:
            return
        self._locals.add(local)
        if local.initialization is not None:
            self.function.initializations[local.initialization] = local
        part = () if local.binds is None else (part_at(local.binds),)
        for value in local.values:
            self._bind(local, self.path(value, local.type).extended(part))

    def _bind(self, local: Local, source: Path, condition: int = ALWAYS) -> None:
        source = source.extended(derefs=-1) if local.type.is_reference else source
        self.function.add_copy(Copy(Path(local), source, condition, is_initializer=True))

    def _assign(self, target: Path, value: Expression, condition: int) -> None:
        is_store = target.derefs > 0 or not isinstance(target.root, Local)
        self.function.add_copy(Copy(target, self.path(value), condition, is_store=is_store))

    def _copy(
        self,
        target: Path,
        value: Expression,
        condition: int = ALWAYS,
        written: WrittenType | None = None,
        *,
        is_bound: bool = False,
        derefs: int = 0,
    ) -> None:
        source = self.path(value, written).extended(derefs=-1 if is_bound else derefs)
        self.function.add_copy(Copy(target, source, condition))

    def _compute(self, value: Expression, operands: list[Expression]) -> None:
        for operand in operands:
            self.function.add_copy(Copy(Path(value), self.path(operand), is_computed=True))

    def _operate(self, value: code.Computed) -> None:
        """Any other operator may be a class's, or step a pointer, and so passes its operands on."""
        symbols = [operator.text for operator in value.operators]
        if not symbols or symbols[-1] in _GIVE_NEW_VALUES:
            self._compute(value, value.operands)
            return
        first, *others = value.operands
        self._copy(Path(value), first)
        is_literal = isinstance(first, code.Computed) and not first.operands
        has_cast = any(isinstance(other, code.Cast) and other.to for other in others)
        if symbols[-1] in ("+", "-") and not (is_literal or has_cast):  # The others are offsets.
            self._compute(value, others)
            return
        for other in others:
            self._copy(Path(value), other)
            if symbols[0] == "<<" and _is_automatic(first):
                self._assign(self.path(first), other, value.condition)
            elif symbols[0] == ">>" and _is_automatic(other) and _starts_empty(other):
                self._assign(self.path(other), first, value.condition)

    def _fill(self, target: Path, braces: code.Braces, written: WrittenType | None) -> None:
        for position, value in enumerate(braces.items):
            if designator := "".join(braces.designators[position : position + 1]):
                self._copy(target.extended((designator,)), value)
            else:
                item = Item(written, position)
                self.function.add_copy(Copy(target, self.path(value), item=item))

    def _enclose(self, closure: code.Lambda) -> None:
        self.function.closures[closure.condition] = closure
        self.function.closure_of.update(dict.fromkeys(closure.parameters, closure))
        for value, condition in zip(closure.returns, closure.return_conditions, strict=True):
            self._copy(Path(closure, (RESULT,)), value, condition)

    def _invoke(self, call: Call) -> None:
        operands = dict(enumerate(map(self.path, call.arguments)))
        callee = call.callee
        if isinstance(callee, code.Member):
            operands[OBJECT] = self.path(callee.base).extended(derefs=0 if callee.is_arrow else -1)
        else:
            operands[OBJECT] = self.path(callee).extended(derefs=-1)
        closures = self._methods.get(call.word) or _closures(callee)
        self.function.add_invoke(Invoke(call, operands, len(self.function.invokes), closures))
        if call.braces and isinstance(callee, Name):
            self.path(call.braces, WrittenType(callee.parts))
        for closure in closures:
            self.function.add_copy(Copy(Path(call), Path(closure, (RESULT,))))
            for parameter, argument in zip(closure.parameters, call.arguments, strict=False):
                self._bind(parameter, self.path(argument), call.condition)
        if call.launch:
            self._compute(call, call.launch.configuration)
            self.function.tested.add(call)
        if call.is_standard:
            self._bind_to_elements(call)
        if call.word.endswith("va_start") and call.arguments and self.function.parameters:
            # The list stands for all that `...` takes.
            rest = Path(self.function.parameters[-1])
            self.function.add_copy(Copy(operands[0], rest, call.condition))

    def _bind_to_elements(self, call: Call) -> None:
        """An algorithm may hand its lambda a reference into any other argument."""
        parameters = [p for each in call.arguments for c in _closures(each) for p in c.parameters]
        for argument in (each for each in call.arguments if parameters and not _closures(each)):
            for parameter in parameters:
                self._bind(parameter, self.path(argument).extended(derefs=1), call.condition)


def may_return_reference(written: WrittenType) -> bool:
    return written.is_reference or not COMPUTED_TYPES.isdisjoint(written.name)


def _is_automatic(value: Expression) -> bool:
    return isinstance(value, Name) and value.local is not None and not value.local.is_static


def _starts_empty(value: Expression) -> bool:
    return isinstance(value, Name) and value.local is not None and not has_own_value(value.local)


def has_own_value(local: Local) -> bool:
    """More than a literal or an empty object, with which a variable for an answer may start."""
    if local.position is not None:
        return not local.type.is_reference
    made = (v.braces if isinstance(v, Call) and v.braces else v for v in local.values)
    values = (v for v in made if not (isinstance(v, Call) and v.is_standard))
    names = (part for part in code.walk(*values) if isinstance(part, Name))
    return not all(map(_is_blank, names))


def _is_blank(name: Name) -> bool:
    """It is a local that starts as a literal, or as nothing."""
    local = name.local
    if local is None or local.position is not None or local.is_static or local.is_closure_input:
        return False
    made = (v.braces if isinstance(v, Call) and v.braces else v for v in local.values)
    return not any(isinstance(part, Name) for part in code.walk(*made))


def _reports_failure(test: Expression | None, returned: Expression | None) -> bool:
    """`if (status != success) return status;` skips nothing in silence."""
    while isinstance(test, code.Computed) and len(test.operands) == 1 and not test.operators:
        test = test.operands[0]
    if not isinstance(test, code.Computed) or [each.text for each in test.operators] != ["!="]:
        return False
    if not isinstance(returned, Name) or not _is_automatic(returned):
        return False
    names = [each for each in test.operands if isinstance(each, Name)]
    is_tested = any(name.local is returned.local for name in names)
    return is_tested and any(_SUCCESS.search(name.parts[-1]) for name in names if not name.local)


def _closures(value: Expression) -> list[code.Lambda]:
    """Those that it is written as, or that its variable starts as."""
    values = value.local.values if isinstance(value, Name) and value.local else [value]
    return [each for each in values if isinstance(each, code.Lambda)]
