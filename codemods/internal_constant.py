from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Declaration,
    Fault,
    FixBuilder,
    Invalid,
    Model,
    NoFixError,
    Rule,
    Specifier,
    Valid,
    device_uses,
    hazards_of_merging,
    in_device_memory,
    is_cxx17,
    is_scalar,
    lone_specifier,
    may_be_used_as_object,
    name_span,
    namespace_constants,
)


def check(model: Model) -> Iterator[Fault]:
    static = filter(_is_internal, model.shared(namespace_constants))
    reported = [c for c in static if model.scope.reports(name_span(c).file)]
    model.scope.maybe_before_cxx17 = {c.file for c in reported if not is_cxx17(model, c.file)}
    constants = [c for c in reported if c.file not in model.scope.maybe_before_cxx17]
    # Constants that device code needs as objects belong to the other two rules.
    on_device = device_uses(model, constants)
    constants = [constant for constant in constants if constant not in on_device]
    model.compiler.submit(constants)
    for constant in constants:
        symbol = constant.qualified_name
        message = f"`{symbol}` is `static`, so each source has an object of its own"
        fix, hazards = partial(_fix, constant=constant), hazards_of_merging(model, constant)
        yield Fault(name_span(constant), symbol, message, fix, hazards, rests_on=[constant])


def _is_internal(constant: Declaration) -> bool:
    if not (
        constant.file.is_header
        and constant.may(Specifier.STATIC)
        and constant.may(Specifier.CONSTEXPR)
    ):
        return False
    # No keyword changes the linkage of what is in an unnamed namespace.
    if constant.is_in_unnamed_namespace or constant.may(Specifier.INLINE) or constant.template:
        return False
    return not in_device_memory(constant)


def _fix(builder: FixBuilder, constant: Declaration) -> str:
    static = lone_specifier(constant, Specifier.STATIC)
    if static is None:
        raise NoFixError("a macro makes it static, among other things")
    model = builder.model
    spelling = "inline"
    if not is_scalar(model, constant) or may_be_used_as_object(model, constant):
        # It may become a symbol, which must not be exported.
        spelling = f"{builder.macro('hidden', static.file, static.start)} inline"
    builder.replace(static, spelling)
    return f"replace `static` with `{spelling}`"


RULE = Rule(
    name="internal-constant",
    summary="A C++17 header has a `static constexpr` variable at namespace scope.",
    symptom="Each translation unit has its own copy of the constant, at its own address. An inline "
    "function that refers to it breaks the one-definition rule.",
    cause="`static` gives the variable internal linkage.",
    scope="A header counts as C++17 if the build says so. It also counts if it, or a header that "
    "it always includes, uses C++17 unconditionally or rejects older dialects with `#error` or "
    "`static_assert`.",
    cure="It makes the variable `inline constexpr`. So that nothing new is exported, it also hides "
    "it, unless it is a scalar that is only read by value.",
    unsafe_when="The cases are those of `duplicated-device-constant`.",
    check=check,
    examines="constants",
    on_by_default=False,
    invalid=[
        Invalid(
            """
            namespace tiles::detail {
            static constexpr int tile_size = 128;
            }
            """,
            fix={"static": "inline"},
        ),
        Invalid(
            """
            namespace tiles::detail {
            constexpr static float scale = 0.5f;
            }
            """,
            fix={"static": "inline"},
        ),
    ],
    valid=[
        Valid("""
            namespace tiles::detail {
            inline constexpr int tile_size = 128;
            }
            """),
        Valid("""
            namespace tiles::detail {
            struct Tile { static constexpr int size = 128; };
            }
            """),
    ],
)
