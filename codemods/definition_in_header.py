from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Declaration,
    Entity,
    Fault,
    Invalid,
    Model,
    Rule,
    Sharing,
    Valid,
    hazards_of_inline,
    inline_function,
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
            hazards_of_inline(model, subject),
            overload=Entity([subject]).signature,
            is_confirmed=partial(definitions.is_confirmed, model, each),
            rests_on=[subject],
            is_error=model.shared(Sharing).is_defined_twice(subject.file, each.targets),
        )


def _sharers(model: Model, subject: Declaration) -> str:
    sharing = model.shared(Sharing)
    if not sharing.is_public(subject.file) and (pair := sharing.linked_pair(subject.file)):
        names = (file.name for file in pair)
        return "both " + " and ".join(names)
    return "each source that includes this header"


RULE = Rule(
    name="definition-in-header",
    summary="A function or a variable that is not inline, defined in a header that is public or "
    "that several sources include.",
    symptom="`multiple definition of` from the linker, or `Multiple definition of` from nvlink, "
    "once a second source includes the header. For a `__device__`, `__constant__` or `__managed__` "
    "variable, only with relocatable device code (RDC).",
    errors=["multiple definition of", "duplicate symbol:"],
    cause="Each source that includes the header defines a strong symbol, which breaks the "
    "one-definition rule (ODR). `inline` makes it a weak symbol, of which the linker keeps one. "
    "A full specialization, also of a kernel template, and a member that is defined outside its "
    "class, are not inline by themselves. A macro may say `inline` to nvcc and nothing to g++. A "
    "`.cu` that a header includes counts as a header. A header for one source, a body behind an "
    "implementation macro that one source defines, a definition with an unknown macro, a "
    "specialization that each source selects with a macro and a header of separate programs are "
    "not reported. A plain kernel that is exported is left to `exposed-kernel`.",
    cure="`inline`, on the definition or in the definition of its macro that lacks it. A device "
    "variable becomes inline and hidden under RDC only, since nvcc rejects that without RDC. A "
    "free function that reaches state of which each source has a copy becomes `static inline`.",
    unsafe_when="One of four things was not shown. The header is for C++ only, and a host variable "
    "is constant and its header needs C++17. No object relies on the emitted symbol, as one may "
    "if a single source of a library defines it today, if a file or a missing dependency declares "
    "it, or if it is exported or looked up by name. It is the same in every includer, whatever "
    "macros they set. It has no mutable static, and reaches no state of which each source has a "
    "copy; a device variable reaches no `cuda*Symbol*` call. It is also unsafe on a kernel, and "
    "beside an attribute such as `constructor`. There is no fix in a header that C "
    "includes, nor for a variable before C++17.",
    error_when="Two sources of one program include the header. For a device variable, both have to "
    "be built with RDC.",
    check=check,
    invalid=[
        Invalid(
            "__device__ unsigned lane() { return threadIdx.x % 32; }",
            fix={"__device__": "__device__ inline"},
        ),
        Invalid(
            """
            template <class T> int width() { return 4; }
            template <> int width<double>() { return 8; }
            """,
            fix={"template <> int": "template <> inline int"},
        ),
    ],
    valid=[
        Valid("template <class T> __device__ T twice(T value) { return value + value; }"),
        Valid("struct Lane { __device__ unsigned id() const { return threadIdx.x % 32; } };"),
    ],
)
