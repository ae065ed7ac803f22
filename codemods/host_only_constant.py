from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Declaration,
    Fault,
    FixBuilder,
    Invalid,
    Model,
    NoFixError,
    Purpose,
    Rule,
    Specifier,
    Valid,
    device_uses,
    has_to_stay_static,
    hazards_of_moving,
    in_device_memory,
    is_private,
    member_tables,
    members_used_as_objects,
    name_span,
    namespace_constants,
    put_in_place_of,
    targets,
    use_own_constant_macro,
)


def check(model: Model) -> Iterator[Fault]:
    members = dict.fromkeys([*member_tables(model), *members_used_as_objects(model)])
    constants = filter(_is_host_only, [*model.shared(namespace_constants), *members])
    needed = device_uses(model, [c for c in constants if model.scope.reports(name_span(c).file)])
    model.compiler.submit(needed)
    for constant, use in needed.items():
        hazards = hazards_of_moving(model, constant)
        symbol = constant.qualified_name
        message = f"device code needs `{symbol}` as an object, and it exists on the host only"
        yield Fault(
            name_span(constant),
            symbol,
            message,
            partial(_fix, constant=constant),
            hazards,
            [use.step],
            rests_on=[constant],
            is_cleared=use.is_cleared,
            is_error=use.is_certain,
        )


def _is_host_only(constant: Declaration) -> bool:
    is_elsewhere = in_device_memory(constant) & targets.ANY_DEVICE or constant.may(
        Specifier.OTHER_MEMORY
    )
    return bool(constant.presence.maybe & targets.ANY_DEVICE) and not is_elsewhere


def _fix(builder: FixBuilder, constant: Declaration) -> str:
    if constant.owner:
        raise NoFixError(
            "a member cannot be `__device__`; move it to namespace scope, "
            "or copy it to a `constexpr` local"
        )
    if constant.may(Specifier.EXTERN) or not constant.is_definition:
        raise NoFixError("its definition is elsewhere")
    is_inline = constant.may(Specifier.INLINE) and not constant.may(Specifier.STATIC)
    if is_private(constant) and not constant.may(Specifier.INLINE):
        spelling = put_in_place_of(builder, constant, "local_on_device")
    elif own := use_own_constant_macro(builder, constant, is_inline):
        spelling = own
    else:
        purpose: Purpose = "inline_on_device" if is_inline else "on_device"
        if has_to_stay_static(builder.model, constant):
            purpose = "static_on_device"
        spelling = put_in_place_of(builder, constant, purpose, Specifier.STATIC, Specifier.INLINE)
    return f"declare it with `{spelling}`"


RULE = Rule(
    name="host-only-constant",
    summary="A constant at namespace scope, or a static member, that device code needs as an "
    "object.",
    symptom='nvcc stops with `identifier "x" is undefined in device code`, often only once a '
    "kernel instantiates the function that uses it.",
    errors=["is undefined in device code"],
    cause="Device code may read the value of a `constexpr` scalar, and copy a `constexpr` object. "
    "Any other odr-use needs an object in device memory, and there is none: taking its address, "
    "calling or indexing it, using an array as a pointer, or binding a reference to it, as a "
    "function, an operator, a function object or a constructor may. A `constexpr` call with "
    "constant arguments is evaluated by the compiler, and needs none. Code that only NVRTC "
    "compiles is not reported.",
    cure="`__device__` in the device pass only, so that the host still reads the constant. An "
    "`inline constexpr` constant gets the project's own macro, such as `_CCCL_GLOBAL_CONSTANT`. "
    "Any other gets one that leaves its linkage on the host as it was. There is no fix for a "
    "member, which cannot be `__device__`.",
    unsafe_when="It was not shown that the constant can live on the device: it may be initialized "
    "at run time, is made from a name that is not in the code read, may hold the address of "
    "something on the host, or has virtual functions or a mutable member. Also when it was not "
    "inline, and merging its copies is unsafe, as for `duplicated-device-constant`.",
    error_when="The use is certain, or libclang saw it. One that rests on a guessed callee is a "
    "warning.",
    check=check,
    examines="constants",
    invalid=[
        Invalid(
            """
            constexpr int primes[] = {2, 3, 5, 7};

            __device__ inline int prime(int index) { return primes[index]; }
            """,
            fix={"constexpr": "CCCL_FIX_ON_DEVICE constexpr"},
        ),
        Invalid(
            """
            constexpr int limit = 8;

            __device__ inline const int* address() { return &limit; }
            """,
            fix={"constexpr": "CCCL_FIX_ON_DEVICE constexpr"},
        ),
    ],
    valid=[
        Valid("""
            constexpr int limit = 8;

            __device__ inline bool fits(int count) { return count < limit; }
            """),
        Valid("""
            constexpr int primes[] = {2, 3, 5, 7};

            inline int prime(int index) { return primes[index]; }
            """),
    ],
)
