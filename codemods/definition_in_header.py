from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Declaration,
    Entity,
    Fault,
    Model,
    Rule,
    Sharing,
    inline_function,
    inline_hazards,
    inline_variable,
    name_span,
    targets,
)
from cccl_fix.rule import header_definitions as definitions


def check(model: Model) -> Iterator[Fault]:
    found = list(definitions.shared_definitions(model))
    model.compiler.submit(each.declaration for each in found)
    for each in found:
        subject = each.declaration
        symbol, sharers = subject.qualified_name, _sharers(model, subject)
        if subject.kind == "variable" and each.targets == targets.DEVICE_RDC:
            message = f"with relocatable device code, `{symbol}` is defined by {sharers}"
        else:
            where = " for a plain C++ compiler" if each.targets == targets.PLAIN_CXX else ""
            message = f"`{symbol}` is not inline{where}, and is defined by {sharers}"
        if subject.kind == "variable":
            fix = partial(inline_variable, variable=subject, targets=each.targets)
        else:
            fix = partial(inline_function, function=subject, targets=each.targets)
        yield Fault(
            name_span(subject),
            symbol,
            message,
            fix,
            inline_hazards(model, subject),
            overload=Entity([subject]).signature,
            is_confirmed=partial(definitions.is_confirmed, model, each),
            rests_on=[subject],
        )


def _sharers(model: Model, subject: Declaration) -> str:
    sharing = model.shared(Sharing)
    if not sharing.is_public(subject.file) and (pair := sharing.linked_pair(subject.file)):
        names = (file.name for file in pair)
        return "both " + " and ".join(names)
    return "each source that includes this header"


RULE = Rule(
    name="definition-in-header",
    summary="A function that is not inline, or a mutable `__device__`, `__constant__` or "
    "`__managed__` variable, defined in a header that is public or that several sources include.",
    symptom="`multiple definition of` from the linker, or `Multiple definition of` from nvlink, "
    "once a second source includes the header. For a variable, only with relocatable device code "
    "(RDC).",
    cause="Each source that includes the header defines the symbol. A full specialization, and a "
    "member that is defined outside its class, are not inline by themselves. A macro may say "
    "`inline` to nvcc and nothing to g++. A header for one source, a body behind an implementation "
    "macro, a definition with an unknown macro and a header of separate programs are not reported.",
    cure="`inline`, on the function or in the definition of its macro that lacks it. A variable "
    "becomes inline and hidden under RDC only, since nvcc rejects that without RDC.",
    unsafe_when="Some file declares it without seeing its definition, or defines another of that "
    "name; it is exported on purpose or may be looked up by name; it depends on a macro that a "
    "source defines; "
    "the function uses a mutable variable with internal linkage; or the variable may "
    "reach a `cuda*Symbol*` call. There is no fix in a header for C, nor for a variable before "
    "C++17.",
    example="__device__ unsigned lane() { return threadIdx.x % 32; }\n",
    check=check,
)
