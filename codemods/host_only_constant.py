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
    is_only_declared,
    is_private,
    local_tables,
    member_tables,
    members_used_as_objects,
    name_span,
    namespace_constants,
    put_in_place_of,
    run_time_source,
    span_of,
    targets,
    use_own_constant_macro,
    uses_through_pointers,
)


def check(model: Model) -> Iterator[Fault]:
    members = dict.fromkeys([*member_tables(model), *members_used_as_objects(model)])
    constants = filter(_is_host_only, [*model.shared(namespace_constants), *members])
    reported = [each for each in constants if model.scope.reports(name_span(each).file)]
    reported = [each for each in reported if not _is_defined_beside(model, each)]
    needed = uses_through_pointers(model, reported) | device_uses(model, reported)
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
    for function, local in local_tables(model):
        symbol = f"{function.qualified_name}::{local.name}"
        message = f"a device lambda needs `{local.name}`, and it exists on the host only"
        yield Fault(span_of(function.file, local.token), symbol, message, _no_fix, is_error=True)


def _no_fix(_: FixBuilder) -> str:
    raise NoFixError("a lambda captures no static; declare it inside the lambda")


def _is_host_only(constant: Declaration) -> bool:
    is_elsewhere = in_device_memory(constant) & targets.ANY_DEVICE or constant.may(
        Specifier.OTHER_MEMORY
    )
    return bool(constant.presence.maybe & targets.ANY_DEVICE) and not is_elsewhere


def _is_defined_beside(model: Model, constant: Declaration) -> bool:
    """Then the definition is judged, and not the `extern` declaration."""
    if not is_only_declared(constant):
        return False
    file = constant.file
    given = file.conditions_at(constant.token.start)
    return any(
        not is_only_declared(other) and file.conditions_at(other.token.start) <= given
        for other in model.reader.named(constant.name, "variable", within=file.bit)
        if other.kind == "variable" and other.scope == constant.scope
    )


def _fix(builder: FixBuilder, constant: Declaration) -> str:
    if constant.owner:
        raise NoFixError(
            "a member cannot be `__device__`; move it to namespace scope, "
            "or copy it to a `constexpr` local"
        )
    if constant.may(Specifier.EXTERN) or is_only_declared(constant):
        raise NoFixError("its definition is elsewhere")
    if not constant.is_definition:
        raise NoFixError("it has no initializer; give it one, such as `{}`")
    if source := run_time_source(builder.model, constant):
        raise NoFixError(f"`{source}` gives it its value only at run time; write out the value")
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
    summary="Device code odr-uses a constant that exists only on the host.",
    symptom='nvcc stops with `identifier "x" is undefined in device code`, often only once a '
    "kernel instantiates the function that uses it.",
    errors=["is undefined in device code"],
    cause="Device code may read the value of a `constexpr` scalar, or copy a `constexpr` object. "
    "Other uses need an object in device memory, and there is none. Those are taking its address, "
    "calling or indexing it, using an array as a pointer, and binding a reference to it, as in "
    "passing it to a `const T&` parameter. A `const` that is computed at run time, as from "
    "`sqrt`, has no value that device code could read.",
    scope="The constant may be at namespace scope, a static member or a static local array. "
    "A `constexpr` call with constant arguments is not reported, nor is code that only NVRTC "
    "compiles.",
    error_when="The use is certain. It is a warning if cccl-fix had to guess which function is "
    "called.",
    cure="It adds a macro that means `__device__` only in the device pass, so that the host can "
    "still read the constant. An `inline constexpr` constant gets your project's own macro, such "
    "as `_CCCL_GLOBAL_CONSTANT`. Any other keeps its linkage on the host.",
    unsafe_when="""
        - It may be initialized at run time, or uses an unknown name.
        - It may hold a host address.
        - Host code may instantiate it for local types.
        - It is `thread_local`, or has virtual functions or a mutable member.
        - It was not inline, and a hazard of `duplicated-device-constant` applies.
        """,
    no_fix_when="The constant is a member, which cannot be `__device__`. Or it is surely computed "
    "at run time.",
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
        Valid("""
            struct Fast {};
            constexpr Fast fast;

            __device__ inline int half(int count, Fast) { return count >> 1; }
            __device__ inline int half(int count) { return half(count, fast); }
            """),
    ],
)
