"""The parameters to which a value is handed, through any number of calls."""

from collections.abc import Callable, Iterator
from functools import partial

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.models import PASS_ON
from cccl_fix.analysis.model import Model
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration

IsValue = Callable[[code.Expression], bool]
_Parameter = tuple[Declaration, code.Local]


def receivers(model: Model, user: Declaration, is_it: IsValue) -> list[_Parameter]:
    """Each with its function."""
    return closure(_given(model, user, is_it), lambda each: model.shared(_handed_on, each))


def handed_values(model: Model, user: Declaration) -> Iterator[code.Expression]:
    calls = (call for call in model.reader.body(user).calls if not call.launch)
    return (_unwrapped(argument) for call in calls for argument in call.arguments)


def is_copy_of(parameter: code.Local, value: code.Expression) -> bool:
    local = value.local if isinstance(value, code.Name) else None
    sources = map(_unwrapped, local.values) if local else ()
    return local is parameter or any(
        isinstance(s, code.Name) and s.local is parameter for s in sources
    )


def _given(model: Model, user: Declaration, is_it: IsValue) -> Iterator[_Parameter]:
    for call in (call for call in model.reader.body(user).calls if not call.launch):
        given = [index for index, each in enumerate(call.arguments) if is_it(_unwrapped(each))]
        targets = model.calls.targets(call, user) if given else None
        for callee in targets.definitions if targets and not targets.is_vague else ():
            parameters = model.reader.body(callee).parameters
            # A pack takes all the rest.
            last = len(parameters) - 1
            yield from ((callee, parameters[min(index, last)]) for index in given if parameters)


def _handed_on(model: Model, given: _Parameter) -> list[_Parameter]:
    return list(_given(model, given[0], partial(is_copy_of, given[1])))


def _unwrapped(value: code.Expression) -> code.Expression:
    value = code.bare(value)
    if isinstance(value, code.Call) and value.word in PASS_ON and value.arguments:
        return code.bare(value.arguments[0])
    return value
