from collections.abc import Iterator
from functools import partial

from cccl_fix.analysis.constants import (
    in_device_memory,
    namespace_constants,
)
from cccl_fix.analysis.merging import Merging
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.object_uses import device_use
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.rewrite.builder import FixBuilder, remedy
from cccl_fix.rewrite.constants import put_in_place_of, replaceable
from cccl_fix.rewrite.edits import NoFixError, removal
from cccl_fix.rewrite.placement import lone_specifier, specifier_place
from cccl_fix.rule import Draft, Rule, draft, name_span
from cccl_fix.source.targets import ANY_DEVICE


def check(model: Model) -> Iterator[Draft]:
    candidates = filter(_is_host_only, model.shared(namespace_constants))
    needed = {constant: use for constant in candidates if (use := device_use(model, constant))}
    merging = model.shared(Merging)
    merging.prepare(filter(_gets_merged, needed))
    for constant, use in needed.items():
        hazards = merging.hazards_with_siblings(constant) if _gets_merged(constant) else ()
        symbol = constant.qualified_name
        message = f"device code needs `{symbol}` as an object, and it exists on the host only"
        fix = remedy(model, partial(_fix, constant=constant), hazards)
        yield draft(name_span(constant), symbol, message, fix, [use])


def _is_host_only(constant: Declaration) -> bool:
    is_elsewhere = in_device_memory(constant) & ANY_DEVICE or constant.may(Trait.OTHER_MEMORY)
    return bool(constant.presence.maybe & ANY_DEVICE) and not is_elsewhere


def _is_private(constant: Declaration) -> bool:
    return not constant.file.is_header or constant.is_in_unnamed_namespace


def _gets_merged(constant: Declaration) -> bool:
    """An inline variable is one object already."""
    return not _is_private(constant) and (
        constant.may(Trait.STATIC) or not constant.may(Trait.INLINE)
    )


def _fix(builder: FixBuilder, constant: Declaration) -> str:
    if constant.may(Trait.EXTERN) or not constant.is_definition:
        raise NoFixError("its definition is elsewhere")
    if not constant.may(Trait.CONSTEXPR) and builder.model.reader.body(constant).calls:
        raise NoFixError("a device variable cannot be initialized at run time; make it constexpr")
    is_inline = constant.may(Trait.INLINE) and not constant.may(Trait.STATIC)
    if _is_private(constant) and not constant.may(Trait.INLINE):
        spelling = put_in_place_of(builder, constant, "LOCAL_ON_DEVICE")
    elif own := _use_own_macro(builder, constant, is_inline):
        spelling = own
    else:
        suffix = "INLINE_ON_DEVICE" if is_inline else "ON_DEVICE"
        spelling = put_in_place_of(builder, constant, suffix, Trait.STATIC, Trait.INLINE)
    return f"declare it with `{spelling}`"


def _use_own_macro(builder: FixBuilder, constant: Declaration, is_inline: bool) -> str | None:
    place = specifier_place(constant)
    spelling = builder.spelling.own_macro("global_constant", *place)
    constexpr = lone_specifier(constant, Trait.CONSTEXPR)
    if not spelling or not constexpr or constant.shares_specifiers:
        return None
    if not is_inline:
        # Such a macro makes it inline on the host, where it must not become an exported symbol.
        hidden = builder.spelling.own_macro("hidden", *place)
        if not hidden or not builder.spelling.is_silenced(*place, is_kernel=False):
            return None
        spelling = f"{hidden} {spelling}"
    builder.edits += map(removal, replaceable(constant, Trait.STATIC, Trait.INLINE))
    builder.replace(constexpr, spelling)
    return spelling


RULE = Rule(
    name="host-only-constant",
    summary="A constant at namespace scope that device code needs as an object.",
    symptom='nvcc stops with `identifier "x" is undefined in device code`, often only once a '
    "kernel instantiates the function that uses it.",
    cause="Device code may read the value of a `constexpr` scalar. Taking its address, binding a "
    "reference to it, calling it or indexing it needs an object in device memory, and there is "
    "none.",
    cure="`__device__` in the device pass only, so that the host still reads the constant. An "
    "`inline constexpr` constant gets the project's own macro, such as `_CCCL_GLOBAL_CONSTANT`. "
    "Any other gets a generated one that leaves its linkage on the host as it was.",
    unsafe_when="The constant was not inline, and its copies can differ between sources, as for "
    "`duplicated-device-constant`. There is no fix if it is initialized at run time.",
    example="""\
constexpr int primes[] = {2, 3, 5, 7};

__device__ inline int prime(int index) { return primes[index]; }
""",
    check=check,
)
