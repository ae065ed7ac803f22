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
    summary="A header defines a function or a variable that is not inline, and is public or is "
    "included by several translation units.",
    symptom="The linker or nvlink reports `multiple definition of`, once a second file includes "
    "the header. For a `__device__`, `__constant__` or `__managed__` variable, that happens only "
    "with relocatable device code (RDC).",
    errors=["multiple definition of", "duplicate symbol:"],
    cause="Each translation unit that includes the header defines a strong symbol, which breaks "
    "the one-definition rule (ODR). A full specialization, even of a kernel template, is not "
    "inline by itself, and neither is a member defined outside its class. A macro may also say "
    "`inline` to nvcc and nothing to g++.",
    scope="A `.cu` file that a header includes counts as a header. A private header is not "
    "reported if each program includes it only once. Nor is a body behind an implementation macro "
    "that one file defines, or a specialization that each file selects with a macro. An exported "
    "kernel that is not a template is left to `exposed-kernel`.",
    error_when="Two translation units of one program include the header. For a device variable, "
    "both must be built with RDC.",
    cure="It adds `inline`, to the definition or to the macro that lacks it. That makes a weak "
    "symbol, of which the linker keeps one. A device variable becomes inline and hidden only under "
    "RDC, since nvcc rejects that otherwise. A free function that uses its translation unit's own "
    "state becomes `static inline`.",
    unsafe_when="""
        - It may be built as C, with `-Winline`, or, for a variable, before C++17.
        - Other code may link to the symbol without seeing the definition, and `inline` emits it
          only where it is used. That may be so if one file of a library defines it today, if
          another file or a missing dependency declares it, or if it is exported or looked up by
          name.
        - The definition depends on a macro that each file may set differently, or its address is
          compared.
        - It is a mutable host variable, has a mutable static, or uses state of which each
          translation unit has a copy.
        - It is a device variable that reaches a `cuda*Symbol*` call.
        - It is a kernel, or has `asm` labels or attributes like `constructor`.
        """,
    no_fix_when="A C file includes the header, or a variable is built before C++17.",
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
