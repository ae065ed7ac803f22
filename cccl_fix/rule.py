"""What a file in codemods/ declares, and what its check yields."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from cccl_fix.analysis.exposure import Exposure
from cccl_fix.analysis.model import Model, shown
from cccl_fix.findings import Finding, Step
from cccl_fix.frontend.facts import Declaration
from cccl_fix.rewrite.builder import Remedy
from cccl_fix.rewrite.edits import Span
from cccl_fix.source.positions import column_number
from cccl_fix.source.tokens import Macro


class Draft(Struct, frozen=True):
    """A finding anywhere in the code read. The engine decides whether it is reported."""

    finding: Finding
    first_line: int = 0
    """Where its declaration starts, which a comment above that declaration covers."""
    passed_over: str = ""
    key: str = ""
    partners: dict[str, str] = {}
    """The keys and names of the drafts that have to be fixed together with this one."""


class Rule(Struct, frozen=True, kw_only=True):
    """A rule with its own manual page. `explain`, docs/rules.md and a test all read this text."""

    name: str
    summary: str
    symptom: str
    cause: str
    cure: str
    unsafe_when: str
    example: str
    """A header with the fault."""
    check: Callable[[Model], Iterable[Draft]]
    on_by_default: bool = True
    follows_kernels: bool = False
    """Such rules share most of their work, so they run in one process."""


def draft(
    span: Span,
    symbol: str,
    message: str,
    remedy: Remedy,
    evidence: Iterable[Step] = (),
    overload: str = "",
) -> Draft:
    """`overload` tells findings with one symbol apart, and has to survive moved code."""
    file = span.file
    start, end = file.stored_offset(span.start), file.stored_offset(span.end)
    finding = Finding(
        rule="",
        path=file.path,
        start=start,
        end=end,
        line=file.line_of(span.start),
        column=column_number(file.stored, start),
        symbol=shown(symbol),
        message=shown(message),
        evidence=tuple(evidence),
        fix=remedy.fix,
        no_fix_reason=remedy.no_fix_reason,
        identity=shown(f"{symbol}({overload})"),
    )
    return Draft(finding)


def name_span(subject: Declaration | Macro) -> Span:
    """Where an entity is reported: at its name, or at the #define that generates it."""
    macro = subject if isinstance(subject, Macro) else subject.generator
    if macro:
        return Span(macro.file, macro.name_start, macro.name_start + len(macro.name))
    assert isinstance(subject, Declaration)
    return Span(subject.file, subject.token.start, subject.token.end)


def exposure_draft(exposure: Exposure, message: str, remedy: Remedy) -> Draft:
    subject = exposure.subject
    span, token = name_span(subject), exposure.token
    if token is not subject.token:
        span = name_span(token.macro) if token.macro else Span(subject.file, token.start, token.end)
    entity = exposure.entity
    found = draft(span, exposure.symbol, message, remedy, exposure.evidence, entity.signature)
    partners = {p.key: shown(p.symbol) for p in exposure.partners if not p.passed_over}
    is_at_name = span.file is subject.file and span.start == subject.token.start
    first_line = span.file.line_of(subject.tokens[0].start) if is_at_name else 0
    return Draft(found.finding, first_line, exposure.passed_over, exposure.key, partners)
