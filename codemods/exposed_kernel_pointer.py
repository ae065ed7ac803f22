from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    Exposure,
    Fault,
    Invalid,
    Model,
    Rule,
    Valid,
    exposure_fault,
    exposures,
    hide,
)


def check(model: Model) -> Iterator[Fault]:
    for found in exposures(model, "pointer"):
        start = f"`{found.symbol}` {found.detail}, and"
        yield exposure_fault(found, f"{start} another library's copy can replace it", hide)
        is_only_hidden = partial(_is_only_hidden, found)
        yield exposure_fault(found, f"{start} is not force-inlined", hide, is_only_hidden)


def _is_only_hidden(found: Exposure) -> bool:
    return not found.unmarked and found.can_force_inline


RULE = Rule(
    name="exposed-kernel-pointer",
    summary="An exported host function that hands a kernel pointer to the CUDA runtime, or that "
    "hands out a kernel's address.",
    symptom="A program with two CUDA shared libraries gets `cudaErrorInvalidDeviceFunction` or "
    "`cudaErrorMissingConfiguration` (invalid device function, `__global__` function call is not "
    "configured), or a wrong result. Each library works alone, and the failure may go away at "
    "`-O2`.",
    errors=["cudaErrorInvalidDeviceFunction", "cudaErrorMissingConfiguration"],
    cause="Each library that links the CUDA runtime statically, as nvcc does by default, has its "
    "own table of kernels. The dynamic linker keeps one copy of an exported template or inline "
    "function. When library B ends up in library A's copy, B's kernel is looked up in A's table. "
    "The pointer may come as a parameter, in a field of one, or in a field of `this`, and may pass "
    "through other functions on its way.",
    cure="Hidden visibility on the function's first declaration, so that each library keeps its "
    "own copy. A function that only its own source knows becomes `static`. A lambda or a local "
    "class is hidden through the function around it. A member template of a class template is "
    "force-inlined too, since clang 16 ignores its attribute. With `--force-inline` every such "
    "function is, also if it is hidden already, unless it is recursive, virtual or not inline.",
    unsafe_when="It has a static that is, or points to, mutable state, or reaches such state with "
    "internal linkage; some file declares it without seeing its body; its address is compared or "
    "is part of a type; a version script names it, or it may be looked up by name; a macro "
    "in its declaration is unknown; a function that hands out the kernel, or consumes it, stays "
    "shared; or the fix includes `support-header` in a file that NVRTC may compile. There is no "
    "fix if it or its scope is exported explicitly, if a header declares it `extern template`, or "
    "if hiding cannot cure it: it is virtual, `std::make_unique` calls it, or it is a member whose "
    "lambda goes into `std::function`.",
    check=check,
    examines="exports",
    invalid=[
        Invalid(
            """
            #define LIB_HIDDEN __attribute__((visibility("hidden")))

            template <class Kernel>
            int blocks_per_sm(Kernel kernel)
            {
              int blocks = 0;
              cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 128, 0);
              return blocks;
            }
            """,
            fix={"int blocks_per_sm": "LIB_HIDDEN int blocks_per_sm"},
        ),
        Invalid(
            """
            #define LIB_HIDDEN __attribute__((visibility("hidden")))

            template <class T>
            static __global__ void clear(T* item) { *item = T{}; }

            inline auto pick() { return &clear<int>; }
            """,
            fix={"inline auto": "LIB_HIDDEN inline auto"},
        ),
        Invalid(
            """
            #define LIB_HIDDEN __attribute__((visibility("hidden")))

            inline int launch(void (*kernel)())
            {
              static int launches = 0;
              kernel<<<1, 1>>>();
              return ++launches;
            }
            """,
            fix={"inline int": "LIB_HIDDEN inline int"},
            is_safe=False,
        ),
    ],
    valid=[
        Valid("template <class Kernel> static void launch(Kernel kernel) { kernel<<<1, 1>>>(); }"),
        Valid("template <class Function> void call(Function function) { function(); }"),
    ],
)
