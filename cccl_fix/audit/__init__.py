"""The same faults, seen in built libraries."""

from cccl_fix.audit.results import Audit, Binary, BinaryFault, CudaLibrary, Instance
from cccl_fix.audit.run import audit

__all__ = ["Audit", "Binary", "BinaryFault", "CudaLibrary", "Instance", "audit"]
