"""The results of a run. Paths are absolute, with links resolved; offsets count bytes."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

VENDORED = "vendored code"
"""A reason to pass over a file."""

UNANALYZED = "unanalyzed"
UNUSED_SUPPRESSION = "unused-suppression"

Severity = Literal["error", "warning"]
"""An error breaks a build or a result of this code. A warning needs more than was shown."""


class Edit(Struct, frozen=True, order=True):
    """Replaces `start:end` of a file. With `creates`, `text` is the whole of a new file."""

    path: str
    start: int
    end: int
    text: bytes
    rank: int = 0
    """Orders different insertions at one offset."""
    creates: bool = False
    made_for: bytes = b""
    """A digest of the whole file that the offsets count in. Planning refuses any other bytes."""


class WarningPragma(Struct, frozen=True):
    """A pragma that turns a compiler's warning off, directly above the code that needs it."""

    edit: Edit
    holds_until: int
    """The offset up to which it serves later code too."""


class Fix(Struct, frozen=True):
    """Edits that are applied together or not at all. Fixes may share equal edits."""

    title: str
    edits: tuple[Edit, ...]
    hazards: tuple[str, ...] = ()
    style: tuple[str, ...] = ()
    """What was chosen where the project has no macro, and which setting changes it."""
    pragmas: tuple[WarningPragma, ...] = ()
    """What it needs by itself. `edits` may hold one that serves several fixes instead."""

    @property
    def applicability(self) -> Literal["safe", "unsafe"]:
        return "unsafe" if self.hazards else "safe"


class Step(Struct, frozen=True):
    """One link in a finding's evidence."""

    path: str
    line: int
    text: str


class Finding(Struct, frozen=True, kw_only=True):
    rule: str
    path: str
    start: int
    end: int
    line: int
    column: int
    """Code points from 1, not counting a byte order mark."""
    symbol: str
    message: str
    severity: Severity = "warning"
    evidence: tuple[Step, ...] = ()
    judged_by: Literal["libclang", "text"] = "text"
    """Whether libclang had a valid declaration, or the written text stood in."""
    fix: Fix | None = None
    no_fix_reason: str = ""
    build_flag: str = ""
    """An option of the compiler's that cures it with no change to the source."""
    proof: str = ""
    """What the build's own compilers showed, if they were asked."""
    identity: str = ""
    """What is at fault, free of paths and lines, so that it survives moves and renames."""
    fingerprint: str = ""
    """A hash of `identity` that is unique within a report."""
    partners: tuple[str, ...] = ()
    """Fingerprints of the findings that must be fixed together with this one."""

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.fix.edits if self.fix else ()


def errors_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")


class Unanalyzed(Struct, frozen=True, order=True):
    """Code that could not be read, and that names something a rule cares about."""

    path: str
    line: int
    reason: str


class Dependency(Struct, frozen=True):
    """Another project, which the build compiles."""

    folder: str
    files: tuple[str, ...]
    """Those that the build reads."""
    findings: int = 0


class Summary(Struct, frozen=True, kw_only=True):
    """The limits of a run, so that an empty report claims no more than was read."""

    files_read: int = 0
    files_checked: int = 0
    files_named: int = 0
    """The files of code in the paths named, less those that are excluded."""
    files_passed_over: int = 0
    passed_over: dict[str, int] = {}
    """The files that some or all rules leave out, counted by reason, such as "vendored code"."""
    folders_to_name: tuple[str, ...] = ()
    """Those that are passed over unless they are named, the fullest first."""
    missing_dependencies: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    """What lies in the paths named and was not read, each with the reason."""
    whole_units: int = 0
    """The translation units that libclang parsed with their bodies."""
    cuda_headers: str = ""
    """The folder that it parsed them with."""
    unsettled: tuple[str, ...] = ()
    """The doubts that libclang was not able to settle, each with the reason."""
    ruled_out: dict[str, int] = {}
    """The faults that cannot happen in the build of `-p`, counted by reason."""
    unused_database: str = ""
    """A compile_commands.json that lies in a usual place, and was not given."""
    dependencies: tuple[Dependency, ...] = ()
    """Those that have findings."""
    compiled: tuple[str, ...] = ()
    """The sources that the build's own compilers were given."""
    not_compiled: tuple[str, ...] = ()
    """What they could not show, each with the reason."""


class ParsedUnit(Struct, frozen=True):
    """A whole translation unit that a report rests on."""

    purpose: str
    source: str
    switches: tuple[str, ...]
    key: str
    """Of its saved facts. Empty if libclang failed on it."""


class Report(Struct, frozen=True, kw_only=True):
    root: str
    findings: tuple[Finding, ...] = ()
    unanalyzed: tuple[Unanalyzed, ...] = ()
    summary: Summary = Summary()
    sources: dict[str, bytes] = {}
    """The bytes, as they were read, of each existing file that has a finding or an edit."""
    units: tuple[ParsedUnit, ...] = ()
    """A rehearsal of its fixes judges by the same ones."""
    fail_on: Severity = "warning"
    """The least severity that fails the run."""

    @property
    def is_clean(self) -> bool:
        return not self.findings and not self.unanalyzed

    @property
    def passes(self) -> bool:
        """Whether the command ends with status 0. Unanalyzed code counts as a warning."""
        if self.fail_on == "warning":
            return self.is_clean
        return all(finding.severity == "warning" for finding in self.findings)


class FileChange(Struct, frozen=True):
    """The whole of a file before and after. `old` is None for a new file."""

    path: str
    old: bytes | None
    new: bytes


class Plan(Struct, frozen=True):
    """The changes that a set of fixes adds up to."""

    changes: tuple[FileChange, ...] = ()
    fixed: tuple[Finding, ...] = ()
    deferred: tuple[Finding, ...] = ()
    """Fixes that overlap one in `fixed`, and have to wait for another pass."""
    edits: tuple[Edit, ...] = ()
    """Those of `fixed`, less the ones that cancel out."""


class Outcome(Struct, frozen=True):
    """What fixing did or would do, and what is left to report afterwards."""

    changes: tuple[FileChange, ...]
    fixed: tuple[Finding, ...]
    remaining: Report
