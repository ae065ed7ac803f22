"""Judges whether one use of a constant in device code needs an object, and not only a value.

An array or an object of class type is needed unless the use is shown to be a read that nvcc
evaluates itself. A scalar is needed where its address is taken or a reference may bind to it.
tests/data/odr_uses/uses.txt holds this to nvcc's verdicts.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.bindings import Bindings, element_of
from cccl_fix.analysis.odr.constants import is_const, rank_of
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.targets import ANY_DEVICE

_PER_THREAD = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim", "this"})

_TOOLKIT_LIBRARIES = frozenset({"thrust", "cub", "cuda"})
_READ = code.Cast(code.Computed(), WrittenType(words=("void",)))

_User = Expression | code.Assignment | code.Local | Declaration
"""What takes an expression's value. A function takes that of its `return` statements."""


class Need(NamedTuple):
    how: str
    certainty: Literal["certain", "likely", "possible"] = "certain"
    """A likely one counts unless libclang rules it out, and a possible one if libclang shows it."""


class DeviceCode:
    """A device function, or the device lambdas of a host function."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._function = function
        self._body = body = model.reader.body(function, ANY_DEVICE)
        self._bindings = Bindings(model, function)
        self._constants: dict[Expression, bool] = {}
        in_lambdas = [name for each in body.lambdas if each.is_device for name in each.names]
        self.names = body.names if device_targets(function) else in_lambdas

    @cached_property
    def runs(self) -> bool:
        """A constexpr function may use any constant, as long as only the compiler calls it."""
        model, reached = self._model, [self._function]
        for callee in reached:
            if not callee.may(Specifier.CONSTEXPR):
                return True
            users = model.reader.mentioning(callee.name, within=model.graph.seen_by(callee.file))
            for user in (d for d in users if d.kind == "function" and device_targets(d)):
                if user not in reached and model.shared(DeviceCode, user).calls_at_run_time(callee):
                    reached.append(user)
        return False

    def calls_at_run_time(self, callee: Declaration) -> bool:
        entity = self._model.lookup.entity(callee)
        for call in (call for call in self._body.calls if call.word == callee.name):
            if not all(map(self._is_constant, code.operands(call))):
                targets = self._model.calls.targets(call, self._function)
                if targets.is_certain and entity in targets.entities:
                    return True
        return False

    def in_full(self, name: Name) -> tuple[str, ...]:
        """As a using-declaration in the body spells it."""
        is_plain = self._function.may_have_aliases and not name.parts[1:]
        return self._imported.get(name.parts[0], name.parts) if is_plain else name.parts

    @cached_property
    def _imported(self) -> dict[str, tuple[str, ...]]:
        """Nothing takes the value of the name in a using-declaration."""
        qualified = (each for each in reversed(self._body.names) if each.parts[1:])
        return {each.parts[-1]: each.parts for each in qualified if each not in self._users}

    def need_of(self, name: Name, typed: Typed) -> Need | None:
        """None if only the value of the constant, which has this type, is read."""
        need = self._use_of(name, self._bindings.instantiated(typed, name))
        return None if need is None or self._is_folded(name, typed) else need

    def accesses_to(self, constant: Declaration, typed: Typed) -> Iterator[tuple[Name, Need, bool]]:
        """The odr-uses of a static member that go through an object, as `traits.table[i]` does.

        Each with whether lookup finds it there. Otherwise it finds no member of that name.
        """
        bindings = self._bindings
        members = (each for each in self._users if isinstance(each, code.Member))
        for member in members if device_targets(self._function) else ():
            if member.name.parts[-1] == constant.name:
                owners = bindings.classes(bindings.type_of(member.base), pointers=1)
                found = self._model.lookup.members(owners, constant.name)
                need = (constant in found or not found) and self._use_of(member, typed)
                if need and not self._is_folded(member, typed):
                    yield member.name, need, bool(found)

    @cached_property
    def _users(self) -> dict[Expression, _User]:
        """For the expressions that are evaluated at run time."""
        body = self._body
        users: dict[Expression, _User] = dict.fromkeys(body.returns, self._function)
        for local in body.locals:
            if local.values and (local.type.pointers or not local.is_constexpr):
                # The names of a structured binding share a copy of their value, or a reference.
                value = local.values[0]
                users[value] = _READ if value in users and not local.type.is_reference else local
        users.update((assignment.value, assignment) for assignment in body.assignments)
        roots = [*users, *body.calls, *body.accesses, *body.operations, *body.lambdas]
        for user in code.walk(*roots, *(assignment.target for assignment in body.assignments)):
            for operand in () if isinstance(user, code.Lambda) else code.operands(user):
                users.setdefault(operand, user)
        return users

    def _use_of(self, value: Expression, typed: Typed) -> Need | None:
        """`value` stands for the constant, or for a part of it that has this type."""
        bindings, user = self._bindings, self._users.get(value)
        written = bindings.canonical(typed).type
        is_pointer = written.pointers and not written.is_array
        match user:
            case None | code.Cast(_, WrittenType(words=("void",))):
                return None
            case code.Address():
                return Need("takes its address")
            case code.Computed([Name() as left, _], [operator]) if (
                operator.text == "&" and self._is_type(left)  # The parser misreads `(T) &x`.
            ):
                return Need("takes its address")
            case code.Member() | code.Element() | code.Cast(_, None) if is_pointer:
                return None  # What a pointer leads to is not the pointer.
            case code.Member():
                return self._use_of_member(user, element_of(bindings.canonical(typed)) or typed)
            case code.Element(base) if base is value:
                return self._use_of_element(user, typed)
            case _ if written.is_array:
                return Need("uses it as a pointer")
            case code.Choice(options):
                # nvcc reads a scalar in each arm. Two lvalues of class type give an lvalue.
                if any(isinstance(each, code.Computed | Call) for each in options[:2]):
                    return None
                if bindings.is_class(typed):
                    return Need("chooses it with `?:`")
                return self._use_of(user, typed)
            case code.Local(type=WrittenType(name=(), is_reference=is_reference)):
                # nvcc reads a scalar through an init-capture, even by reference.
                is_bound = is_reference and bindings.is_class(typed)
                return Need("binds a reference to it") if is_bound else None
            case Call(callee) if callee is value:
                return None if is_pointer else Need("calls it")
        return self._use_by_receivers(user, value, typed)

    def _is_type(self, name: Name) -> bool:
        lookup, function = self._model.lookup, self._function
        if name.local:
            return False
        if is_plain(WrittenType(name.parts)) or lookup.local_alias(name.parts[0], function):
            return True
        return any(d.kind in ("alias", "class") for d in lookup.declarations(name.parts, function))

    def _use_of_member(self, member: code.Member, typed: Typed) -> Need | None:
        word, user = member.name.parts[-1], self._users.get(member)
        found = self._model.lookup.members(self._bindings.classes(typed), word)
        if found and all(each.may(Specifier.STATIC) for each in found):
            return None
        if isinstance(user, Call) and user.callee is member:
            return Need(f"calls its `{word}`")
        unknown = Typed(WrittenType(("auto",)), self._function)
        return self._use_of(member, Typed(found[0].type, found[0]) if found else unknown)

    def _use_of_element(self, element: code.Element, typed: Typed) -> Need | None:
        """At a constant index, nvcc reads an object anywhere, and a scalar in an initializer.

        It also reads an element of a static member, unless that is an operand or an index.
        """
        item = element_of(self._bindings.canonical(typed))
        if element.is_loop or not self._is_constant(element.index):
            return Need("indexes it")
        if item is None:  # A constexpr `operator[]`.
            return None
        if _subscripts(element) < rank_of(self._model, typed.context):  # A row of a matrix.
            return self._use_of(element, typed)
        user = self._users.get(element)
        is_operand = isinstance(user, code.Computed | code.Choice) and not self._is_constant(user)
        is_index = isinstance(user, code.Element) and user.base is not element
        is_read = _is_known_member(typed.context) and not (is_operand or is_index)
        if is_read or self._bindings.is_class(item) or self._is_in_initializer(element):
            return self._use_of(element, item)
        return Need("indexes it")

    def _is_in_initializer(self, value: Expression) -> bool:
        user = self._users.get(value)
        if isinstance(user, code.Element) and user.base is not value:
            return False
        if isinstance(user, Expression) and not isinstance(user, code.Choice):
            return self._is_in_initializer(user)
        return isinstance(user, code.Local) or (user is self._function and self._function.is_field)

    def _use_by_receivers(self, user: _User, value: Expression, typed: Typed) -> Need | None:
        bindings = self._bindings
        receivers, callee = self._receivers(user, value, typed)
        if reference := bindings.binding(receivers, typed):
            if reference.context.may(Specifier.CONSTEXPR) and self._is_constant_operation(user):
                return None
            is_plain_reference = not receivers[1:] and not bindings.is_disputed(reference)
            if not callee:
                return Need(
                    "binds a reference to it", "certain" if is_plain_reference else "likely"
                )
            is_sure = isinstance(user, Call) and is_plain_reference and bindings.is_sure(user)
            return Need(f"passes it by reference to `{callee}`", "certain" if is_sure else "likely")
        if not bindings.is_class(typed):
            is_open = not receivers and isinstance(user, Call) and _is_of_toolkit(user)
            return Need(f"passes it by reference to `{callee}`", "possible") if is_open else None
        if bindings.takes_as_it_is(receivers, typed):
            is_called = bindings.is_copied_by_call(typed)
            return Need("hands it to its copy constructor", "likely") if is_called else None
        if conversions := bindings.conversions(typed):
            is_read = any(conversion.may(Specifier.CONSTEXPR) for conversion in conversions)
            return None if is_read else Need(f"calls its `{conversions[0].name}`", "likely")
        if receivers or not callee or (self._is_constant_operation(user)):
            return None
        return Need(f"passes it to `{callee}`, which may take a reference", "likely")

    def _is_constant_operation(self, user: _User) -> bool:
        return isinstance(user, code.Computed) and self._is_constant(user)

    def _receivers(self, user: _User, value: Expression, typed: Typed) -> tuple[list[Typed], str]:
        """What may take the value, and the name of the function if it is a call."""
        bindings, function = self._bindings, self._function
        match user:
            case Call(_, arguments) if not user.launch:
                receivers = bindings.of_argument(user, arguments.index(value))
                return receivers, user.word or "operator()"
            case code.Braces(items) if made := self._initialized_by(user):
                return bindings.of_item(made, len(items), items.index(value)), ""
            case code.Computed(operands, operators) if operators:
                at = operands.index(value)
                symbol = operators[max(at - 1, 0)].text
                other = code.Computed(operands[:at] or operands[1:2])
                types = [bindings.type_of(other), typed] if at else [typed, bindings.type_of(other)]
                taken = bindings.of_operand(symbol, types[: len(operands)], min(at, 1))
                return taken, f"operator{symbol}"
            case code.Computed() if isinstance(element := self._users.get(user), code.Element):
                types = [bindings.type_of(element.base), typed]
                return bindings.of_operand("[]", types, 1), ""
            case code.Assignment(target, _, operator) if operator:
                taken = bindings.of_operand(operator.text, [bindings.type_of(target), typed], 1)
                is_trivial_copy = operator.text == "=" and not taken
                return taken, "" if is_trivial_copy else f"operator{operator.text}"
            case code.Cast(_, WrittenType() as written):
                return [Typed(written, function)], ""
            case code.Local() | Declaration():
                return [Typed(user.type, function)], ""
        return [], ""

    def _initialized_by(self, braces: code.Braces) -> Typed | None:
        """A member initializer reads as an assignment of braces."""
        user = self._users.get(braces)
        if isinstance(user, code.Local | Declaration):
            return Typed(user.type, self._function)
        if not isinstance(user, code.Assignment):
            return None
        made = self._bindings.type_of(user.target)
        if made is None and isinstance(user.target, code.Member):  # A base class.
            return Typed(WrittenType(user.target.name.parts), self._function)
        return made

    def _is_folded(self, name: Expression, typed: Typed) -> bool:
        """nvcc evaluates a call or a dereference that is a constant expression, and no row."""
        user, rank = self._users.get(name), rank_of(self._model, typed.context)
        was_dereferenced = False
        while isinstance(user, Expression):
            outer = self._users.get(user)
            if isinstance(user, code.Computed) and _is_sizeof(user):
                return True
            is_dereference = isinstance(user, code.Cast) and user.to is None
            was_dereferenced |= is_dereference
            is_step = is_dereference or isinstance(user, code.Element)
            rank -= is_step
            is_item = is_step and was_dereferenced and rank <= 0
            if (is_item or isinstance(user, Call)) and self._is_constant(user):
                # An aggregate keeps the references that it is given.
                return not (isinstance(outer, code.Local) and self._is_aggregate(user))
            user = outer
        return False

    def _is_aggregate(self, value: Expression) -> bool:
        return isinstance(value, Call) and bool(value.braces) and not self._bindings.callees(value)

    def _is_constant(self, value: Expression) -> bool:
        """Whether it may be a constant expression, which is the most that can be told."""
        if value not in self._constants:
            self._constants[value] = False  # A variable may be named in its own initializer.
            self._constants[value] = self._judge_constant(value)
        return self._constants[value]

    def _judge_constant(self, value: Expression) -> bool:
        match value:
            case Name(local=code.Local() as local):
                if local.is_constexpr or not local.values:
                    return local.is_constexpr
                is_fixed = local.type.is_const or isinstance(local.values[0], code.Lambda)
                return is_fixed and self._is_constant(local.values[0])
            case Name(parts):
                found = self._model.lookup.declarations(parts, self._function, "variable")
                variables = (each for each in found if each.kind == "variable")
                is_fixed = all(is_const(self._model, v) and not v.is_field for v in variables)
                is_fixed = is_fixed and bool(found or not self._may_be_inherited_field(parts))
                return is_fixed and parts[0] not in _PER_THREAD
            case code.Lambda():
                return True
            case code.Computed() if _is_sizeof(value):
                return True
            case code.Element(is_loop=True):
                return False
        if not all(map(self._is_constant, code.operands(value))):
            return False
        return not isinstance(value, Call) or self._may_be_constexpr(value)

    def _may_be_inherited_field(self, parts: tuple[str, ...]) -> bool:
        """A base that is a template's parameter may be any class that is compiled with it."""
        model, function = self._model, self._function
        owner = model.lookup.class_of(function)
        if not owner or not owner.bases or parts[-1] in function.template_names:
            return False
        within = model.graph.compiled_with(function.file)
        namesakes = model.reader.named(parts[-1], "variable", in_classes=True, within=within)
        return any(each.is_field for each in namesakes)

    def _may_be_constexpr(self, call: Call) -> bool:
        if callees := self._bindings.callees(call):
            having = {d.owner for d in callees if d.may(Specifier.CONSTEXPR) or d.is_closure}
            # The arguments choose among overloads, but any specialization of a class may be meant.
            names = {owner.name for owner in having if owner}
            rivals = {d.owner for d in callees if d.owner and d.owner.name in names}
            return bool(having) and rivals <= having
        # Of an unknown function, that is believed of the standard library's and of a conversion.
        callee = call.callee
        if not isinstance(callee, Name) or callee.local or call.is_standard or call.braces:
            return True
        is_declared = self._model.lookup.declarations(callee.parts, self._function)
        is_type = (
            call.word.endswith("_t") or "::".join(callee.parts) in self._function.template_names
        )
        return bool(is_declared) or is_type


def _subscripts(value: Expression) -> int:
    return 1 + _subscripts(value.base) if isinstance(value, code.Element) else 0


def _is_sizeof(value: code.Computed) -> bool:
    """Without parentheses. With them, its operand is not kept."""
    return [operator.text for operator in value.operators] == ["sizeof"]


def _is_of_toolkit(call: Call) -> bool:
    """Whether CUDA's headers may have the callee, or the class of the function object."""
    name = call.callee.name if isinstance(call.callee, Call) else call.name
    return name is not None and name.parts[0] in _TOOLKIT_LIBRARIES and "std" not in name.parts


def _is_known_member(constant: Declaration) -> bool:
    """An array of a class template that has no bound is not known until it is needed."""
    is_member = constant.owner and constant.is_static_variable
    has_no_bound = [token.text for token in constant.initializer[:2]] == ["[", "]"]
    is_known = constant.may(Specifier.CONSTEXPR) and not (constant.is_templated and has_no_bound)
    return bool(is_member) and is_known
