"""The marks that the CUDA toolchain leaves in a binary."""

import re

from cccl_fix.analysis.kernels.runtime import RUNTIME, SYMBOL_FUNCTIONS
from cccl_fix.binary.elf import ElfFile
from cccl_fix.binary.names import template_of
from cccl_fix.workspace.positions import decode

STATIC_RUNTIME = "static"
CLANG_STUB_PREFIX = "__device_stub__"
RDC_REGISTRATION = "__cudaRegisterLinkedBinary"
"""The device link step makes one such function for each object with relocatable device code."""

_MANGLED_STRING = re.compile(rb"_Z[\w.$\x80-\xff]++\0?")
_NVCC_STUB = re.compile(r"_Z\d+__device_stub__Z(\d+)(.+)")
_GENERATED = re.compile(r"__device_stub__Z|__wrapper__device_stub_|^_ZGV|^(__)?cuda[A-Z]")
_FUNCTION_TYPE = re.compile(r"Fv(?<!functionIFv)(?<!_handlerIFv)")  # Not within std::function.
_STANDARD = re.compile(r"_ZZ?N?K?(S[tabsiod]|9__gnu_cxx)")


def runtime_of(elf: ElfFile) -> str | None:
    """STATIC_RUNTIME, the name of the shared runtime, or None for a file that has neither."""
    is_linked_in = "__cudaRegisterFatBinary" not in elf.imports and all(
        _has_string(elf, text) for text in (b"cudaErrorCudartUnloading\0", b"libcuda.so.1\0")
    )
    if is_linked_in:
        return STATIC_RUNTIME
    shared = [name for name in elf.needed if name.startswith("libcudart")]
    if shared or any(name.startswith(("cuda", "__cuda")) for name in elf.imports):
        return shared[0] if shared else "libcudart"
    return None


def _has_string(elf: ElfFile, text: bytes) -> bool:
    return any(elf.data.find(text, part.first, part.end) >= 0 for part in elf.sections(".rodata"))


def registers_kernels(elf: ElfFile) -> bool:
    return bool(elf.sections(".nvFatBinSegment")) or "__cudaRegisterFatBinary" in elf.imports


def is_before_13(elf: ElfFile, runtime: str) -> bool:
    """CUDA 13 gave the plain names to the `_v2` functions, and launches through a new one."""
    if runtime == STATIC_RUNTIME:
        return _has_string(elf, b"cudaGetDeviceProperties_v2\0")
    if version := re.search(r"\.so\.(\d+)", runtime):
        return int(version[1]) < 13
    return not any(name.startswith("__cudaLaunchKernel") for name in elf.imports)


def may_use_kernels(elf: ElfFile, runtime: str) -> bool:
    """Many files only ask the runtime about devices, or allocate memory."""
    entries = (*RUNTIME, *SYMBOL_FUNCTIONS, "__cuda")
    return runtime == STATIC_RUNTIME or any(name.startswith(entries) for name in elf.imports)


def has_own_cxx_functions(elf: ElfFile) -> bool:
    return any(name.startswith("_Z") and not _STANDARD.match(name) for name in elf.functions)


def exported_kernels(elf: ElfFile) -> set[str]:
    """A kernel is registered under its symbol's name, so even a stripped file has that string."""
    if not registers_kernels(elf):
        return set()
    rodata = elf.sections(".rodata") if has_own_cxx_functions(elf) else []
    texts = (
        m[0] for part in rodata for m in _MANGLED_STRING.finditer(elf.data, part.first, part.end)
    )
    registered = {decode(text[:-1]) for text in texts if text.endswith(b"\0")}
    kernels = elf.functions.keys() & registered
    # The host compiler spells some template arguments otherwise, such as a `__device__` lambda.
    # Then the template must match, and registering takes the function's address.
    if templates := set(map(template_of, registered - kernels)) - {None}:
        addressed = elf.addressed_symbols() - kernels
        kernels.update(name for name in addressed if template_of(name) in templates)
    for name in elf.functions:
        if CLANG_STUB_PREFIX not in name:
            continue
        if stub := _NVCC_STUB.match(name):
            # Any string could equal the name of an `extern "C"` kernel. Its stub is the proof.
            kernels.add(stub[2][: int(stub[1])])
        elif not is_generated(name):
            kernels.add(name)  # With clang, the stub is the kernel's host symbol.
    return kernels & elf.functions.keys()


def has_function_type(name: str) -> bool:
    """Whether a mangled name holds a function type that a kernel could have."""
    if "__nv_dl_" in name:
        # nvcc names a `__device__` lambda by the type and the address of the function around it.
        return name.count("PFv") > name.count("XadL_Z")
    return _FUNCTION_TYPE.search(name) is not None


def is_generated(name: str) -> bool:
    """Whether this is a launch stub, the guard of a static, or part of the runtime itself."""
    return _GENERATED.search(name) is not None
