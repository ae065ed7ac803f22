"""The same faults, seen in built libraries."""

from cccl_fix.audit.results import Audit, Binary, BinaryFault, Instance
from cccl_fix.audit.run import audit

__all__ = ["Audit", "Binary", "BinaryFault", "Instance", "audit"]
