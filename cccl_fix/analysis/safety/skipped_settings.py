"""What has to be shown before a kernel is hidden, if its setting can be skipped.

Nothing that libraries share may decide on the setting, or one would skip it for another's copy.
The data flow follows calls that are written. This goes by names and types instead, so it also
reaches operators, conversions, default arguments and whatever else runs with no call written.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import Function
from cccl_fix.analysis.dataflow.memos import is_memo
from cccl_fix.analysis.dataflow.origins import Static
from cccl_fix.analysis.kernels.guards import Skippable
from cccl_fix.analysis.kernels.launch_state import SetUps
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.direct_objects import is_value
from cccl_fix.analysis.project.toolkit_names import is_of_toolkit
from cccl_fix.analysis.safety.each_source import missing_dependency
from cccl_fix.analysis.safety.meanings import implicit_parts, meanings, names_in_unread_code
from cccl_fix.analysis.safety.reached_state import Reach, place_of, state_of
from cccl_fix.analysis.safety.run_once import only_reports
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.lookup import Typed
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.extract.queries.ingredients import KEYWORDS
from cccl_fix.facts import code
from cccl_fix.facts.code import ALWAYS, Call, Expression, Local, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.tokens import is_name


def shared_deciders(model: Model, kernel: Entity) -> Iterator[str]:
    for setting in model.shared(SetUps).skippable.get(kernel, ()):
        if state := model.shared(_shared_decider, setting):
            place = model.place(setting.function)
            yield f"{state} may decide whether {place} configures the kernel, and stays shared"


def _shared_decider(model: Model, setting: Skippable) -> str:
    """As a message names it."""
    function = setting.function
    parts = model.shared(_Slice, function).deciding(setting)
    starts = [*setting.runners, *(d for part in parts for d in _meant_by(model, part, function))]
    for name in names_in_unread_code(model, function):
        starts += meanings(model, name, function)
    caches = model.shared(SetUps).caches
    for state in _state_behind(model, starts):
        is_judged = state in caches or state in setting.judged or state.function is function
        if state.can_change and not (is_judged or state.is_on_device or state.holder.is_internal):
            return f"`{state.variable.name}` at {place_of(model, state)}"
    called = {part.callee for part in parts if isinstance(part, Call)}
    names = (part for part in parts if isinstance(part, Name) and part not in called)
    foreign = (name for name in names if _may_be_foreign_variable(model, name, function))
    return next((f"`{'::'.join(name.parts)}`" for name in foreign), "")


class _Slice:
    """The expressions of a function that may bear on some others, through its variables."""

    def __init__(self, model: Model, declaration: Declaration) -> None:
        self._function: Function = model.flow.program.function(declaration)
        self._changing: dict[Local, list[tuple[Expression, int]]] = defaultdict(list)
        """What may change each variable, and the condition under which that runs."""
        body = model.reader.body(declaration)
        for each in body.assignments:
            self._add(code.Computed([each.target, each.value]), [each.target], each.condition)
        for call in body.calls:
            if not call.launch and not only_reports(call.word):
                self._add(call, filterfalse(_is_pointer, code.operands(call)), call.condition)
        for operation in body.operations:
            if not self._function.is_read(operation):  # It is there for its effect.
                self._add(operation, operation.operands, operation.condition)

    def _add(self, statement: Expression, operands: Iterable[Expression], condition: int) -> None:
        for name in filter(None, map(code.variable_of, operands)):
            if name.local and not (name.local.type.is_const or name.local.is_constexpr):
                self._changing[name.local].append((statement, condition))

    def deciding(self, setting: Skippable) -> list[Expression | Local]:
        def inputs(part: Expression | Local) -> Iterator[Expression | Local]:
            if isinstance(part, Local):
                yield from part.values
                for statement, condition in self._changing.get(part, ()):
                    if self._comes_before(statement, setting.call):
                        yield statement
                        yield from self._tests_around(condition)
            elif isinstance(part, Name):
                yield from [part.local] if part.local else []
            elif isinstance(part, code.Lambda):
                yield from (*part.parameters, *part.names, *code.operands(part))
            elif not (isinstance(part, Call) and models.is_toolkit_function(part.word)):
                # What the runtime answers is no flag of the project's, whatever it is given.
                yield from code.operands(part)

        return closure(setting.tested, inputs)

    def _comes_before(self, statement: Expression, setting: Call) -> bool:
        return not isinstance(statement, Call) or statement.last.end <= setting.first.start

    def _tests_around(self, condition: int) -> Iterator[Expression | Local]:
        around = sorted(self._function.around([condition]) - {ALWAYS})
        tests = (self._function.guards[each].test for each in around)
        return (test.root for test in tests if test)


def _is_pointer(value: Expression) -> bool:
    """A callee gets a copy of it. The data flow follows what is written through it."""
    return isinstance(value, Name) and value.local is not None and bool(value.local.type.pointers)


def _meant_by(model: Model, part: Expression | Local, user: Declaration) -> Iterator[Declaration]:
    lookup = model.lookup
    if isinstance(part, Local):
        yield from _run_by_type(model, part, user)
        arms_at = user.file.conditions_at
        if not arms_at(part.token.start) <= arms_at(user.token.start):  # A build may lack it.
            yield from lookup.declarations((part.name,), user)
    elif isinstance(part, Name) and not part.local:
        yield from _named(model, part.parts, (), user)
    elif isinstance(part, Call):
        yield from _named(model, (), _given_to(part), user)
        entities = [*model.calls.targets(part, user).entities]
        if isinstance(part.callee, Name) and part.word and not part.callee.parts[1:]:
            entities += lookup.elsewhere(part.word, user) if part.arguments else ()
        yield from (each for entity in entities for each in entity.declarations)
    elif isinstance(part, code.Member):
        owners = lookup.classes(lookup.type_of(part.base, user)) or ()
        for member in lookup.members(owners, part.name.parts[-1]):
            if member.is_field:
                yield from _operators(model, Typed(member.type, member))
            elif member.kind == "variable":
                yield member


def _run_by_type(model: Model, local: Local, user: Declaration) -> Iterator[Declaration]:
    written = local.type
    if local.position is None and _is_object(written):
        yield from _named(model, written.name, written.words, user)
    elif not written.pointers:
        yield from _operators(model, Typed(written, user))


def _operators(model: Model, typed: Typed) -> Iterator[Declaration]:
    """All that can run, with no call written, to read an object that was made elsewhere."""
    for owner in model.lookup.classes(typed) or ():
        for each in model.lookup.family(owner):
            operators = (p for p in implicit_parts(model, each) if p.name.startswith("operator"))
            yield from (p for p in operators if p.name not in ("operator=", "operator()"))


def _is_object(written: WrittenType) -> bool:
    return not written.pointers and not written.is_reference


def _may_make(model: Model, function: Declaration, named: Declaration) -> bool:
    """Whether it may make an object of a type that it names."""
    in_head = filter(_is_object, (function.type, *(each.type for each in function.parameters)))
    is_own = function.name.lstrip("~") == named.name
    is_in_head = any(named.name in written.words for written in in_head)
    body = model.reader.body(function)
    types = [*body.aliases.values(), *(v.type for v in body.locals if _is_object(v.type))]
    is_declared = any(named.name in written.words for written in types)
    is_called = any(named.name in (call.word, *_given_to(call)) for call in body.calls)
    return is_own or is_in_head or is_declared or is_called


def _given_to(call: Call) -> list[str]:
    """The words of its template arguments. What `sizeof` or a qualifier names is not made."""
    arguments = call.name.template_arguments if call.name else None
    return [token.text for token in arguments or ()]


def _named(
    model: Model, name: tuple[str, ...], words: Iterable[str], user: Declaration
) -> Iterator[Declaration]:
    """By a name, and by the words of its template arguments."""
    others = [(word,) for word in words if is_name(word) and word not in KEYWORDS]
    for parts in dict.fromkeys([name, *others] if name else others):
        if alias := model.lookup.local_alias(parts[0], user):
            parts = alias.name or parts
        for found in meanings(model, parts, user):
            if found.kind != "namespace":
                yield from model.lookup.entity(found).declarations


def _state_behind(model: Model, starts: Iterable[Declaration]) -> Iterator[Static]:
    flow, reach = model.flow, model.shared(Reach)

    def has_a_say(each: Declaration) -> bool:
        if each.kind == "variable" and is_plain(each.type) and _is_object(each.type):
            return each.is_field or Static(each).can_change
        if each.kind != "function" or not each.is_definition:
            return True
        if each.may(Specifier.KERNEL):
            return False
        return not is_memo(flow.program, flow.points_to, flow.program.function(each))

    def run_by(user: Declaration) -> Iterator[Declaration]:
        for found in (each for each in reach.used_by(user) if not only_reports(each.name)):
            is_type = found.kind in ("class", "alias")
            if user.kind == "function" and found.is_field:
                yield from _operators(model, Typed(found.type, found))
            elif user.kind == "function" and is_type and not _may_make(model, user, found):
                yield from _operators(model, Typed(WrittenType((found.name,)), found))
            else:
                yield found

    for found in closure(filter(has_a_say, starts), lambda user: filter(has_a_say, run_by(user))):
        yield from state_of(model, found)


def _may_be_foreign_variable(model: Model, name: Name, user: Declaration) -> bool:
    """A dependency writes its constants and macros with capitals."""
    first, last = name.parts[0], name.parts[-1]
    if name.local or not last.islower() or first in {"std", *KEYWORDS, *user.template_names}:
        return False
    if not model.shared(missing_dependency, user.file) or is_of_toolkit(model, last, user.file):
        return False
    scopes = model.lookup.declarations((first,), user) if name.parts[1:] else []
    is_in_class = any(each.kind != "namespace" for each in scopes)
    is_dependent = is_in_class or model.lookup.local_alias(first, user)
    return not is_dependent and is_value(model, name.parts, user) is None
