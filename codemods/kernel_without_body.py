from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    SHARE_STUBS,
    Fault,
    Invalid,
    Model,
    Rule,
    Sharing,
    Span,
    Valid,
    drop_extern_template,
    extern_kernels,
    missing_bodies,
    shares_stubs,
    spell,
    step,
    supply_body,
)

_FAILS = "which does not link with nvcc 13"


def check(model: Model) -> Iterator[Fault]:
    for missing in missing_bodies(model):
        kernel, user, token = missing.kernel.first, missing.user, missing.token
        source = missing.sources[0].name if missing.sources else "no source"
        uses = "uses" if missing.is_certain else "may use"
        model.compiler.submit([kernel])
        yield Fault(
            Span(user.file, token.start, token.end),
            kernel.qualified_name,
            f"{source} {uses} the kernel template `{kernel.name}` without its body, {_FAILS}",
            partial(supply_body, missing=missing),
            evidence=[
                step(d.file, d.token, "its body is here") for d in missing.kernel.definitions
            ],
            overload=user.qualified_name,
            rests_on=[kernel],
            is_cleared=not missing.sources,
            build_flag=SHARE_STUBS,
            is_error=missing.is_certain,
        )
    for entity, instance in extern_kernels(model):
        kernel, token = entity.first, instance.token
        model.compiler.submit([kernel])
        yield Fault(
            Span(instance.file, token.start, token.end),
            kernel.qualified_name,
            f"`extern template` leaves the kernel `{kernel.name}` to another source, {_FAILS}",
            partial(drop_extern_template, kernel=entity, instance=instance),
            build_flag=SHARE_STUBS,
            overload=spell(instance.tokens[instance.tokens.index(token) :]),
            rests_on=[kernel],
            is_cleared=shares_stubs(model, instance.file),
            is_error=bool(model.shared(Sharing).sources(instance.file)),
        )


RULE = Rule(
    name="kernel-without-body",
    summary="A kernel template that a source launches or names without seeing its body, or that "
    "is declared `extern template`.",
    symptom="What linked with CUDA 12 gets warning 20280 from nvcc 13, and then `undefined "
    "reference to` the kernel, or `hidden symbol ... isn't defined`.",
    errors=[
        "warning #20280-D",
        "template instantiation or specialization ... must have a definition in the current",
        "undefined reference to `void ...<...>(",
        "undefined symbol: void ...<...>(",
        "undefined hidden symbol: void ...<...>(",
        "hidden symbol `_Z... isn't defined",
    ],
    cause="nvcc 13 makes the host stub of a kernel template `static`, unless relocatable device "
    "code (RDC) is on. So no source can link to another's instance. A source is not reported if "
    "`-p` or the build files show that it, and a source that has the body, are built with RDC or "
    "with `-static-global-template-stub=false`. Where the text leaves open whether a source "
    "instantiates the use, libclang parses that source. If that does not settle it, the finding "
    "says that the source may use the kernel.",
    cure="An `#include` of the header that has the body, in each source that lacks it. A body in a "
    "source moves into the header that declares the kernel, with the includes that it may need. An "
    "`extern template` is dropped. Explicit instantiations stay.",
    unsafe_when="Always: each source compiles the kernel, and gets a copy of its own. There is no "
    "fix if the body uses what only its source sees, if a source specializes the kernel or "
    "configures it for the others, or if a host compiler builds the use.",
    error_when="A source certainly uses the kernel, or has the `extern template`.",
    check=check,
    invalid=[
        Invalid(
            """
            #pragma GCC visibility push(hidden)
            template <class T>
            __global__ void clear(T* item) { *item = T{}; }

            extern template __global__ void clear<float>(float*);
            #pragma GCC visibility pop
            """,
            fix={"extern template __global__ void clear<float>(float*);\n": ""},
            is_safe=False,
        ),
        Invalid(
            """
            template <int N> __global__ void fill(int* item) { *item = N; }
            extern template __global__ void fill<1>(int*);

            void run(int* item) { fill<1><<<1, 1>>>(item); }
            """,
            fix={"extern template __global__ void fill<1>(int*);\n": ""},
            is_safe=False,
            path="example.cu",
        ),
    ],
    valid=[
        Valid(
            """
            __global__ void clear(int* item);

            void run(int* item) { clear<<<1, 1>>>(item); }
            """,
            path="example.cu",
        ),
        Valid(
            """
            template <class T> __global__ void clear(T* item) { *item = T{}; }
            template __global__ void clear<float>(float*);
            """,
            path="example.cu",
        ),
    ],
)
