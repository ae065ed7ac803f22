"""An audit for a person to read."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from cccl_fix.audit.cuda import STATIC_RUNTIME
from cccl_fix.audit.remedies import remedies
from cccl_fix.audit.results import LAUNCH_CACHE, PINNED_IMPORT, Audit, Binary, BinaryFault
from cccl_fix.report.entries import caveat
from cccl_fix.report.paths import relative
from cccl_fix.report.terminal import Terminal, printable
from cccl_fix.wording import counted

_INDENT = "  "
_MOST_LISTED = 10
"""Of the findings that do not collide. An environment has hundreds."""


def render(audit: Audit, terminal: Terminal, *, everything: bool = False) -> str:
    binaries = {binary.path: binary for binary in audit.binaries}
    latent = [fault for fault in audit.faults if not fault.collides]
    is_brief = audit.is_search and len(latent) > _MOST_LISTED and not everything
    listed = [fault for fault in audit.faults if fault.collides or not is_brief]
    blocks = [_fault(fault, audit, binaries, terminal) for fault in listed]
    if is_brief:
        blocks.append(_tally(latent, binaries, terminal))
    return "\n".join(map("".join, [*blocks, _summary(audit, terminal)]))


def _fault(
    fault: BinaryFault, audit: Audit, binaries: dict[str, Binary], terminal: Terminal
) -> Iterator[str]:
    label, style = ("collision", "bold red") if fault.collides else ("exported", "bold yellow")
    if fault.rule == PINNED_IMPORT:
        label = "pinned"
    symbol = terminal.paint(printable(fault.symbol), "bold")
    yield f"{terminal.paint(f'{label}:', style)} {symbol} [{fault.rule}]\n"
    yield terminal.paragraph(fault.evidence, _INDENT)
    for sentence in _whereabouts(fault, binaries):
        yield terminal.paragraph(sentence, _INDENT)
    for finding in fault.sources:
        place = printable(f"{relative(finding.path)}:{finding.line}:{finding.column}")
        yield f"{_INDENT}{terminal.paint('source:', 'bold cyan')} {place}\n"
        remedy = f"{finding.fix.title.rstrip('.')}. " if finding.fix else ""
        yield terminal.paragraph(f"{remedy}{caveat(finding)}".strip(), "  fix: ", "bold green")
    if audit.source is not None and not fault.sources:
        missing = (
            f"no such finding in {audit.source}. Is the binary older, or the header a dependency's?"
        )
        yield terminal.paragraph(missing, "  source: ", "bold cyan")


def _whereabouts(fault: BinaryFault, binaries: dict[str, Binary]) -> Iterator[str]:
    files = ", ".join(fault.files)
    many = len(fault.instances) > 1
    yield f"{counted(len(fault.instances), 'instance')}, in {files}." if many else f"In {files}."
    for pair in dict.fromkeys(pair for instance in fault.instances for pair in instance.overridden):
        loser, winner = (binaries[path] for path in pair)
        if fault.rule == LAUNCH_CACHE:
            yield (
                f"{_name(winner)} and {_name(loser)} share one copy, so the second to run can "
                "skip the set-up of its own kernel."
            )
            continue
        sentence = f"The copy in {_name(winner)} wins: {_name(loser)} uses it instead of its own"
        if not loser.runtime or not winner.runtime:
            yield f"{sentence}."
        elif loser.runtime == winner.runtime != STATIC_RUNTIME:
            yield f"{sentence}. They share one CUDA runtime, which can mask the fault."
        else:
            yield f"{sentence}, and each has its own CUDA runtime."


def _name(binary: Binary) -> str:
    return f"{binary.package} ({os.path.basename(binary.path)})" if binary.package else binary.path


def _tally(
    faults: Sequence[BinaryFault], binaries: dict[str, Binary], terminal: Terminal
) -> Iterator[str]:
    yield f"{len(faults)} findings collide with nothing here. --all lists them:\n"
    owners = (sorted({binaries[path].package or path for path in fault.files}) for fault in faults)
    for owner, count in Counter(chain.from_iterable(owners)).most_common():
        yield terminal.paragraph(f"{count} in {owner}", _INDENT)


def _summary(audit: Audit, terminal: Terminal) -> Iterator[str]:
    several = len(audit.binaries) > 1
    if not audit.is_search:
        if several:
            yield "Load order:\n"
        for number, binary in enumerate(audit.binaries, 1):
            label = f"{_INDENT}{number}. " if several else ""
            kind = "is an extension module, and " * binary.is_module
            yield terminal.paragraph(f"{binary.path} {kind}{_runtime(binary)}.", label)
    yield terminal.paint(_headline(audit), "bold") + "\n"
    for note in _notes(audit):
        yield terminal.paragraph(note, "note: ", "bold cyan")
    for step in remedies(audit):
        yield terminal.paragraph(step, "next: ", "bold green")


def _headline(audit: Audit) -> str:
    what = counted(len(audit.binaries), "file")
    if packages := {binary.package for binary in audit.binaries} - {None}:
        what += f" of {counted(len(packages), 'package')}"
    tally = counted(len(audit.faults), "finding") if audit.faults else "no findings"
    if len(audit.binaries) > 1 and audit.faults:
        count = sum(fault.collides for fault in audit.faults)
        tally += f", {counted(count, 'collision') if count else 'no collision'} among them"
    if audit.errors:
        tally += f", and {len(audit.errors)} could not be read"
    return f"Audited {what}: {tally}."


def _notes(audit: Audit) -> Iterator[str]:
    if not audit.binaries:
        yield "Nothing that was read is a CUDA library for Linux."
    elif audit.passed_over:
        yield f"Passed over {counted(audit.passed_over, 'ELF file')} with no CUDA runtime."
    if unread := [b.path for b in audit.binaries if b.runtime and not b.code_was_read]:
        yield (
            f"The machine code of {', '.join(unread)} was not read, which takes x86-64. Launch "
            "caches, and functions that take kernels or device symbols, are found there only with "
            "--source."
        )


def _runtime(binary: Binary) -> str:
    if binary.runtime == STATIC_RUNTIME:
        return "has its own CUDA runtime, linked statically"
    return f"uses the shared {binary.runtime}" if binary.runtime else "has no CUDA runtime"
