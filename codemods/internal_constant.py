from collections.abc import Iterator
from functools import partial

from cccl_fix.analysis.constants import (
    in_device_memory,
    is_cxx17,
    namespace_constants,
)
from cccl_fix.analysis.merging import Merging
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.object_uses import device_use, may_be_used_as_object
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.frontend.types import BUILTIN_TYPES
from cccl_fix.rewrite.builder import FixBuilder, remedy
from cccl_fix.rewrite.edits import NoFixError
from cccl_fix.rewrite.placement import lone_specifier
from cccl_fix.rule import Draft, Rule, draft, name_span


def check(model: Model) -> Iterator[Draft]:
    constants = [c for c in model.shared(namespace_constants) if _is_internal(model, c)]
    merging = model.shared(Merging)
    merging.prepare(constants)
    for constant in constants:
        symbol = constant.qualified_name
        message = f"`{symbol}` is `static`, so each source has an object of its own"
        fix = remedy(
            model, partial(_fix, constant=constant), merging.hazards_with_siblings(constant)
        )
        yield draft(name_span(constant), symbol, message, fix)


def _is_internal(model: Model, constant: Declaration) -> bool:
    if not (
        constant.file.is_header and constant.may(Trait.STATIC) and constant.may(Trait.CONSTEXPR)
    ):
        return False
    # No keyword changes the linkage of what is in an unnamed namespace.
    if constant.is_in_unnamed_namespace or constant.may(Trait.INLINE):
        return False
    # Constants that device code needs as objects belong to the other two rules.
    if in_device_memory(constant) or device_use(model, constant):
        return False
    return is_cxx17(model, constant.file)


def _fix(builder: FixBuilder, constant: Declaration) -> str:
    static = lone_specifier(constant, Trait.STATIC)
    if static is None:
        raise NoFixError("a macro makes it static, among other things")
    model = builder.model
    facts = model.compiler.facts(constant)
    written = constant.type
    is_scalar = (
        facts.type.category == "scalar"
        if facts
        else written.name[-1] in BUILTIN_TYPES and not written.is_array
    )
    spelling = "inline"
    if not is_scalar or may_be_used_as_object(model, constant):
        # It may become a symbol, which must not be exported.
        spelling = f"{builder.macro('hidden', static.file, static.start)} inline"
    builder.replace(static, spelling)
    return f"replace `static` with `{spelling}`"


RULE = Rule(
    name="internal-constant",
    summary="A `static constexpr` variable at namespace scope in a C++17 header.",
    symptom="The constant has a different address in each source, and an inline function that "
    "refers to it breaks the one-definition rule. Binaries hold one copy per source.",
    cause="`static` gives the variable internal linkage. A header counts as C++17 if `-p` shows "
    "that, or if it, or a header that it always includes, uses C++17 under no condition.",
    cure="`inline constexpr`. A constant that may be needed as an object is hidden too, so that "
    "the fix exports nothing.",
    unsafe_when="Its copies can differ between sources, as for `duplicated-device-constant`.",
    example="""\
namespace tiles::detail {
static constexpr int tile_size = 128;
}
""",
    check=check,
    on_by_default=False,
)
