from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    NO_RDC,
    Builds,
    Declaration,
    Fault,
    FixBuilder,
    Invalid,
    Macro,
    Model,
    NoFixError,
    Purpose,
    Rule,
    Specifier,
    Valid,
    constant_macro,
    has_to_stay_static,
    hazards_of_merging,
    hazards_of_merging_all,
    in_device_memory,
    inline_macro_under_rdc,
    name_span,
    namespace_constants,
    put_in_place_of,
    refuse_other_uses,
    step,
    targets,
)

_COPIED = "is copied into every source that is built with relocatable device code"


def check(model: Model) -> Iterator[Fault]:
    constants = [c for c in model.shared(namespace_constants) if _is_duplicated(model, c)]
    by_macro: dict[Macro, list[Declaration]] = {}
    spelled_out: list[Declaration] = []
    for constant in constants:
        macro = constant_macro(model, constant)
        (by_macro.setdefault(macro, []) if macro else spelled_out).append(constant)
    spelled_out = [c for c in spelled_out if model.scope.reports(name_span(c).file)]
    by_macro = {
        macro: found for macro, found in by_macro.items() if model.scope.reports(macro.file)
    }
    uses = {macro: model.reader.mentioning(macro.name, in_head=True) for macro in by_macro}
    model.compiler.submit(
        [*spelled_out, *(d for used in uses.values() for d in used if d.kind == "variable")]
    )
    for constant in spelled_out:
        symbol, fix = constant.qualified_name, partial(_fix_declaration, constant=constant)
        hazards = hazards_of_merging(model, constant)
        yield Fault(
            name_span(constant),
            symbol,
            f"`{symbol}` {_COPIED}",
            fix,
            hazards,
            rests_on=[constant],
            ruled_out=_ruled_out(model, [constant]),
        )
    for macro, declared in by_macro.items():
        affected = [use for use in uses[macro] if constant_macro(model, use) is macro]
        hazards = hazards_of_merging_all(model, affected)
        fix_macro = partial(_fix_macro, macro=macro, uses=affected)
        first = declared[0]
        evidence = step(
            first.file, first.token, f"it declares `{first.name}`, one of {len(declared)}"
        )
        message = f"each constant that `{macro.name}` declares {_COPIED}"
        yield Fault(
            name_span(macro),
            macro.name,
            message,
            fix_macro,
            hazards,
            [evidence],
            rests_on=[first],
            ruled_out=_ruled_out(model, declared),
        )


def _ruled_out(model: Model, constants: list[Declaration]) -> str:
    has_no_rdc = model.shared(Builds).has_no_rdc
    return NO_RDC if all(has_no_rdc(constant.file) for constant in constants) else ""


def _is_duplicated(model: Model, constant: Declaration) -> bool:
    specifiers = constant.specifiers
    if not constant.file.is_header or not in_device_memory(constant) & targets.DEVICE_RDC:
        return False
    # These give it external linkage, so that there is one definition.
    earlier = model.reader.named(constant.name, "variable", within=model.graph.reach(constant.file))
    if constant.has_keyword("volatile") or any(
        d.may(Specifier.EXTERN) and d.scope == constant.scope for d in earlier
    ):
        return False
    # `static` wins over `inline`. A macro that can be `inline` is static only before C++17.
    has_static = any(
        s.meaning.maybe(Specifier.STATIC)
        and not s.meaning.maybe(Specifier.INLINE) & targets.DEVICE_RDC
        for s in constant.written_specifiers
    )
    return has_static or not specifiers.maybe(Specifier.INLINE) & targets.DEVICE_RDC


def _fix_declaration(builder: FixBuilder, constant: Declaration) -> str:
    if constant.is_in_unnamed_namespace:
        raise NoFixError("it is in an unnamed namespace; move it out first")
    is_static = has_to_stay_static(builder.model, constant)
    purpose: Purpose = "rdc_inline_or_static" if is_static else "rdc_inline"
    spelling = put_in_place_of(builder, constant, purpose, Specifier.STATIC, Specifier.INLINE)
    return f"make it inline under RDC, with `{spelling}`"


def _fix_macro(builder: FixBuilder, macro: Macro, uses: list[Declaration]) -> str:
    for use in uses:
        if use.kind != "variable" or use.owner:
            raise NoFixError(
                f"it is also used for `{use.qualified_name}`, which is no such constant"
            )
        if use.has_keyword("inline", "extern"):
            raise NoFixError(f"`{use.qualified_name}` is declared `inline` or `extern` beside it")
    refuse_other_uses(builder, macro)
    inline_macro_under_rdc(builder, macro, uses)
    return "add a definition that is inline under RDC"


RULE = Rule(
    name="duplicated-device-constant",
    summary="A header defines a `__device__` or `__constant__` constant, of which every "
    "translation unit gets a copy under relocatable device code (RDC).",
    symptom="With `-rdc=true` or `-dc`, the constant has a symbol and an address of its own in "
    "each file. The copies of a large table may fail the device link with `uses too much global "
    "constant data`.",
    errors=["uses too much global constant data"],
    cause="A `const` or `constexpr` variable at namespace scope has internal linkage, so each "
    "translation unit defines its own. `inline` would merge them, but nvcc rejects an inline "
    "device variable when RDC is off.",
    cure="It replaces any `static` with a macro that means `inline` only under RDC and from C++17 "
    "on. If your own macro supplies the specifiers, that gets a second definition, behind your "
    "test for RDC if you have one. Nothing changes for nvc++, and a header that C may read keeps "
    "`static` wherever `inline` does not apply. The fix saves no space, since nvlink keeps the "
    "bytes of the copies that it merges. Declare a large table `extern`, and define it once.",
    unsafe_when="""
        - The copies may differ. The type or the value depends on a macro that a file may set, an
          undeclared name, a header that the include path chooses, or the address of something
          internal.
        - The type has internal linkage or a mutable member.
        - Another header defines the same name. Two different tables called `detail::lut` would
          silently become one.
        - The constant may reach a `cuda*Symbol*` call, or be looked up by name.
        - It is in the global namespace, where its symbol is not mangled, and other code uses that
          name.
        - The fix changes a macro, and one of its uses is unsafe.
        """,
    check=check,
    examines="constants",
    invalid=[
        Invalid(
            "__device__ constexpr int primes[] = {2, 3, 5, 7};",
            fix={"__device__": "__device__ CCCL_FIX_RDC_INLINE"},
        ),
        Invalid(
            "static __device__ const float weights[] = {0.25f, 0.5f, 0.25f};",
            fix={"static": "CCCL_FIX_RDC_INLINE_OR_STATIC"},
        ),
    ],
    valid=[
        Valid("constexpr int warp_size = 32;"),
        Valid("__device__ constexpr int primes[] = {2, 3, 5, 7};", path="example.cu"),
    ],
)
