"""Ties symbols to the analyzer's findings."""

import re
from collections import defaultdict
from collections.abc import Sequence

from cccl_fix.audit.results import DEVICE_SYMBOL, KERNEL, KERNEL_POINTER, LAUNCH_CACHE
from cccl_fix.binary.names import DemangledName, split_parameters, without_template_arguments
from cccl_fix.findings import Finding, Report
from cccl_fix.workspace.positions import decode

_LONGEST_DECLARATION = 1 << 14
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class SourceFindings:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._by_name: dict[str, list[Finding]] = defaultdict(list)
        words = set()
        for finding in report.findings:
            if finding.rule in (KERNEL, KERNEL_POINTER, LAUNCH_CACHE, DEVICE_SYMBOL):
                scopes = finding.symbol.split("::")
                self._by_name[scopes[-1]].append(finding)
                words.update([scope for scope in scopes if scope.isidentifier()][-1:])
        # A mangled name holds each identifier after its length. An `extern "C"` one is bare.
        self._words = words
        self._mangled = re.compile("|".join(re.escape(f"{len(w)}{w}") for w in words) or "(?!)")
        self._matches: dict[tuple[DemangledName, str | None], tuple[Finding, ...]] = {}

    def of_rule(self, rule: str) -> tuple[Finding, ...]:
        return tuple(finding for finding in self._report.findings if finding.rule == rule)

    def may_name(self, symbol: str) -> bool:
        """A quick test that saves demangling most symbols."""
        return symbol in self._words or self._mangled.search(symbol) is not None

    def of_symbol(self, name: DemangledName, rule: str | None) -> tuple[Finding, ...]:
        """`rule` is the one that the binary itself shows to be broken, if any."""
        if (name, rule) not in self._matches:
            self._matches[name, rule] = self._best_matches(name, rule)
        return self._matches[name, rule]

    def _best_matches(self, name: DemangledName, rule: str | None) -> tuple[Finding, ...]:
        ranked = defaultdict(list)
        for finding in self._by_name.get(name.scopes[-1], ()):
            skipped = _skipped_scopes(finding.symbol.split("::"), name.scopes)
            if skipped is None or rule not in (None, finding.rule):
                continue
            # With only the name to go by, it must not be a namesake in another namespace.
            is_certain = all(self._is_inline_namespace(scope, finding) for scope in skipped)
            if (is_certain or rule) and self._fits_parameters(finding, name):
                ranked[not is_certain, len(skipped)].append(finding)
        return tuple(ranked[min(ranked)]) if ranked else ()

    def _is_inline_namespace(self, scope: str, finding: Finding) -> bool:
        """The binary does not say. One that a macro opens is told by the version in its name."""
        opening = rb"(\binline\s+)?\bnamespace\s+%s\b" % re.escape(scope.encode())
        if written := re.search(opening, self._report.sources.get(finding.path, b"")):
            return written[1] is not None
        return any(character.isdigit() for character in scope)

    def _fits_parameters(self, finding: Finding, name: DemangledName) -> bool:
        """Overloads share a name, so their parameters are counted."""
        if finding.rule == LAUNCH_CACHE or name.parameters is None:
            is_c_function = len(name.scopes) == 1 and finding.rule != LAUNCH_CACHE
            return name.parameters is None and (finding.rule == LAUNCH_CACHE or is_c_function)
        data = self._report.sources.get(finding.path, b"")
        text = _COMMENT.sub("", decode(data[finding.end : finding.end + _LONGEST_DECLARATION]))
        text = without_template_arguments(re.split(r"[;{#](?!\})", text, maxsplit=1)[0]).lstrip()
        split = split_parameters(text[1:]) if text.startswith("(") else None
        if not split or any("..." in p or p.strip().rstrip("#").isupper() for p in split[0]):
            return True  # A pack or a macro stands for any number.
        return len(split[0]) == name.parameters


def _skipped_scopes(written: Sequence[str], linked: Sequence[str]) -> list[str] | None:
    """The scopes that only the linked name has, or None if it lacks one of the written name."""
    remaining = list(written)
    skipped = []
    for scope in reversed(linked):
        if remaining and remaining[-1] == scope:
            remaining.pop()
        else:
            skipped.append(scope)
    return None if remaining else skipped
