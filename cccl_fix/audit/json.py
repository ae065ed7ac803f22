"""An audit as one JSON object. docs/audit.md lists its fields."""

import json
from collections import Counter

from msgspec.structs import asdict

from cccl_fix.audit.results import VERDICTS, Audit, BinaryFault, Instance
from cccl_fix.findings import Finding
from cccl_fix.report.paths import relative


def render(audit: Audit) -> str:
    packages = {binary.path: binary.package for binary in audit.binaries}
    counts = Counter(fault.verdict for fault in audit.faults)
    document = {
        "verdict": {verdict: counts[verdict] for verdict in VERDICTS},
        "unread": [binary.path for binary in audit.unread],
        "binaries": [asdict(binary) for binary in audit.binaries],
        "findings": [_fault(fault, packages) for fault in audit.faults],
        "passed_over": audit.passed_over,
        "errors": audit.errors,
    }
    # Without `indent`, which is many times slower on a library's worth of symbols.
    return json.dumps(document) + "\n"


def _fault(fault: BinaryFault, packages: dict[str, str | None]) -> dict[str, object]:
    return {
        "rule": fault.rule,
        "symbol": fault.symbol,
        "verdict": fault.verdict,
        "severity": fault.severity,
        "collides": fault.collides,
        "packages": sorted({package for path in fault.files if (package := packages[path])}),
        "evidence": fault.evidence,
        "library": fault.library and asdict(fault.library),
        "sources": [_source(finding) for finding in fault.sources],
        "instances": [_instance(instance) for instance in fault.instances],
    }


def _instance(instance: Instance) -> dict[str, object]:
    overridden = [{"file": loser, "by": winner} for loser, winner in instance.overridden]
    return asdict(instance) | {"overridden": overridden}


def _source(finding: Finding) -> dict[str, object]:
    fix = finding.fix
    return {
        "path": relative(finding.path),
        "line": finding.line,
        "column": finding.column,
        "fix": fix and {"applicability": fix.applicability, "title": fix.title},
    }
