"""What well-known library functions do, as data.

A call that has no model here may pass any operand to any other, and to its result. So a model only
ever adds precision: taking one away can add a finding.
"""

import re
import sys
from typing import NamedTuple

from cccl_fix.analysis.dataflow.ir import OBJECT
from cccl_fix.analysis.dataflow.paths import HANDLE, Fields
from cccl_fix.facts.code import Call, Name

ARGUMENTS = -2
"""In place of a position: each argument."""


class Store(NamedTuple):
    target: int
    derefs: int
    """0 for the operand itself, 1 for what it points to."""
    sources: tuple[int, ...] = ()
    fields: Fields = ()


class LibraryModel(NamedTuple):
    returns: tuple[int, ...] = ()
    """The result is one of these operands, an element of one, or made of them."""
    stores: tuple[Store, ...] = ()
    fills_addresses: bool = False
    """It puts an answer of its own wherever an argument is written with `&`."""
    is_tuple: bool = False
    """Each argument is one part of the result."""
    most_arguments: int = sys.maxsize
    """With more, it is another function of that name."""


def _each(names: str, model: LibraryModel) -> dict[str, LibraryModel]:
    return dict.fromkeys(names.split(), model)


PURE = LibraryModel(returns=(OBJECT, ARGUMENTS))
"""It only computes its result from its operands."""

PASS_ON = ("forward", "move", "as_const")
"""Each gives back a reference to its argument."""

_READS = LibraryModel()
_RUNTIME = LibraryModel(fills_addresses=True)
_GIVES_HANDLE = LibraryModel(stores=(Store(0, 1, (1,), (HANDLE,)),))

_FUNCTIONS = {
    **_each(
        """launder bit_cast any_cast addressof __addressof ref cref get get_if
        begin end data next prev min max make_optional
        __builtin_addressof __builtin_align_down __builtin_align_up""",
        LibraryModel(returns=(ARGUMENTS,)),
    ),
    **_each("make_pair make_tuple forward_as_tuple tie", LibraryModel((ARGUMENTS,), is_tuple=True)),
    **dict.fromkeys(PASS_ON, LibraryModel(returns=(ARGUMENTS,), most_arguments=1)),
    **_each("size empty distance assert to_string hash", _READS),
    **_each("memcpy memmove cudaMemcpy cudaMemcpyAsync", LibraryModel((0,), (Store(0, 1, (1,)),))),
    **_each("cudaGetKernel cudaGetFuncBySymbol", _GIVES_HANDLE),
    "cuKernelGetFunction": LibraryModel(stores=(Store(0, 1, (1,)),)),
    "swap": LibraryModel(stores=(Store(0, 0, (1,)), Store(1, 0, (0,)))),
    "exchange": LibraryModel((0,), (Store(0, 0, (1,)),)),
    "call_once": LibraryModel(stores=(Store(0, 0),)),
}
_METHODS = {
    **_each("size empty count contains length has_value test unlock", _READS),
    **_each(
        "front back top data begin end cbegin cend value get lock",
        LibraryModel(returns=(OBJECT,), most_arguments=0),
    ),
    **_each(
        """push_back push_front push emplace_back emplace_front emplace try_emplace insert
        insert_or_assign assign store exchange test_and_set fetch_add fetch_or set reset clear""",
        LibraryModel((OBJECT,), (Store(OBJECT, 1, (ARGUMENTS,)),)),
    ),
    **_each("at find load", LibraryModel(returns=(OBJECT,), most_arguments=1)),
    "value_or": LibraryModel(returns=(OBJECT, ARGUMENTS)),
}
_TOOLKIT = re.compile(r"(hip|cuda|cu|nvtx|nccl|nvrtc|cu(blas|solver|sparse|fft|rand|dnn))[A-Z]\w*")
_ONLY_READ = re.compile(r"\w*printf|__builtin_(expect|is_\w+|assume\w*)")
_MACRO = re.compile(r"[A-Z_][A-Z\d_]{2,}")
_ONLY_TESTS = re.compile(
    r"ASSERT|CHECK|ENFORCE|ERROR|EXPECT|FAIL|REQUIRE|THROW|TRY\b|CALL\b|DISPATCH|SWITCH|LOG\b|LOG_"
)
"""Nearly every launcher has such a macro, and by custom they keep nothing, unless they count."""
_COUNTS = re.compile(r"ONCE|FIRST|EVERY")


def has_position(positions: tuple[int, ...], position: int) -> bool:
    return position in positions or (position >= 0 and ARGUMENTS in positions)


def of_function(call: Call) -> LibraryModel | None:
    """A function in a dependency's namespace is not the standard's, whatever its name."""
    name, scope = call.word, call.name.parts[:-1] if call.name else ()
    if scope and "std" not in scope:
        return None
    if model := _FUNCTIONS.get(name):
        return _if_it_fits(model, call)
    if is_toolkit_function(name):
        return _RUNTIME
    return _READS if _ONLY_READ.fullmatch(name) else None


def passes_on(call: Call) -> bool:
    """Whether its result is its argument."""
    return call.is_standard and call.word in PASS_ON and len(call.arguments) == 1


def may_be_stateful_macro(call: Call) -> bool:
    """By its name. One that was not found may declare a static, and test it."""
    is_macro = type(call.callee) is Name and not call.braces and _MACRO.fullmatch(call.word)
    return bool(is_macro and (_COUNTS.search(call.word) or not _ONLY_TESTS.search(call.word)))


def is_toolkit_function(name: str) -> bool:
    return _TOOLKIT.fullmatch(name) is not None


def is_printing(name: str) -> bool:
    """Some projects define these themselves, with the same effect."""
    return name in ("printf", "fprintf", "snprintf")


def of_method(call: Call) -> LibraryModel | None:
    return _if_it_fits(_METHODS.get(call.word), call)


def _if_it_fits(model: LibraryModel | None, call: Call) -> LibraryModel | None:
    return model if model and len(call.arguments) <= model.most_arguments else None
