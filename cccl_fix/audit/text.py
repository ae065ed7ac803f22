"""An audit for a person to read."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from cccl_fix.audit.cuda import STATIC_RUNTIME
from cccl_fix.audit.remedies import remedies
from cccl_fix.audit.results import LAUNCH_CACHE, OWN_RULES, REGISTRATION, Audit, Binary, BinaryFault
from cccl_fix.audit.verdict import STYLES, owners, verdict
from cccl_fix.findings import UNANALYZED
from cccl_fix.report.entries import caveat
from cccl_fix.report.paths import relative
from cccl_fix.report.terminal import Terminal, printable
from cccl_fix.wording import counted, listed

_INDENT = "  "
_MOST_LISTED = 10
"""Of the findings that are only exported. An environment has hundreds."""


def render(audit: Audit, terminal: Terminal, *, everything: bool = False) -> str:
    binaries = {binary.path: binary for binary in audit.binaries}
    exported = [fault for fault in audit.faults if fault.verdict == "exported"]
    is_brief = audit.is_search and len(exported) > _MOST_LISTED and not everything
    blocks = [verdict(audit, terminal)]
    for fault in audit.faults:
        if fault.verdict != "exported" or not is_brief:
            blocks.append(_fault(fault, audit, binaries, terminal))
    if is_brief:
        blocks.append(_tally(exported, binaries, terminal))
    blocks += [_unread(binary, audit, terminal) for binary in audit.unread]
    blocks.append(_summary(audit, terminal))
    return "\n".join(filter(None, map("".join, blocks)))


def _fault(
    fault: BinaryFault, audit: Audit, binaries: dict[str, Binary], terminal: Terminal
) -> Iterator[str]:
    label = terminal.paint(f"{fault.verdict}:", STYLES[fault.severity])
    subject = _name(binaries[fault.files[0]]) if fault.library else fault.symbol
    yield f"{label} {terminal.paint(printable(subject), 'bold')} [{fault.rule}]\n"
    yield terminal.paragraph(fault.evidence, _INDENT)
    for sentence in _whereabouts(fault, binaries):
        yield terminal.paragraph(sentence, _INDENT)
    for finding in fault.sources:
        place = printable(f"{relative(finding.path)}:{finding.line}:{finding.column}")
        yield f"{_INDENT}{terminal.paint('source:', 'bold cyan')} {place}\n"
        remedy = f"{finding.fix.title.rstrip('.')}. " if finding.fix else ""
        yield terminal.paragraph(f"{remedy}{caveat(finding)}".strip(), "  fix: ", "bold green")
    if audit.source is not None and not fault.sources and fault.rule not in OWN_RULES:
        missing = (
            f"no such finding in {audit.source}. The binary may be older. If the header is a "
            "dependency's, give that folder to --source."
        )
        yield terminal.paragraph(missing, "  source: ", "bold cyan")


def _whereabouts(fault: BinaryFault, binaries: dict[str, Binary]) -> Iterator[str]:
    files = ", ".join(fault.files)
    amount = counted(len(fault.instances), "import" if fault.library else "instance")
    yield f"{amount}, in {files}." if len(fault.instances) > 1 else f"In {files}."
    if fault.rule == REGISTRATION:
        names = listed([instance.mangled for instance in fault.instances])
        yield f"The source's name is part of the symbol: {names}."
    for pair in dict.fromkeys(pair for instance in fault.instances for pair in instance.overridden):
        loser, winner = (binaries[path] for path in pair)
        if fault.rule == LAUNCH_CACHE:
            yield (
                f"{_name(winner)} and {_name(loser)} share one copy, so the second to run can "
                "skip the set-up of its own kernel."
            )
            continue
        if fault.rule == REGISTRATION:
            yield (
                f"{_name(loser)} calls the copy in {_name(winner)}, so the kernels of its own "
                "device link are never registered, and their launches fail."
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
    yield f"{len(faults):,} findings are only exported. --all lists them:\n"
    # What several packages export has a line of its own, so that the lines add up.
    counts = Counter(" and ".join(owners([fault], binaries)) for fault in faults)
    for names, count in counts.most_common():
        yield terminal.paragraph(f"{count:,} in {names}", _INDENT)


def _unread(binary: Binary, audit: Audit, terminal: Terminal) -> Iterator[str]:
    cover = "--source finds them" if audit.source is None else "Those listed were found"
    label = terminal.paint("not read:", STYLES["error"])
    yield f"{label} {terminal.paint(printable(binary.path), 'bold')} [{UNANALYZED}]\n"
    yield terminal.paragraph(
        f"It registers kernels, and its machine code was not read: {binary.obstacle}. Launch "
        "caches, and functions that take kernels or device symbols, may be missed. "
        f"{cover} in the source, and `--ignore {UNANALYZED}` accepts the gap.",
        _INDENT,
    )


def _summary(audit: Audit, terminal: Terminal) -> Iterator[str]:
    several = len(audit.binaries) > 1
    if not audit.is_search:
        if several:
            yield "Load order:\n"
        for number, binary in enumerate(audit.binaries, 1):
            label = f"{_INDENT}{number}. " if several else ""
            kind = "is an extension module, and " * binary.is_module
            yield terminal.paragraph(f"{binary.path} {kind}{_runtime(binary)}.", label)
    for note in _notes(audit):
        yield terminal.paragraph(note, "note: ", "bold cyan")
    for step in remedies(audit):
        yield terminal.paragraph(step.text, "next: ", "bold green")
        if step.command:
            yield f"      {printable(step.command)}\n"


def _notes(audit: Audit) -> Iterator[str]:
    if not audit.binaries:
        yield "Nothing that was read is a CUDA library for Linux."
    elif audit.passed_over:
        yield f"Passed over {counted(audit.passed_over, 'ELF file')} with no CUDA runtime."
    for binary in audit.binaries:
        if binary.runtime and binary.obstacle and not binary.registers_kernels:
            yield f"The machine code of {binary.path} was not read: {binary.obstacle}."


def _runtime(binary: Binary) -> str:
    if binary.runtime == STATIC_RUNTIME:
        return "has its own CUDA runtime, linked statically"
    if binary.registers_kernels and not binary.runtime:
        return "has a CUDA runtime that was not recognized"
    return f"uses the shared {binary.runtime}" if binary.runtime else "has no CUDA runtime"
