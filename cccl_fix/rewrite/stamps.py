"""Ties each edit to the bytes that it was made for."""

import os
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Edit, Finding, Report
from cccl_fix.workspace.disk import ABSENT, digest_of


def stamped(report: Report) -> Report:
    """For the report of an analysis, whose `sources` are the bytes that the rules saw."""
    digests = {path: digest_of(data) for path, data in report.sources.items()}

    def edit(old: Edit) -> Edit:
        return replace(old, made_for=digests.get(old.path, ABSENT))

    def finding(old: Finding) -> Finding:
        if not old.fix:
            return old
        edits = tuple(map(edit, old.fix.edits))
        pragmas = tuple(replace(pragma, edit=edit(pragma.edit)) for pragma in old.fix.pragmas)
        return replace(old, fix=replace(old.fix, edits=edits, pragmas=pragmas))

    return replace(report, findings=tuple(map(finding, report.findings)))


def require_fit(edits: Iterable[Edit], sources: dict[str, bytes]) -> None:
    """Raises unless each was made for these very bytes, or creates a file that is not there."""
    digest = cache(lambda path: digest_of(sources[path]))
    for edit in edits:
        if edit.creates:
            fits = edit.path not in sources
        else:
            fits = edit.path in sources and edit.made_for == digest(edit.path)
        if not fits:
            name = os.path.relpath(edit.path)
            raise CcclFixError(f"a fix was made for other contents of {name}; run again")
