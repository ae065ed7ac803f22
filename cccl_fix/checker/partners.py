"""Ties together the findings that have to be fixed in one step."""

import os
import re

from msgspec.structs import replace

from cccl_fix.analysis.dataflow.fixpoint import solve
from cccl_fix.analysis.kernels.interposition import Exposure
from cccl_fix.analysis.model import Model, shown
from cccl_fix.findings import Finding
from cccl_fix.rule import Fault

_PLACE = re.compile(r"\w:\d")


def with_partners(
    model: Model, findings: list[Finding], faults: list[list[Fault]]
) -> list[Finding]:
    """A fix is safe only if every partner, and every partner's partner, is safely fixed too.

    A hazard that names no place gets that of its finding.
    """

    def place(finding: Finding) -> str:
        return f"{os.path.relpath(finding.path, model.project.root)}:{finding.line}"

    exposures = [[fault.exposure for fault in group if fault.exposure] for group in faults]
    index_of = {exposure: index for index, group in enumerate(exposures) for exposure in group}
    partners = [[p for exposure in group for p in exposure.partners()] for group in exposures]
    linked = [sorted({index_of[p] for p in group if p in index_of}) for group in partners]
    blamed: dict[int, str] = {}
    for index, group in enumerate(partners):
        if absent := min((p for p in group if p not in index_of), key=_order, default=None):
            name, at = shown(absent.symbol), model.place(absent.subject, absent.token)
            blamed[index] = (
                f"its partner `{name}` at {at} is not fixed in this run, and stays shared"
            )
    unsafe = dict.fromkeys(
        [*(i for i, f in enumerate(findings) if not f.fix or f.fix.hazards), *blamed]
    )

    def drag_down(index: int) -> list[int]:
        fresh = [other for other in linked[index] if other not in unsafe]
        unsafe.update(dict.fromkeys(fresh))
        reason = f"its partner `{findings[index].symbol}` at {place(findings[index])} "
        reason += "has no safe fix, and stays shared"
        blamed.update(dict.fromkeys(fresh, reason))
        return fresh

    solve(list(unsafe), drag_down)
    result = []
    for index, finding in enumerate(findings):
        if fix := finding.fix:
            others = (findings[other] for other in linked[index] if other != index)
            fingerprints = tuple(sorted(other.fingerprint for other in others if other.fix))
            hazards = (*fix.hazards, blamed[index]) if index in blamed else fix.hazards
            hazards = tuple(h if _PLACE.search(h) else f"{h} ({place(finding)})" for h in hazards)
            finding = replace(finding, fix=replace(fix, hazards=hazards), partners=fingerprints)
        result.append(finding)
    return result


def _order(exposure: Exposure) -> tuple[str, str]:
    return exposure.kind, exposure.symbol
