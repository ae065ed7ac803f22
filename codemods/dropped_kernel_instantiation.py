from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Fault,
    FixBuilder,
    HostOnlyName,
    Invalid,
    Model,
    NoFixError,
    Rule,
    Valid,
    compiler_guard,
    discarded_launches,
    hazards_of_naming,
    host_only_instances,
    host_only_kernel_names,
    host_only_launcher_calls,
    launches_in_host_only_functions,
    span_of,
    spell,
    why_ambiguous,
)


def check(model: Model) -> Iterator[Fault]:
    for found in host_only_kernel_names(model):
        function, kernel = found.function, found.name.parts[-1]
        token = next(token for token in found.name.tokens if token.text == kernel)
        message = (
            f"`{function.name}` names `{kernel}` in the host pass only, "
            "so the kernel gets no device code"
        )
        span, fix = span_of(function.file, token), partial(_fix, found=found)
        yield Fault(span, function.qualified_name, message, fix, overload=kernel, is_error=True)
    for function, name, kernel in host_only_launcher_calls(model):
        helper, dropped = name.parts[-1], f"`{kernel}`" if kernel else "its kernel"
        message = (
            f"`{function.name}` calls `{helper}` in the host pass only, "
            f"so {dropped} gets no device code"
        )
        span = span_of(function.file, name.unqualified[0])
        refuse = partial(_refuse, helper=helper, kernel=kernel)
        yield Fault(span, function.qualified_name, message, refuse, overload=helper, is_error=True)
    for function, name, kernel in launches_in_host_only_functions(model):
        message = f"`{function.name}` is in the host pass only, so `{kernel}` gets no device code"
        span = span_of(function.file, name.unqualified[0])
        yield Fault(
            span, function.qualified_name, message, _unguard, overload=kernel, is_error=True
        )
    for instance, kernel in host_only_instances(model):
        message = f"only the host pass instantiates this, so `{kernel}` gets no device code"
        span, symbol = span_of(instance.file, instance.token), instance.qualified_name
        yield Fault(span, symbol, message, _unguard, overload=spell(instance.tokens), is_error=True)
    for function, name, kernel in discarded_launches(model):
        message = f"`if constexpr` keeps `{kernel}` from the device pass, so it gets no device code"
        span, refuse = span_of(function.file, name.unqualified[0]), partial(_hoist, kernel=kernel)
        yield Fault(span, function.qualified_name, message, refuse, overload=kernel, is_error=True)


def _hoist(_: FixBuilder, kernel: str) -> str:
    raise NoFixError(f"write `(void) {kernel}<...>;` outside the arm that is discarded")


def _unguard(_: FixBuilder) -> str:
    raise NoFixError("the guard is around the whole declaration, which the device pass has to see")


def _refuse(_: FixBuilder, helper: str, kernel: str) -> str:
    if not kernel:
        raise NoFixError("move the call to a host function that both passes see")
    raise NoFixError(
        f"`{helper}` chooses the template arguments; write `(void) {kernel}<...>;` before the guard"
    )


def _fix(builder: FixBuilder, found: HostOnlyName) -> str:
    file, tokens, at = found.function.file, found.name.tokens, found.place
    if reason := why_ambiguous(found.name, found.kernels, found.launch):
        raise NoFixError(reason)
    if found.out_of_scope:
        raise NoFixError(f"`{found.out_of_scope[0]}` is not in scope where both passes meet")
    if tokens[-1].macro or found.function.generator:
        raise NoFixError("a macro writes the kernel's name")
    builder.hazards += hazards_of_naming(builder.model, found)
    statement = f"(void) {' '.join(file.code[tokens[0].start : tokens[-1].end].split())};"
    guard = compiler_guard(builder.model, found)
    builder.insert_statement(file, at, statement, like=tokens[0].start, if_defined=guard)
    return f"add `{statement}` where both passes see it"


RULE = Rule(
    name="dropped-kernel-instantiation",
    summary="A function names a kernel template only in the host pass, "
    "directly or through other templates.",
    symptom="The code builds without a warning, and the launch fails with "
    "`cudaErrorInvalidDeviceFunction` or `named symbol not found`.",
    errors=["cudaErrorInvalidDeviceFunction", "cudaErrorSymbolNotFound"],
    cause="nvcc makes device code only for the instances of a kernel that the device pass sees. A "
    "guard such as `#ifndef __CUDA_ARCH__` or `NV_IF_TARGET(NV_IS_HOST, ...)` keeps the launch "
    "from that pass.",
    error_when="Always.",
    cure="It adds `(void) kernel<T>;` before the guard, or at the start of the function if the "
    "guard is inside a statement. If the guard also keeps the name from other compilers, the new "
    "line gets an `#ifdef`.",
    unsafe_when="Inside the guard, the name also stands under another `#if` or an `if constexpr`. "
    "Or the guard tests for a platform on which the kernel may not be declared. Or device code "
    "calls the function template, perhaps with types that the kernel does not take.",
    no_fix_when="The guard is an `if constexpr` or is around the whole declaration, "
    "another template names the kernel, the "
    "kernel is overloaded, or its template arguments are deduced or are declared inside the guard.",
    check=check,
    invalid=[
        Invalid(
            """
            template <class T>
            static __global__ void clear(T* item) { *item = T{}; }

            template <class T>
            __host__ __device__ void reset(T* item)
            {
              (void) item;
            #ifndef __CUDA_ARCH__
              clear<T><<<1, 1>>>(item);
            #endif
            }
            """,
            fix={"(void) item;": "(void) item;\n  (void) clear<T>;"},
        ),
        Invalid(
            """
            template <class T>
            static __global__ void clear(T* item) { *item = T{}; }

            template <class T>
            __host__ __device__ void reset(T* item)
            {
            #ifdef __CUDA_ARCH__
              *item = T{};
            #else
              clear<T><<<1, 1>>>(item);
            #endif
            }
            """,
            fix={"#ifdef": "  (void) clear<T>;\n#ifdef"},
        ),
    ],
    valid=[
        Valid("""
            template <class T>
            static __global__ void clear(T* item) { *item = T{}; }

            template <class T>
            void reset(T* item) { clear<T><<<1, 1>>>(item); }
            """),
        Valid("""
            static __global__ void clear(int* item) { *item = 0; }

            __host__ __device__ inline void reset(int* item)
            {
            #ifndef __CUDA_ARCH__
              clear<<<1, 1>>>(item);
            #endif
            }
            """),
    ],
)
