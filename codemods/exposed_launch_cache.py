from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Fault,
    FixBuilder,
    FixGroups,
    Invalid,
    Model,
    NoFixError,
    Rule,
    Span,
    Valid,
    exposure_fault,
    exposures,
    hide,
    keep_one_address,
    shared_flags,
)


def check(model: Model) -> Iterator[Fault]:
    for found in exposures(model, "cache"):
        sharers = "sources" if found.needs_static else "libraries"
        message = f"`{found.symbol}` {found.detail}, and all {sharers} share it"
        yield exposure_fault(found, message, hide)
    for split in model.shared(FixGroups).splits():
        function, token, kernel = (
            split.function,
            split.set_up.site.call.first,
            split.kernel.first.name,
        )
        if function.file.is_header and not model.scope.why_in_no_library(function.file):
            symbol = function.qualified_name
            message = f"`{symbol}` may configure another source's copy of `{kernel}`, hidden or not"
            span, fix = (
                Span(function.file, token.start, token.end),
                partial(keep_one_address, split=split),
            )
            chain, overload = split.set_up.chain, f"copies of {kernel}"
            yield Fault(span, symbol, message, fix, (), chain, overload, rests_on=[function])
    for flag in shared_flags(model):
        variable, holder = flag.static.variable, flag.static.holder
        symbol = f"{flag.function.qualified_name}::{variable.name}"
        first, second = flag.kernels
        message = (
            f"`{variable.name}` is one flag for `{first}` and `{second}`, so only one is configured"
        )
        span = Span(holder.file, variable.token.start, variable.token.end)
        yield Fault(
            span, symbol, message, _no_fix, (), flag.chain, "several kernels", is_error=True
        )


def _no_fix(_: FixBuilder) -> str:
    raise NoFixError("keep a flag for each kernel, or make the kernel a template argument")


RULE = Rule(
    name="exposed-launch-cache",
    summary='A "configure once" flag, or other state of a kernel\'s set-up, that libraries or '
    "sources share although each has its own copy of the kernel.",
    symptom="A launch that asks for more than 48 KB of shared memory gets `cudaErrorInvalidValue` "
    "(invalid argument) in the second shared library or source, or a library gets the occupancy "
    "or the PTX version of another.",
    errors=["cudaErrorInvalidValue", "kErrorInternal", "Error Internal"],
    cause="Each library has its own copy of a kernel, and so has each source if the kernel is "
    '`static` or, with nvcc 13, a template. A "configure once" flag, or an inline function that '
    "configures, is one for the whole process. So the second copy is never configured. Hiding a "
    "kernel without these causes the fault. A static that an answer only flows into, such as a "
    "logger, is not reported. A table of kernels, a set-up through a handle such as "
    "`cuFuncSetAttribute`, and one flag that serves several kernels are.",
    cure="Hidden visibility, where the call only asks about the kernel. Where it configures, "
    "`static` on each free function and variable of the set-up. Members are hidden, which cures "
    "libraries; for sources, a second finding has set-up and launch share one address. The kernel "
    "is hidden in the same step. A variable template goes in an unnamed namespace, since nvcc 12.4 "
    "drops its `static`.",
    unsafe_when="The fix is the shared address; the function or the object holds other state too; "
    "other code reads the flag; a source launches the kernel and may rely on another's set-up; a "
    "static member is defined in a source file; its kernel stays shared; or a hazard of "
    "`exposed-kernel-pointer` applies. There is no fix for a member whose lambda `std::call_once` "
    "or `std::function` runs.",
    error_when="One flag serves several kernels.",
    check=check,
    examines="exports",
    invalid=[
        Invalid(
            """
            template <class T>
            static __global__ void tile(T* items) { items[0] = T{}; }

            template <class T>
            void run(T* items)
            {
              static bool configured = false;
              if (!configured) {
                cudaFuncSetAttribute(tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
                configured = true;
              }
              tile<<<1, 1, 65536>>>(items);
            }
            """,
            fix={"void run": "static void run"},
        ),
        Invalid(
            """
            template <class T>
            static __global__ void tile(T* items) { items[0] = T{}; }

            inline void prepare() { cudaFuncSetCacheConfig(tile<int>, cudaFuncCachePreferL1); }
            """,
            fix={"inline void": "static inline void"},
        ),
    ],
    valid=[
        Valid("""
            template <class T>
            static __global__ void tile(T* items) { items[0] = T{}; }

            inline void run(int* items)
            {
              cudaFuncSetCacheConfig(tile<int>, cudaFuncCachePreferL1);
              tile<<<1, 1>>>(items);
            }
            """),
        Valid("inline int next_id() { static int last = 0; return ++last; }"),
    ],
)
