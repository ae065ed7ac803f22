"""An audit for a person to read."""

import shlex
from collections.abc import Iterator

from cccl_fix.audit.cuda import STATIC_RUNTIME
from cccl_fix.audit.results import PINNED_IMPORT, Audit, Binary, Fault
from cccl_fix.report.entries import caveat
from cccl_fix.report.paths import relative
from cccl_fix.report.summary import counted
from cccl_fix.report.terminal import Terminal, printable
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, suffix_of

_INDENT = "  "


def render(audit: Audit, terminal: Terminal) -> str:
    blocks = ["".join(_fault(fault, audit, terminal)) for fault in audit.faults]
    return "\n".join([*blocks, "".join(_summary(audit, terminal))])


def _fault(fault: Fault, audit: Audit, terminal: Terminal) -> Iterator[str]:
    label, style = ("collision", "bold red") if fault.collides else ("exported", "bold yellow")
    if fault.rule == PINNED_IMPORT:
        label = "pinned"
    symbol = terminal.paint(printable(fault.symbol), "bold")
    yield f"{terminal.paint(f'{label}:', style)} {symbol} [{fault.rule}]\n"
    yield terminal.paragraph(fault.evidence, _INDENT)
    for sentence in _whereabouts(fault, audit):
        yield terminal.paragraph(sentence, _INDENT)
    for finding in fault.sources:
        place = printable(f"{relative(finding.path)}:{finding.line}:{finding.column}")
        yield f"{_INDENT}{terminal.paint('source:', 'bold cyan')} {place}\n"
        remedy = f"{finding.fix.title.rstrip('.')}. " if finding.fix else ""
        yield terminal.paragraph(f"{remedy}{caveat(finding)}".strip(), "  fix: ", "bold green")
    if audit.source is not None and not fault.sources:
        missing = f"no such finding in {audit.source}. Is the binary older, or from other sources?"
        yield terminal.paragraph(missing, "  source: ", "bold cyan")


def _whereabouts(fault: Fault, audit: Audit) -> Iterator[str]:
    holders = {path for instance in fault.instances for path in instance.files}
    files = ", ".join(binary.path for binary in audit.binaries if binary.path in holders)
    many = len(fault.instances) > 1
    yield f"{counted(len(fault.instances), 'instance')}, in {files}." if many else f"In {files}."
    runtimes = {binary.path: binary.runtime for binary in audit.binaries}
    pairs = dict.fromkeys(pair for instance in fault.instances for pair in instance.overridden)
    for loser, winner in pairs:
        sentence = f"The copy in {winner} wins: {loser} uses it instead of its own"
        if not runtimes[loser] or not runtimes[winner]:
            yield f"{sentence}."
        elif runtimes[loser] == runtimes[winner] != STATIC_RUNTIME:
            yield f"{sentence}. They share one CUDA runtime, which can mask the fault."
        else:
            yield f"{sentence}, and each has its own CUDA runtime."


def _summary(audit: Audit, terminal: Terminal) -> Iterator[str]:
    several = len(audit.binaries) > 1
    if several:
        yield "Load order:\n"
    for number, binary in enumerate(audit.binaries, 1):
        label = f"{_INDENT}{number}. " if several else ""
        yield terminal.paragraph(f"{binary.path} {_runtime(binary)}.", label)
    collisions = sum(fault.collides for fault in audit.faults)
    tally = counted(len(audit.faults), "finding") if audit.faults else "no findings"
    if several and audit.faults:
        tally += (
            f", {counted(collisions, 'collision') if collisions else 'no collision'} among them"
        )
    headline = f"Audited {counted(len(audit.binaries), 'file')}: {tally}."
    yield terminal.paint(headline, "bold") + "\n"
    if unread := [b.path for b in audit.binaries if b.runtime and not b.code_was_read]:
        note = (
            f"The machine code of {', '.join(unread)} was not read, which takes x86-64. "
            "Functions that take kernel pointers are found there only with --source."
        )
        yield terminal.paragraph(note, "note: ", "bold cyan")
    if audit.faults and audit.source is None:
        step = "--source DIR shows the line and the fix of each."
        yield terminal.paragraph(step, "next: ", "bold green")
    elif audit.source is not None and any(fault.sources for fault in audit.faults):
        suffixes = {suffix_of(found.path) for fault in audit.faults for found in fault.sources}
        option = "--check-sources " * bool(suffixes & SOURCE_SUFFIXES)
        command = f"cccl-fix migrate {option}{shlex.quote(audit.source)}"
        step = f"`{command}`, then rebuild and audit again."
        yield terminal.paragraph(step, "next: ", "bold green")


def _runtime(binary: Binary) -> str:
    if binary.runtime == STATIC_RUNTIME:
        return "has its own CUDA runtime, linked statically"
    return f"uses the shared {binary.runtime}" if binary.runtime else "has no CUDA runtime"
