from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    SHARE_STUBS,
    Fault,
    FixBuilder,
    Invalid,
    Model,
    NoFixError,
    Rule,
    Sharing,
    Span,
    Valid,
    declared_specializations,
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
    for declared, body in declared_specializations(model):
        token = declared.token
        yield Fault(
            Span(declared.file, token.start, token.end),
            declared.qualified_name,
            f"only {body.file.name} has the body of this instance of `{declared.name}`, {_FAILS}",
            _no_fix,
            evidence=[step(body.file, body.token, "its body is here")],
            build_flag=SHARE_STUBS,
            overload=spell(declared.tokens[declared.tokens.index(token) :]),
            is_cleared=shares_stubs(model, declared.file),
        )


def _no_fix(_: FixBuilder) -> str:
    raise NoFixError("launch the specialization through a function in the source that has its body")


RULE = Rule(
    name="kernel-without-body",
    summary="A translation unit uses a kernel template or its specialization without seeing the "
    "body, or the kernel is declared `extern template`.",
    symptom="Code that linked with CUDA 12 gets warning 20280 from nvcc 13, and then `undefined "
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
    "code (RDC) is on. So one translation unit cannot link to another's instance.",
    scope="A file is not reported if the build shows that it and the file with the body use RDC or "
    "`-static-global-template-stub=false`. If it is unclear whether a file instantiates the "
    'kernel, the finding says "may use".',
    error_when="A file certainly uses the kernel, or has the `extern template`.",
    cure="If the body is in a header, each file that lacks it includes that header. If it is in a "
    "source file, it moves to the header that declares the kernel, with the includes that it "
    "needs. It is guarded by `__CUDACC__` if a host compiler may read it there. An `extern "
    "template` is dropped. Explicit instantiations and launches stay.",
    unsafe_when="Always, since each translation unit then compiles its own copy of the kernel.",
    no_fix_when="The body uses something that only its source file sees, one file specializes the "
    "kernel or configures it for the others, or a host compiler builds the use. Then launch the "
    "kernel from a plain host function beside its body, and let the other files call that.",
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
