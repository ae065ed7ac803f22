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
    SymbolCopies,
    Valid,
    bodiless_declarations,
    can_be_static,
    hazards_of_own_symbols,
    leading,
    make_static,
    name_span,
    step,
    symbol_copies,
    unwritten_copies,
)

_ONE_COPY = "keep the variable, its writes and its kernels in one source, or share it under RDC"


def check(model: Model) -> Iterator[Fault]:
    for copies in model.shared(symbol_copies):
        variable, fix = copies.variable, partial(_fix, copies=copies)
        culprits = copies.culprits()
        model.compiler.submit([variable, *culprits])
        for function in culprits:
            symbol = function.qualified_name
            yield Fault(
                name_span(function),
                symbol,
                f"each source has its own `{variable.name}`, and `{symbol}` reaches one of them "
                "for all sources",
                fix,
                evidence=[
                    step(d.file, d.token, f"`{d.name}` is shared, and leads to `{variable.name}`")
                    for d in copies.merged
                    if d is not function
                ],
                overload=model.lookup.entity(function).signature,
                is_confirmed=partial(_is_external, model, function),
                rests_on=[variable, function],
                is_error=copies.is_reached_twice(),
            )
        if not culprits and not copies.has_default() and (reader := copies.unset_reader):
            symbol = reader.qualified_name
            message = (
                f"`{symbol}` reads this source's `{variable.name}`, and only another is written"
            )
            span = name_span(reader)
            yield Fault(
                span,
                symbol,
                message,
                fix,
                overload=variable.name,
                rests_on=[variable],
                is_error=True,
            )
    for variable, reader in unwritten_copies(model):
        symbol = reader.qualified_name
        yield Fault(
            name_span(reader),
            symbol,
            f"`{symbol}` reads a copy of the `extern` variable `{variable.name}` that nobody "
            f"writes, since {reader.file.name} is built without relocatable device code",
            _needs_rdc,
            evidence=[step(variable.file, variable.token, "nvcc takes this for a definition")],
            overload=variable.name,
            rests_on=[variable],
            build_flag="-rdc=true",
            is_error=True,
        )


def _needs_rdc(_: FixBuilder) -> str:
    raise NoFixError(_ONE_COPY)


def _is_external(model: Model, function: Declaration) -> bool:
    facts = model.compiler.facts(function)
    return not (facts and facts.is_internal)


def _fix(builder: FixBuilder, copies: SymbolCopies) -> str:
    model, name = builder.model, copies.variable.name
    if reader := copies.unset_reader:
        raise NoFixError(
            f"{model.place(reader)} reads a `{name}` that its source never sets; {_ONE_COPY}"
        )
    builder.hazards += hazards_of_own_symbols(model, copies)
    entities = dict.fromkeys(map(model.lookup.entity, copies.merged))
    for entity in entities:
        first = entity.first
        if (
            not can_be_static(entity)
            or first.generator
            or any(bodiless_declarations(model, entity))
        ):
            raise NoFixError(
                f"`{first.name}` at {model.place(first)} cannot be `static`; {_ONE_COPY}"
            )
        make_static(builder, entity, leading(entity, model.graph))
    return "add `static` to " + ", ".join(f"`{entity.first.name}`" for entity in entities)


RULE = Rule(
    name="per-source-device-symbol",
    summary="Each translation unit has its own copy of a device variable, but they share the code "
    "that uses it, so a kernel reads a copy that nobody wrote.",
    symptom="A kernel reads zeros or stale values from a `__constant__` or `__device__` variable, "
    "and every call returns `cudaSuccess`. The failure may go away at `-O2`.",
    cause="Each translation unit has its own copy of a `static` device variable, and without "
    "relocatable device code (RDC), of any that a header defines. But the linker keeps only one "
    "copy of an inline function or a template. So every caller writes the first translation unit's "
    "variable, while its kernels read their own. With nvcc 12, kernel templates are merged in the "
    "same way, hidden or not.",
    scope="A file that reads the variable is also reported if only another file writes it. With "
    "`-p`, so is an `extern` device variable that is read without RDC, since nvcc takes that for a "
    "new variable. A table that nothing writes is not reported, nor is a single kernel's scratch "
    "space.",
    error_when="Two translation units of one program reach the variable, or it is such an `extern` "
    "variable.",
    cure="It adds `static` to the function, and to every kernel template, inline caller and "
    "launcher that leads to the variable.",
    unsafe_when="Always, since it is right only if each translation unit sets its own copy.",
    no_fix_when="A file reads the variable and never sets it, the variable is `extern`, or a "
    "function on the way is a member.",
    check=check,
    invalid=[
        Invalid(
            """
            static __constant__ float gain;

            inline void set_gain(float value) { cudaMemcpyToSymbol(gain, &value, sizeof value); }
            """,
            fix={"inline": "static inline"},
            is_safe=False,
        ),
        Invalid(
            """
            static __device__ int errors;

            template <class T>
            void read_errors(T* count) { cudaMemcpyFromSymbol(count, errors, sizeof(T)); }
            """,
            fix={"void": "static void"},
            is_safe=False,
        ),
    ],
    valid=[
        Valid("""
            static __constant__ float gain;

            static void set_gain(float value) { cudaMemcpyToSymbol(gain, &value, sizeof value); }
            """),
        Valid("""
            extern __constant__ float gain;

            inline void set_gain(float value) { cudaMemcpyToSymbol(gain, &value, sizeof value); }
            """),
    ],
)
