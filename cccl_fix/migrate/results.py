"""The results of a migration."""

from msgspec import Struct

from cccl_fix.findings import Finding, Report


class Commit(Struct, frozen=True):
    id: str
    rule: str
    fixed: tuple[Finding, ...]
    """The rule's findings and their partners, at the lines that they had before the fix."""
    created: tuple[str, ...]


class Refusal(Struct, frozen=True):
    """A fix that was left out, with its partners."""

    findings: tuple[Finding, ...]
    reason: str
    output: str = ""
    """What the build said."""


class Migration(Struct, frozen=True, kw_only=True):
    top: str
    """The root of the work tree."""
    branch: str | None
    """None if there was nothing to commit."""
    commits: tuple[Commit, ...]
    refusals: tuple[Refusal, ...]
    remaining: Report
    """The findings at the tip of the branch, those of the refusals among them."""
    verify: str | None
    builds: int
    notes: tuple[str, ...]


def fault_key(finding: Finding) -> tuple[str, str, str]:
    """Stays the same when other fixes move the finding."""
    return finding.rule, finding.path, finding.identity or finding.fingerprint
