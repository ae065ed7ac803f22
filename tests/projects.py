"""Small projects for the tests, whose lines say which findings they expect.

`// expect: RULE` expects a safe fix, and `RULE unsafe` or `RULE no-fix` the other two outcomes.
"""

import re
import shutil
from pathlib import Path
from textwrap import dedent

from cccl_fix import api
from cccl_fix.options import Options

CASES = Path(__file__).with_name("cases")
_EXPECTATION = re.compile(rb"expect: ([a-z-]+)(?: (unsafe|no-fix))?")


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return root


def copy_case(name, root):
    return shutil.copytree(CASES / name, root, dirs_exist_ok=True)


def snapshot(root):
    files = (path for path in sorted(root.rglob("*")) if path.is_file())
    return {str(p.relative_to(root)): p.read_bytes() for p in files if ".git" not in p.parts}


def _options(options):
    return Options(**{"use_cache": False, "check_sources": True, **options})


def check(root, *paths, rehearse=True, **options):
    paths = [root / path for path in paths] or root
    return api.check(paths, _options(options), rehearse=rehearse)


def outcomes(report, root):
    def outcome(finding):
        return finding.fix.applicability if finding.fix else "no-fix"

    return {
        (str(Path(f.path).relative_to(root)), f.line, f.rule, outcome(f)) for f in report.findings
    }


def expected(root):
    return {
        (name, number, rule.decode(), outcome.decode() or "safe")
        for name, data in snapshot(root).items()
        for number, line in enumerate(data.split(b"\n"), 1)
        for rule, outcome in _EXPECTATION.findall(line)
    }


def assert_findings(root, *paths, **options):
    report = check(root, *paths, **options)
    found, wanted = outcomes(report, root), expected(root)
    details = [
        (f.line, f.symbol, f.fix.hazards if f.fix else f.no_fix_reason) for f in report.findings
    ]
    details = [d for d in details if d[0] in {line for _, line, _, _ in found - wanted}]
    assert found == wanted, (
        f"missed {sorted(wanted - found)}\nunexpected {sorted(found - wanted)}\n{details}"
    )
    assert report.unanalyzed == ()
    return report


def apply(root, *paths, unsafe=False, **options):
    """Fixes, and checks that a second run agrees with what was left and changes nothing."""
    paths = [root / path for path in paths] or root
    settings = _options(options)
    first = api.fix(paths, settings, unsafe=unsafe)
    second = api.fix(paths, settings, unsafe=unsafe)
    assert second.changes == (), [finding.symbol for finding in second.fixed]
    assert outcomes(second.remaining, root) == outcomes(first.remaining, root)
    return first
