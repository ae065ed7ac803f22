"""A branch with one verified commit per rule."""

from cccl_fix.migrate.results import Commit, Migration, Refusal
from cccl_fix.migrate.run import migrate

__all__ = ["Commit", "Migration", "Refusal", "migrate"]
