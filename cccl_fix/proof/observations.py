"""What the objects show of one finding, in the words of the proof's table."""

import os
from collections.abc import Sequence

from cccl_fix.binary.objects import NO_SYMBOL
from cccl_fix.findings import Finding
from cccl_fix.proof.naming import symbols_of
from cccl_fix.proof.results import Compiled, Trial

NOT_BUILT = "in no source that was built"
_COMPILED = "compiled only"


def of_fix(finding: Finding, trials: Sequence[Trial]) -> str:
    reading = [trial for trial in trials if finding.path in trial.after.read]
    for trial in reading:
        if change := _change(finding, trial):
            return _in(change, trial.source)
    return _in(_COMPILED, reading[0].source) if reading else NOT_BUILT


def of_unfixed(finding: Finding, objects: Sequence[tuple[str, Compiled]]) -> str:
    reading = [(source, each) for source, each in objects if finding.path in each.read]
    for source, compiled in reading if finding.rule.startswith("exposed-") else ():
        if any(
            compiled.symbols[name].is_exported for name in symbols_of(finding, compiled.symbols)
        ):
            return _in("exported, and not fixed", source)
    return _in(f"{_COMPILED}, and not fixed", reading[0][0]) if reading else NOT_BUILT


def _change(finding: Finding, trial: Trial) -> str:
    before, after = trial.before.symbols, trial.after.symbols
    for name in symbols_of(finding, before):
        old, new = before[name], after.get(name, NO_SYMBOL)
        if old.is_exported and not new.is_exported:
            return "exported before, and not after"
        if old.binding == "strong" and new.binding != "strong":
            return "a strong symbol before, and not after"
        if old.binding == "undefined" and new.binding != "undefined":
            return "undefined before, and defined after"
    was_local = any(before[name].binding == "local" for name in symbols_of(finding, before))
    is_shared = any(after[name].binding == "weak" for name in symbols_of(finding, after))
    was_shared = any(before[name].binding == "weak" for name in symbols_of(finding, before))
    return "local before, and merged after" if was_local and is_shared and not was_shared else ""


def _in(what: str, source: str) -> str:
    return f"{what} ({os.path.basename(source)})"
