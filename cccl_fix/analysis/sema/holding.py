"""Which written types can hold, or lead to, a kernel's address."""

from cccl_fix.analysis.kernels.runtime import KERNEL_HANDLES
from cccl_fix.facts.types import BUILTIN_TYPES, COMPUTED_TYPES, WrittenType

STATUSES = frozenset({"cudaError", "cudaError_t", "CUresult"})
_NARROW_INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32)]
_PLAIN_TYPES = (BUILTIN_TYPES - {"auto"}) | KERNEL_HANDLES | STATUSES
_PLAIN_TYPES |= {"cudaStream_t", "size_t", "dim3", *_NARROW_INTEGERS}


def can_hold_kernel(written: WrittenType) -> bool:
    """False for the types that plainly cannot."""
    if written.is_function_pointer or not written.name:
        return True
    if not written.pointers and not written.is_array and (element := written.element):
        return can_hold_kernel(element)
    name = written.name[-1]
    if name == "void":
        return bool(written.pointers)
    is_long = name != "double" and "long" in (name, *written.words)
    return name not in _PLAIN_TYPES or (is_long and not written.pointers)


def can_hold_address(written: WrittenType) -> bool:
    """Of a kernel or of anything else."""
    is_indirect = written.pointers or written.is_reference or written.element
    return bool(is_indirect) or can_hold_kernel(written)


def is_pointer_like(written: WrittenType) -> bool:
    """Whether it may be a pointer or a reference, and not an object that holds one."""
    name = "".join(written.name[-1:])
    is_indirect = bool(written.pointers) or written.is_reference
    return (
        is_indirect or name in {"auto", "iterator", *COMPUTED_TYPES} or name.lower().endswith("ptr")
    )
