from collections.abc import Iterator

from cccl_fix.rule import (
    Exposure,
    Fault,
    Invalid,
    Model,
    Rule,
    Sharing,
    Specifier,
    Valid,
    exposure_fault,
    exposures,
    has_vague_linkage,
    hide,
    make_internal,
)


def check(model: Model) -> Iterator[Fault]:
    for found in exposures(model, "kernel"):
        message = f"kernel `{found.symbol}` is exported, and another library's copy can replace it"
        if _needs_static(found):
            headers = (d.file for d in found.entity.definitions if d.file.is_header)
            is_error = any(map(model.shared(Sharing).is_defined_twice, headers))
            yield exposure_fault(found, message, make_internal, is_error=is_error)
        else:
            yield exposure_fault(found, message, hide)


def _needs_static(found: Exposure) -> bool:
    kernel = found.entity
    # Each source gets its own copy of a template, and the linker merges them.
    if has_vague_linkage(kernel):
        return False
    # `static` contradicts `extern`, and would take away the name that others look up.
    if (
        kernel.may(Specifier.EXTERN)
        or kernel.may(Specifier.EXTERN_C)
        or kernel.may(Specifier.FRIEND)
    ):
        return False
    # A weak definition may be repeated.
    if any(token.text.strip("_") == "weak" for d in kernel.declarations for token in d.tokens):
        return False
    return any(definition.file.is_header for definition in kernel.definitions)


RULE = Rule(
    name="exposed-kernel",
    summary="A `__global__` function is exported, so another library's copy can replace it.",
    symptom="Once a second shared library uses the same kernel, a launch returns `cudaSuccess` and "
    "the kernel never runs, or it gets `cudaErrorInvalidDeviceFunction`. A kernel that is not a "
    "template gets `multiple definition` when two files include its header.",
    errors=["cudaErrorInvalidDeviceFunction", "multiple definition of", "duplicate symbol:"],
    cause="Up to CUDA 12, nvcc exports a kernel's host stub. Through symbol interposition, library "
    "B calls library A's stub. B has prepared the launch in its own runtime, so A's finds nothing "
    "to launch. nvcc 13 hides kernels by itself, but a header has to work with both.",
    error_when="The kernel is not a template, and two translation units of one program include its "
    "definition.",
    cure="It uses your project's kernel macro if that hides the kernel, or if it means `static` "
    "and no translation unit needs another's copy. With no such macro, a kernel becomes `static` "
    "if only one source declares it, or if it is defined in a header and is not a template. Any "
    "other kernel is hidden. A template gets a pragma for that, since nvcc 12 warns about the "
    "attribute.",
    unsafe_when="""
        - The kernel is not a template, and is defined in a header that several files may include.
        - A file declares it without seeing its body.
        - It may be looked up by name, as when it is `extern "C"` or a version script lists it.
        - Its address is compared, is part of a type, or goes where cccl-fix cannot follow.
        - Libraries would still share a function or a flag that configures it.
        - A shared function sets one of its variables.
        - The fix includes `support-header` in a file that NVRTC may compile.
        """,
    no_fix_when="The kernel, its class or its namespace is exported explicitly.",
    check=check,
    examines="exports",
    invalid=[
        Invalid(
            """
            template <class T>
            __global__ void clear(T* items) { items[threadIdx.x] = T{}; }
            """,
            fix={
                "template": "#pragma GCC visibility push(hidden)\ntemplate",
                "T{}; }": "T{}; }\n#pragma GCC visibility pop",
            },
        ),
        Invalid(
            """
            #define LIB_HIDDEN __attribute__((visibility("hidden")))

            __global__ void clear(int* items) { items[threadIdx.x] = 0; }
            """,
            fix={"__global__": "__global__ LIB_HIDDEN"},
            path="example.cu",
        ),
    ],
    valid=[
        Valid("template <class T> static __global__ void clear(T* item) { *item = T{}; }"),
        Valid("""
            #pragma GCC visibility push(hidden)
            template <class T> __global__ void clear(T* item) { *item = T{}; }
            #pragma GCC visibility pop
            """),
    ],
)
