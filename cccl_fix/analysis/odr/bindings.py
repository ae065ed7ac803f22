"""Which parameters, fields and variables may receive a value, and whether they bind to it."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cccl_fix.analysis.dataflow.models import PASS_ON
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain, is_vector, with_aliases
from cccl_fix.extract.types import read_type
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Expression, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import BUILTIN_TYPES, COMPUTED_TYPES, WrittenType
from cccl_fix.preprocess.tokens import split_at_commas

# CUDA has overloads of these that take values, and they win.
_BUILT_IN_MATH = re.compile(r"f?(min|max|abs)f?|(pow|exp2?|log2?|r?sqrt|fma)f?")
_STANDARD_WITH_REFERENCES = re.compile(
    r"min|max|clamp|minmax|tie|addressof|c?ref|forward_\w+|make_(pair|tuple|optional)|invoke|exchange"
    r"|fill(_n)?|find|count|remove|replace|(lower|upper)_bound|binary_search|pair|tuple|optional"
)
_ANY_REFERENCE = WrittenType(("auto",), is_reference=True)


class Bindings:
    """For the expressions of one function. A receiver is a type, with its declaration."""

    def __init__(self, model: Model, function: Declaration) -> None:
        self._model = model
        self._lookup = model.lookup
        self._function = function
        self._canonical: dict[Typed, Typed] = {}
        self._reach = model.graph.reach(function.file)

    def callees(self, call: Call) -> list[Declaration]:
        """Those of the call graph. Of its guesses, only what the function can see."""
        calls, function = self._model.calls, self._function
        is_built_in = _is_built_in(call) and not self._lookup.own_members(call.word, function)
        if call.is_standard or is_built_in:
            return []
        targets = calls.targets(call, function)
        if not targets.entities and not isinstance(call.callee, code.Member):
            typed = self.type_of(call.callee)
            if self.is_dependent(typed) or (call.word and not typed and not call.braces):
                targets = calls.namesakes(call, function, is_of_object=typed is not None)
        seen = (e for e in targets.entities if targets.is_certain or e.first.file.bit & self._reach)
        return [entity.first for entity in seen if not entity.may(Specifier.KERNEL)]

    def of_argument(self, call: Call, index: int) -> list[Typed]:
        callee = call.callee
        is_of_thrust = isinstance(callee, Name) and callee.parts[0] == "thrust"
        binds = call.word in PASS_ON or _STANDARD_WITH_REFERENCES.fullmatch(call.word)
        if (call.is_standard or is_of_thrust) and binds:
            return [self._with_argument(Typed(_ANY_REFERENCE, self._function), call.name, 0)]
        local = callee.local if isinstance(callee, Name) else None
        closure = local.values[0] if local and local.values else callee
        if isinstance(closure, code.Lambda):
            return [Typed(p.type, self._function) for p in closure.parameters[index : index + 1]]
        if call.braces and isinstance(callee, Name):
            made = Typed(WrittenType(callee.parts), self._function)
            return self.of_item(made, len(call.arguments), index)
        return [self.instantiated(p, call.name) for p in _parameters(self.callees(call), index)]

    def instantiated(self, typed: Typed, name: Name | None) -> Typed:
        """A type in a template's declaration, with the argument that the name gives for it."""
        parameters = [(parameter.name,) for parameter in typed.context.template_parameters]
        if typed.type.name not in parameters:
            return typed
        return self._with_argument(typed, name, parameters.index(typed.type.name))

    def of_item(self, made: Typed, count: int, index: int) -> list[Typed]:
        """Of one of the values that initialize an object."""
        classes = [] if made.type.pointers else self.classes(made) or self._bases_named(made)
        if not classes or made.type.is_array or (made.type.is_reference and count == 1):
            return [made]
        constructors = self._lookup.constructors(classes)
        if fitting := [constructor for constructor in constructors if constructor.accepts(count)]:
            return list(_parameters(fitting, index))
        fields = [m for m in self._model.reader.members(classes[0]) if m.is_field]
        return [Typed(field.type, field) for field in fields[index : index + 1]]

    def of_operand(self, symbol: str, types: Sequence[Typed | None], index: int) -> list[Typed]:
        """Empty for a built-in operator. A member takes its left operand by reference."""
        name, own = f"operator{symbol}", types[index]
        classes = [c for typed in types for c in self.classes(typed)]
        if classes or any(typed and self.is_class(typed) for typed in types):
            operators = self._lookup.members(classes, name)
            operators += [] if symbol in ("=", "[]") else self._visible(name, in_classes=False)
        elif own and any(map(self.is_dependent, types)):
            # Most arguments of such a template are numbers, so only an operator that is written
            # for this very type counts.
            within = self._model.reader.files_with(own.type.name[-1:])
            operators = [
                operator
                for operator in self._visible(name, in_classes=True, within=within)
                if any(p.type.name == own.type.name for p in operator.parameters)
            ]
        else:
            return []
        found = []
        for operator in operators:
            taken = [Typed(p.type, operator) for p in operator.parameters]
            if operator.owner:
                this = WrittenType((operator.owner.name,), is_reference=True)
                taken.insert(0, Typed(this, operator))
            if len(taken) == len(types) and all(map(self._may_fit, taken, types)):
                found.append(taken[index])
        return found

    def binding(self, receivers: Sequence[Typed], value: Typed) -> Typed | None:
        """The reference that may bind to the value. A conversion makes a temporary instead."""
        converting = (r for each in receivers for r in self.of_item(_by_value(each), 1, 0))
        best = self._best(receivers, value) or self._best(list(converting), value)
        return next((each for each in best if self.canonical(each).type.is_reference), None)

    def is_sure(self, call: Call) -> bool:
        """Whether the callee is no guess."""
        return call.is_standard or bool(self._lookup.sure_candidates(call, self._function))

    def conversions(self, typed: Typed) -> list[Declaration]:
        family = (base for each in self.classes(typed) for base in self._lookup.family(each))
        members = (member for each in family for member in self._model.reader.members(each))
        return [member for member in members if member.name.startswith("operator ")]

    def is_copied_by_call(self, typed: Typed) -> bool:
        """Whether its class has a copy constructor that only runs at run time."""
        made = self._lookup.constructors(self.classes(typed))
        copying = (each for each in made if each.is_copy_or_move and device_targets(each))
        return any(not each.may(Specifier.CONSTEXPR) for each in copying)

    def takes_as_it_is(self, receivers: Sequence[Typed], value: Typed) -> bool:
        return any(self._may_be_same(each, value) for each in receivers)

    def type_of(self, value: Expression) -> Typed | None:
        """Arithmetic on an object is taken to give another of its class."""
        match value:
            case code.Computed(parts) | code.Choice(parts):
                types = [typed for typed in map(self.type_of, parts) if typed]
                return next((t for t in types if self.is_class(t) or self.is_dependent(t)), None)
            case code.Cast(_, WrittenType() as written):
                return Typed(written, self._function)
            case code.Element(base) | code.Cast(base):
                typed = self.type_of(base)
                return typed and element_of(self.canonical(typed))
            case code.Address():
                return None
            case code.Member(base, name):
                fields = self._lookup.members(self.classes(self.type_of(base), 1), name.parts[-1])
                return next((Typed(d.type, d) for d in fields if d.kind == "variable"), None)
            case Call() if value.is_standard or _BUILT_IN_MATH.fullmatch(value.word):
                return None
            case Name(local=local) if local and local.type.name == ("auto",) and local.values:
                first = local.values[0]
                is_circular = any(getattr(p, "local", None) is local for p in code.walk(first))
                return None if is_circular else self.type_of(first)
        return self._lookup.type_of(value, self._function)

    def canonical(self, typed: Typed) -> Typed:
        """Through the aliases that were read."""
        if typed not in self._canonical:
            self._canonical[typed] = self._through_aliases(typed)
        return self._canonical[typed]

    def is_disputed(self, typed: Typed) -> bool:
        """Whether it is a reference under only some meanings of its alias."""
        if typed.type.is_reference:
            return False
        alias = self.canonical(typed).context
        chain = (each.context for each in with_aliases(self._model, typed))
        return any(each.name == alias.name and not each.type.is_reference for each in chain)

    def _through_aliases(self, typed: Typed) -> Typed:
        seen = {typed}
        while not is_plain(typed.type) and typed.type.name:
            written, context = typed
            if local := self._lookup.local_alias(written.name[-1], context):
                inner = local
            else:
                found = self._lookup.declarations(written.name, context, "type")
                if not found or found[0].kind != "alias":
                    break
                # Of the meanings that #if arms or specializations give it, the one that binds most.
                aliases = (each for each in found if each.kind == "alias")
                context = max(aliases, key=lambda alias: _binding_power(alias.type))
                inner = context.type
            if Typed(inner, context) in seen:
                break
            seen.add(Typed(inner, context))
            inner = replace(
                inner,
                pointers=inner.pointers + written.pointers,
                is_reference=inner.is_reference or written.is_reference,
                is_array=inner.is_array or written.is_array,
            )
            typed = Typed(inner, context)
        return typed

    def classes(self, typed: Typed | None, pointers: int = 0) -> list[Declaration]:
        if typed is None or self.canonical(typed).type.pointers > pointers:
            return []
        return [] if typed.type.is_array else self._lookup.classes(typed) or []

    def is_class(self, typed: Typed) -> bool:
        """One that was read, one of the toolkit's, or an instance of a dependency's template."""
        written = self.canonical(typed).type
        if written.pointers or written.is_array or not written.name:
            return False
        is_instance = written.words[-1:] == (">",) and not written.name[-1].endswith("_t")
        return is_vector(written) or is_instance or bool(self.classes(typed))

    def is_dependent(self, typed: Typed | None) -> bool:
        if typed is None:
            return False
        written, context = self.canonical(typed)
        is_open = not {"auto", *context.template_names}.isdisjoint(written.name[:1])
        return is_open and not written.pointers and not written.is_array

    def _best(self, receivers: Sequence[Typed], value: Typed) -> list[Typed]:
        """Of those that need no conversion, one for the very type beats a template."""
        same = [each for each in receivers if self._is_same(each, value)]
        return same or [each for each in receivers if self._may_be_same(each, value)]

    def _bases_named(self, typed: Typed) -> list[Declaration]:
        """Inside a class, the name of a base finds its constructors and not the base."""
        owner = self._lookup.class_of(typed.context)
        family = self._lookup.family(owner) if owner else []
        return [base for base in family if (base.name,) == typed.type.name]

    def _is_same(self, receiver: Typed, value: Typed) -> bool:
        taken, given = self.canonical(receiver).type, self.canonical(value).type
        if taken.pointers != given.pointers or self.is_dependent(receiver):
            return False
        if not BUILTIN_TYPES.isdisjoint(given.name):
            return _built_in(taken) == _built_in(given)
        bases = (base.name for c in self.classes(value) for base in self._lookup.family(c))
        return not {*given.name[-1:], *bases}.isdisjoint(taken.name[-1:])

    def _may_be_same(self, receiver: Typed, value: Typed) -> bool:
        if self._is_same(receiver, value) or self.is_dependent(receiver):
            return True
        is_unknown = self.is_dependent(value) or not COMPUTED_TYPES.isdisjoint(value.type.name)
        return is_unknown and not self.is_class(receiver)

    def _may_fit(self, receiver: Typed, value: Typed | None) -> bool:
        """Whether an operator is meant for such an operand."""
        if value and self.is_class(value):
            return self._may_be_same(receiver, value)
        return value is None or self.is_dependent(value) or not self.is_class(receiver)

    def _visible(self, name: str, *, in_classes: bool, within: int = -1) -> list[Declaration]:
        """Functions, and for an operator the friends in classes too."""
        everywhere = in_classes or name.startswith("operator")
        named = self._model.reader.named(name, in_classes=everywhere, within=self._reach & within)
        functions = (d for d in named if d.kind == "function" and not d.qualifiers)
        return [d for d in functions if (in_classes or not d.owner) and not d.may(Specifier.KERNEL)]

    def _with_argument(self, typed: Typed, name: Name | None, position: int) -> Typed:
        given = split_at_commas((name and name.template_arguments) or [])
        if position >= len(given):
            return typed
        argument = read_type(given[position], named=False)[0]
        return Typed(replace(typed.type, name=argument.name, words=argument.words), self._function)


def _binding_power(written: WrittenType) -> tuple[bool, bool]:
    return written.is_reference, written.is_reference and not written.base_is_const


def _is_built_in(call: Call) -> bool:
    return isinstance(call.callee, Name) and _BUILT_IN_MATH.fullmatch(call.word) is not None


def element_of(typed: Typed) -> Typed | None:
    """What an array holds, or what a pointer leads to."""
    written = typed.type
    if written.is_array:
        return typed._replace(type=replace(written, is_array=False))
    if written.pointers:
        return typed._replace(type=replace(written, pointers=written.pointers - 1))
    return None


def _parameters(functions: Sequence[Declaration], index: int) -> Iterator[Typed]:
    """The last may be a pack."""
    for function in (function for function in functions if function.parameters):
        yield Typed(function.parameters[min(index, len(function.parameters) - 1)].type, function)


def _by_value(typed: Typed) -> Typed:
    return typed._replace(type=replace(typed.type, is_reference=False))


def _built_in(written: WrittenType) -> list[str]:
    """The same for `unsigned` and `unsigned int`."""
    words = [word for word in written.words or written.name if word in BUILTIN_TYPES]
    return sorted(word for word in words if word not in ("int", "signed")) if words else [""]
