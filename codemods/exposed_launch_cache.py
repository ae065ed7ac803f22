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
    for static, set_up in model.shared(FixGroups).lone_flags:
        function, token, name = set_up.site.function, set_up.site.call.first, static.variable.name
        if not model.scope.why_in_no_library(function.file):
            symbol = function.qualified_name
            message = f"`{symbol}` configures a kernel as `{name}` says, and the process has one"
            span = Span(function.file, token.start, token.end)
            yield Fault(span, symbol, message, _needs_key, (), set_up.chain, f"guarded by {name}")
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


def _needs_key(_: FixBuilder) -> str:
    raise NoFixError("a source file defines the flag; key it by the kernel's address")


def _no_fix(_: FixBuilder) -> str:
    raise NoFixError("keep a flag for each kernel, or make the kernel a template argument")


RULE = Rule(
    name="exposed-launch-cache",
    summary='Libraries or translation units share a "configure once" flag, or other state of a '
    "kernel's set-up, although each has its own copy of the kernel.",
    symptom="In the second shared library or source file, a launch with more than 48 KB of shared "
    "memory gets `cudaErrorInvalidValue` (invalid argument). Or one library gets the occupancy or "
    "the PTX version of another.",
    errors=["cudaErrorInvalidValue", "kErrorInternal", "Error Internal"],
    cause="Each library has its own copy of a kernel. Each translation unit has one too, if it "
    "is `static` or, with nvcc 13, a template. But the whole process shares one flag, and one copy "
    "of an inline function that configures. The second copy of the kernel is therefore never "
    "configured. Hiding only the kernel can cause this fault.",
    scope="The flag may be passed to a helper, or be a static object whose constructor configures. "
    "A table of kernels counts too, and so does a set-up through a handle, such as "
    "`cuFuncSetAttribute`. A static that only receives the runtime's answers, such as a logger, "
    "does not.",
    error_when="One flag serves several kernels, so that only the first is configured.",
    cure="""
        Code that only queries the kernel is hidden. Where code configures the kernel, its free
        functions and variables become `static`. A variable template goes into an unnamed namespace
        instead, since nvcc 12.4 drops its `static`. The kernel is hidden in the same step.

        Class members can only be hidden, which separates libraries but not translation units. For
        those, a second finding offers to make the set-up and the launch use one stored address.
        """,
    unsafe_when="""
        - It is a class member's second fix, which stores the kernel's address.
        - The function or object holds other state, or other code uses it.
        - The flag also guards code that must not run twice.
        - A file launches the kernel and may rely on another file's set-up.
        - A static member is defined in a source file.
        - Libraries would still share the kernel.
        - A hazard of `exposed-kernel-pointer` applies.
        """,
    no_fix_when="One flag serves several kernels, a source file defines the flag, or "
    "`std::call_once` or `std::function` runs a member's lambda.",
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
