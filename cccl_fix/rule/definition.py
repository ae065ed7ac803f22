"""What a file in codemods/ declares, and what its check yields."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from cccl_fix.analysis.kernels.interposition import Exposure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.builds import HIDE_BY_DEFAULT, NOT_EXPORTED
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Finding, Step
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import Span
from cccl_fix.rule.examples import Invalid, Valid
from cccl_fix.workspace.positions import column_number


class Fault(Struct, frozen=True):
    """What a check found. Its fix and its hazards are worked out only if it is reported."""

    span: Span
    symbol: str
    message: str
    fix: Callable[[FixBuilder], str]
    """Makes the edits and gives the fix's title, or raises NoFixError."""
    hazards: Iterable[str] = ()
    evidence: Iterable[Step] = ()
    overload: str = ""
    """Tells faults with one symbol apart. It has to survive moved code."""
    is_confirmed: Callable[[], bool] = lambda: True
    """Asked after every check has run, so that libclang works meanwhile."""
    exposure: Exposure | None = None
    """It names the partners with which this has to be fixed."""
    rests_on: Sequence[Declaration] = ()
    """Without an exposure, the declarations whose linkage or type libclang decides."""
    is_cleared: bool = False
    """The text shows it, and a whole unit or the build rules it out. It is not reported, and a
    suppression of it counts as used, since another machine may need that."""
    ruled_out: str = ""
    """Why it cannot happen in the build that `-p` names. It is then counted, and not reported."""
    build_flag: str = ""
    """An option of the compiler's that cures it too."""
    is_error: bool = False
    """It breaks a build or a result of the code that was read, with a supported toolkit."""


class Rule(Struct, frozen=True, kw_only=True):
    """A rule with its own manual page. `explain`, docs/rules.md and a test all read this text."""

    name: str
    summary: str
    symptom: str
    errors: Sequence[str] = ()
    """What `explain` looks for in a log: the name of an error of the runtime, or a part of what a
    tool prints. `...` stands for any text. Case and quotation marks do not count."""
    cause: str
    scope: str = ""
    """What else is reported, and what is not."""
    error_when: str = ""
    cure: str
    unsafe_when: str
    """Here and in the other sections, a line that starts with `- ` starts an item of a list."""
    no_fix_when: str = ""
    check: Callable[[Model], Iterable[Fault]]
    on_by_default: bool = True
    examines: Literal["exports", "calls", "constants"] = "calls"
    """A rule about exports passes over tests, examples and all else that is in no library.

    Those about constants run last, and workers divide the files for them by size, not by kernels.
    """
    invalid: Sequence[Invalid]
    """The manual shows the first, before and after its fix."""
    valid: Sequence[Valid]


def name_span(subject: Declaration | Macro) -> Span:
    """Where an entity is reported: at its name, or at the #define that generates it."""
    macro = subject if isinstance(subject, Macro) else subject.generator
    if macro:
        return Span(macro.file, macro.name_start, macro.name_start + len(macro.name))
    assert isinstance(subject, Declaration)
    return Span(subject.file, subject.token.start, subject.token.end)


def exposure_fault(
    exposure: Exposure,
    message: str,
    fix: Callable[[FixBuilder, Exposure], str],
    is_confirmed: Callable[[], bool] | None = None,
    *,
    is_error: bool = False,
) -> Fault:
    """Unless told otherwise, it stands if libclang agrees that an attribute is missing."""
    subject = exposure.subject
    span, token = name_span(subject), exposure.token
    if token is not subject.token:
        span = name_span(token.macro) if token.macro else Span(subject.file, token.start, token.end)
    return Fault(
        span,
        exposure.symbol,
        message,
        lambda builder: fix(builder, exposure),
        exposure.hazards(),
        exposure.evidence,
        exposure.entity.signature,
        is_confirmed or (lambda: bool(exposure.unmarked)),
        exposure,
        is_cleared=exposure.is_cleared,
        ruled_out=NOT_EXPORTED if exposure.is_ruled_out and not is_error else "",
        build_flag=HIDE_BY_DEFAULT if exposure.yields_to_flag and not is_error else "",
        is_error=is_error,
    )


def finding_at(span: Span, rule: str, symbol: str, message: str, overload: str) -> Finding:
    file = span.file
    start = file.stored_offset(span.start)
    return Finding(
        rule=rule,
        path=file.path,
        start=start,
        end=file.stored_offset(span.end),
        line=file.line_of(span.start),
        column=column_number(file.stored, start),
        symbol=symbol,
        message=message,
        identity=f"{symbol}({overload})",
    )
