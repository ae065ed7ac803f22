"""Finds and fixes linkage faults in C++/CUDA headers."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cccl_fix.api import check, fix
    from cccl_fix.errors import CcclFixError
    from cccl_fix.findings import Finding, Outcome, Report
    from cccl_fix.options import Options

__all__ = ["CcclFixError", "Finding", "Options", "Outcome", "Report", "check", "fix"]


def __getattr__(name: str) -> object:
    """Imports late, so that `cccl-fix --help` does not wait for the analyzer."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(
        import_module("cccl_fix.errors" if name == "CcclFixError" else "cccl_fix.api"), name
    )
