"""The faults in the objects that no finding names."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.builds import Builds
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.checker.rules import selected_rules
from cccl_fix.checker.suppressing import Suppressor
from cccl_fix.facts.declarations import Declaration
from cccl_fix.findings import Finding
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.proof.naming import is_named, scopes_of, shown
from cccl_fix.proof.results import Compiled
from cccl_fix.rewrite.edits import Span
from cccl_fix.rule.definition import finding_at

_REPEATED = "definition-in-header"
_NO_FIX = "only the object shows it, so the analysis does not know where to edit"


class ObjectFault(NamedTuple):
    rule: str
    mangled: str
    message: str
    place: tuple[str, int]
    sources: tuple[str, ...]


def faults_in(
    objects: Sequence[tuple[str, Compiled]], findings: Sequence[Finding]
) -> list[ObjectFault]:
    """One for each place, less those that a finding names."""
    faults = {fault.place: fault for fault in (*_exported(objects), *_repeated(objects))}
    return [
        fault
        for fault in faults.values()
        if not any(is_named(fault.mangled, finding.symbol) for finding in findings)
        if not any((finding.path, finding.line) == fault.place for finding in findings)
    ]


def _exported(objects: Sequence[tuple[str, Compiled]]) -> Iterator[ObjectFault]:
    for source, compiled in objects:
        for export in compiled.exports:
            if place := compiled.places.get(export.mangled):
                name, how = os.path.basename(source), export.evidence.rstrip(".")
                message = f"{name} exports `{shown(export.mangled)}`. {how}"
                yield ObjectFault(export.rule, export.mangled, message, place, (source,))


def _repeated(objects: Sequence[tuple[str, Compiled]]) -> Iterator[ObjectFault]:
    definers: dict[tuple[str, tuple[str, int]], set[str]] = defaultdict(set)
    for source, compiled in objects:
        for name, place in compiled.places.items():
            if compiled.symbols[name].binding == "strong":
                definers[name, place].add(source)
    for (name, place), sources in definers.items():
        if len(sources) > 1:
            both = " and ".join(sorted(map(os.path.basename, sources))[:2])
            message = f"{both} each define `{shown(name)}`"
            yield ObjectFault(_REPEATED, name, message, place, tuple(sorted(sources)))


def as_findings(faults: Sequence[ObjectFault], model: Model) -> list[Finding]:
    """Those in checked code that nothing suppresses, and that can happen in this build."""
    selected = selected_rules(model.project.config)
    suppressor = Suppressor(model, selected)
    found = []
    for fault in (fault for fault in faults if fault.rule in selected):
        file = model.project.by_key.get(fault.place[0])
        if file and model.scope.reports(file) and _can_happen(model, fault, file):
            places = _places(model, fault, file)
            if not any(suppressor.covers(fault.rule, path, lines) for path, lines in places):
                found.append(_finding(model, fault, file))
    return found


def _declarations(model: Model, fault: ObjectFault, file: SourceFile) -> list[Declaration]:
    """A local static goes by its function."""
    for name in reversed(scopes_of(fault.mangled)[-2:]):
        named = model.reader.named(name, in_classes=True, within=model.graph.reach(file))
        if found := [each for each in named if each.kind in ("function", "variable")]:
            return found
    return []


def _can_happen(model: Model, fault: ObjectFault, file: SourceFile) -> bool:
    scope, declared = model.scope, _declarations(model, fault, file)
    if fault.rule == _REPEATED:
        sources = filter(None, map(model.project.by_key.get, fault.sources))
        return any(model.shared(Sharing).may_be_linked(*pair) for pair in combinations(sources, 2))
    if scope.why_in_no_library(file) or scope.leaves_to_sources(
        [file, *(d.file for d in declared)]
    ):
        return False
    entities = map(model.lookup.entity, declared)
    return not any(map(model.shared(Builds).cannot_export, entities))


def _places(model: Model, fault: ObjectFault, file: SourceFile) -> Iterator[tuple[str, range]]:
    """Where a comment may suppress it."""
    yield file.path, range(fault.place[1], fault.place[1] + 1)
    for each in _declarations(model, fault, file):
        first, name = (each.file.line_of(token.start) for token in (each.tokens[0], each.token))
        is_local = each.name != scopes_of(fault.mangled)[-1]
        last = each.file.line_of(each.extent.end) if is_local else name
        yield each.file.path, range(first, last + 1)
        if macro := each.generator:
            line = macro.file.line_of(macro.name_start)
            yield macro.file.path, range(line, line + 1)


def _finding(model: Model, fault: ObjectFault, file: SourceFile) -> Finding:
    lines = file.data.split(b"\n")[: fault.place[1]]
    end = sum(map(len, lines)) + len(lines) - 1
    span = Span(file, end - len(lines[-1].lstrip()), end - lines[-1].endswith(b"\r"))
    finding = finding_at(span, fault.rule, shown(fault.mangled), fault.message, "in an object")
    place = f"{fault.rule} {finding.identity} {model.project.place(file, span.start)}"
    return replace(
        finding,
        severity="error" if fault.rule == _REPEATED else "warning",
        no_fix_reason=_NO_FIX,
        identity=f"{fault.rule} {finding.identity}",
        fingerprint=sha256(os.fsencode(place)).hexdigest()[:32],
        proof=f"at fault in the object ({os.path.basename(fault.sources[0])})",
    )
