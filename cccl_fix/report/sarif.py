"""SARIF 2.1.0, with the fields that GitHub's code scanning needs."""

import json
import os
from base64 import b64encode
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from cccl_fix.findings import Edit, Finding, Report
from cccl_fix.report.entries import (
    TOOL,
    as_text,
    caveat,
    edits_by_path,
    entries,
    explained,
    joined,
    position,
    whole_fixes,
)
from cccl_fix.report.manual import CAUSE, CURE, Page, pages
from cccl_fix.report.paths import relative
from cccl_fix.version import VERSION

Object = dict[str, object]

_BASE = "%SRCROOT%"
_DESCRIPTION_LIMIT = 1024


def render(report: Report) -> str:
    rules = [_rule(page) for page in pages().values()]
    fixes = whole_fixes(report)
    run = {
        "tool": {"driver": {"name": TOOL, "version": VERSION, "rules": rules}},
        "originalUriBaseIds": {_BASE: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(f, fixes.get(f.fingerprint), report) for f in entries(report)],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(page: Page) -> Object:
    cause, cure = page.sections[CAUSE], page.sections[CURE]
    return {
        "id": page.name,
        "shortDescription": {"text": page.summary},
        "fullDescription": {"text": cause[:_DESCRIPTION_LIMIT]},
        "help": {"text": f"{cause}\n\n{cure}"},
    }


def _result(finding: Finding, group: list[Finding] | None, report: Report) -> Object:
    region: Object = {"startLine": finding.line}
    if finding.column:
        region = _region(report.sources[finding.path], finding.start, finding.end)
    result: Object = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(explained(finding)),
        "locations": [_location(finding.path, region)],
        # Not primaryLocationLineHash: upload-sarif computes that, and warns of one that differs.
        "partialFingerprints": {f"{TOOL}/v1": finding.fingerprint},
    }
    if finding.evidence:
        result["relatedLocations"] = [
            {"id": n, "message": _message(s.text), **_location(s.path, {"startLine": s.line})}
            for n, s in enumerate(finding.evidence, 1)
        ]
    if finding.fix and group:
        result["fixes"] = [_fix(finding.fix.title, group, report)]
    return result


def _fix(title: str, group: list[Finding], report: Report) -> Object:
    caveats = dict.fromkeys(filter(None, map(caveat, group)))
    changes = [
        {
            "artifactLocation": _artifact(path),
            "replacements": _replacements(report.sources.get(path, b""), edits),
        }
        for path, edits in edits_by_path(group).items()
    ]
    return {
        "description": _message("\n".join([title, *caveats])),
        "artifactChanges": changes,
        "properties": {"applicability": "unsafe" if caveats else "safe"},
    }


def _replacements(data: bytes, edits: set[Edit]) -> list[Object]:
    replacements: list[Object] = []
    # Edits at one offset are joined, so that the result does not depend on a viewer's order.
    for _, together in groupby(sorted(edits), key=lambda edit: edit.start):
        edit = joined(data, set(together))
        text = as_text(edit.text)
        content = {"binary": b64encode(edit.text).decode()} if text is None else {"text": text}
        in_bytes = {"byteOffset": edit.start, "byteLength": edit.end - edit.start}
        region = _region(data, edit.start, edit.end) | in_bytes
        replacements.append({"deletedRegion": region, "insertedContent": content})
    return replacements


def _message(text: str) -> Object:
    """SARIF reads `[a](b)` as a link, and C++ has `operator[](int)`."""
    return {"text": text.replace("[", r"\[").replace("]", r"\]") if "](" in text else text}


def _location(path: str, region: Object) -> Object:
    return {"physicalLocation": {"artifactLocation": _artifact(path), "region": region}}


def _artifact(path: str) -> Object:
    return {"uri": quote(os.fsencode(relative(path))), "uriBaseId": _BASE}


def _region(data: bytes, start: int, end: int) -> Object:
    names = ("startLine", "startColumn", "endLine", "endColumn")
    return dict(zip(names, position(data, start) + position(data, end), strict=True))
