"""In which targets a function is host code or device code."""

from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import ANY_DEVICE, ANY_HOST, NVCC


def is_host_code(declaration: Declaration) -> bool:
    """Whether it has a body that some host compilation may compile."""
    if not declaration.is_definition or not (
        declaration.kind == "function" or declaration.is_closure
    ):
        return False
    specifiers = declaration.specifiers
    device_only = specifiers.maybe(Specifier.KERNEL) | specifiers.maybe(
        Specifier.DEVICE
    ) & ~specifiers.maybe(Specifier.HOST)
    where = declaration.presence.maybe
    # A plain C++ compiler sees these keywords defined away, which makes nothing host code.
    where &= NVCC if where & NVCC else ANY_HOST
    return bool(where & ANY_HOST & ~device_only)


def device_targets(declaration: Declaration) -> int:
    """The device passes that compile its body."""
    specifiers = declaration.specifiers
    on_device = specifiers.maybe(Specifier.KERNEL) | specifiers.maybe(Specifier.DEVICE)
    return on_device & declaration.presence.maybe & ANY_DEVICE if declaration.is_definition else 0


def host_device_targets(declaration: Declaration) -> int:
    """The device passes in which it is `__host__ __device__`."""
    return device_targets(declaration) & declaration.specifiers.maybe(Specifier.HOST)


def passes_to_compare(function: Declaration) -> int:
    """The device passes that may read its body in another way than the host pass does.

    They read host functions too, for the kernels that those instantiate.
    """
    if device_targets(function):
        return host_device_targets(function)
    arms = function.file.arms_within(function.token.start, function.last_token.end)
    return function.presence.maybe & ANY_DEVICE if any(True for _ in arms) else 0


def defines_function(declaration: Declaration) -> bool:
    """With a body, or with `= default`."""
    is_defaulted = [token.text for token in declaration.tokens[-2:]] == ["=", "default"]
    return declaration.kind == "function" and (declaration.is_definition or is_defaulted)
