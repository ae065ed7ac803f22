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
    summary="An exported host function hands a kernel pointer to the CUDA runtime, or hands out a "
    "kernel's address.",
    symptom="A program with two CUDA shared libraries gets `cudaErrorInvalidDeviceFunction` or "
    "`cudaErrorMissingConfiguration` (invalid device function, `__global__` function call is not "
    "configured), or a wrong result. Each library works alone, and the failure may go away at "
    "`-O2`.",
    errors=["cudaErrorInvalidDeviceFunction", "cudaErrorMissingConfiguration"],
    cause="Each library that links the CUDA runtime statically, as nvcc does by default, has its "
    "own table of kernels. The dynamic linker keeps one copy of an exported template or inline "
    "function (symbol interposition). When library B calls library A's copy, B's kernel is looked "
    "up in A's table.",
    scope="The pointer may come as a parameter, or in a field of a parameter or of `this`, and may "
    "pass through other functions.",
    cure="""
        It gives the function's first declaration hidden visibility, so that each library keeps its
        own copy. A function that only one translation unit knows becomes `static`. A lambda or a
        local class is hidden through the function around it.

        A member template of a class template is also force-inlined, since clang 16 ignores its
        attribute. `--force-inline` does that to every such function, even a hidden one, unless it
        is recursive, virtual or not inline.
        """,
    unsafe_when="""
        - The function has or reaches mutable static state, which hiding would split. A launch
          counter, for example, would count for each library separately.
        - A file declares it without seeing its body.
        - Its address is compared or is part of a type.
        - A version script lists it, or it may be looked up by name.
        - Its declaration has an unknown macro.
        - Another function that handles the same kernel would stay shared.
        - The fix includes `support-header` in a file that NVRTC may compile.
        """,
    no_fix_when="The function or its scope is exported explicitly, or a header declares it `extern "
    "template`. Hiding is also no cure if the call comes through other exported code: the function "
    "is virtual, a template of `std` or another class's destructor or implicit member calls it, or "
    "it is a member whose lambda goes into `std::function`.",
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
