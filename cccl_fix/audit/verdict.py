"""The first lines of an audit's report: how bad it is, and where."""

from collections.abc import Iterable, Iterator

from cccl_fix.audit.results import VERDICTS, Audit, Binary, BinaryFault, Verdict
from cccl_fix.report.terminal import Terminal
from cccl_fix.wording import counted, listed

STYLES = {"error": "bold red", "warning": "bold yellow"}

_ROWS: dict[Verdict, tuple[str, str]] = {
    "broken": ("broken now", "A CUDA library lacks a function needed by"),
    "collision": ("colliding", "Symbols are shared between"),
    "pinned": ("only pinned", "An older CUDA library would break"),
    "exported": ("only exported", "Nothing here collides with"),
}


def verdict(audit: Audit, terminal: Terminal) -> Iterator[str]:
    """Each finding is counted in exactly one row."""
    yield terminal.paint(terminal.paragraph(_headline(audit)).rstrip(), "bold") + "\n"
    if not audit.faults:
        return
    binaries = {binary.path: binary for binary in audit.binaries}
    digits = len(f"{len(audit.faults):,}")
    for kind in VERDICTS:
        heading, meaning = _ROWS[kind]
        faults = [fault for fault in audit.faults if fault.verdict == kind]
        label = f"  {len(faults):>{digits},} {heading}"
        if faults:
            severity = faults[0].severity
            where = "these" if kind == "exported" else listed(owners(faults, binaries))
            text = f"{meaning} {where}."
            yield terminal.paragraph(text, f"{label} ({severity}): ", STYLES[severity], digits + 5)
        elif kind != "pinned":
            yield f"{label}\n"


def owners(faults: Iterable[BinaryFault], binaries: dict[str, Binary]) -> list[str]:
    """The packages that have these, and the files that belong to none."""
    return sorted({binaries[path].package or path for fault in faults for path in _parties(fault)})


def _parties(fault: BinaryFault) -> list[str]:
    """A file that only exports other instances of a template has no part in its collision."""
    pairs = (pair for instance in fault.instances for pair in instance.overridden)
    return [path for pair in pairs for path in pair] or fault.files


def _headline(audit: Audit) -> str:
    what = counted(len(audit.binaries), "file")
    if packages := {binary.package for binary in audit.binaries} - {None}:
        what += f" of {counted(len(packages), 'package')}"
    tally = counted(len(audit.faults), "finding") if audit.faults else "no findings"
    if unread := len(audit.errors) + len(audit.unread):
        tally += f", {'and' if audit.faults else 'but'} {counted(unread, 'file')} could not be read"
    return f"Audited {what}: {tally}."
