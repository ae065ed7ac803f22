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
    summary="A `__global__` function that is neither hidden nor internal.",
    symptom="A kernel launch returns `cudaSuccess` and the kernel never runs, or the launch gets "
    "`cudaErrorInvalidDeviceFunction`, once a second shared library uses the same kernel. For a "
    "kernel that is no template: `multiple definition` when two sources include its header.",
    errors=["cudaErrorInvalidDeviceFunction", "multiple definition of", "duplicate symbol:"],
    cause="Up to CUDA 12, nvcc exports the host stub of a kernel. The dynamic linker merges the "
    "stubs of two libraries (symbol interposition), so "
    "one library sets up the launch in its own runtime and the other's "
    "stub finds nothing to launch. nvcc 13 hides kernels by itself, but a header has to work with "
    "both.",
    cure="The project's kernel macro, if it has one that hides, or one that means `static` and no "
    "source needs another's copy. Else `static`, where only one source knows the kernel. Else "
    "hidden visibility, which a template gets from `#pragma GCC visibility`, since the attribute "
    "would draw a warning from nvcc 12. A kernel that is no template and is defined in a header "
    "becomes `static`.",
    unsafe_when="It is no template and is defined in a header that is not private to one source; "
    'some file declares the kernel without seeing its body; it is `extern "C"`, a version script '
    "names it, or it is otherwise looked up by name; its address is compared, is part of a type, "
    "or goes where it cannot be followed; its set-up stays shared; or the fix includes "
    "`support-header` in a file that NVRTC may compile. There is no fix if it or its scope is "
    "exported explicitly.",
    error_when="It is no template, and two sources of one program include its definition.",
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
