"""A stand-in for `api.check` that gives fixes of any shape on demand.

Each `WORD(name)` in a file is a finding:

    BAD      becomes GOOD
    WRAP     gets a line above and a line below
    INCLUDE  becomes GOOD, and shares an #include on line 1
    CREATE   the same, and the included file is created
    REMOTE   stays, and only gets that #include
    PAIR     becomes GOOD, together with each other PAIR of that name
    CLASH    replaces its whole line
    DROP     deletes its line
    RISKY    becomes GOOD, unsafely
    MANUAL   has no fix
"""

import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from cccl_fix.checker.changed import files_at, only_new
from cccl_fix.findings import Edit, Finding, Fix, Report
from cccl_fix.options import Options
from cccl_fix.rewrite.planning import plan
from cccl_fix.rewrite.stamps import stamped
from cccl_fix.workspace.positions import column_number, decode, line_number, newline_of

_FAULT = re.compile(rb"(BAD|WRAP|INCLUDE|CREATE|REMOTE|PAIR|CLASH|DROP|RISKY|MANUAL)\((.*?)\)")


def check(paths, options=Options(), contents=None):  # noqa: B008
    root = Path(paths[0])
    on_disk = {str(path): path.read_bytes() for path in sorted(root.rglob("*.cuh"))}
    sources = {p: data for p, data in (on_disk | (contents or {})).items() if data is not None}
    findings = _findings(root, sources)
    if options.changed_since:
        old = on_disk | files_at(options.changed_since, str(root), lambda p: p.endswith(".cuh"))
        findings = only_new(findings, _findings(root, old))
    return stamped(Report(root=str(root), findings=tuple(findings), sources=sources))


def applied(repository, unsafe=False):
    """The repository's contents with every fix made."""
    changes = plan(check([repository.root]), unsafe=unsafe).changes
    assert changes
    fixed = {str(Path(c.path).relative_to(repository.root)): c.new for c in changes}
    return repository.contents() | fixed


def _findings(root, sources):
    findings, copies = [], Counter()
    for path, data in sources.items():
        for match in _FAULT.finditer(data or b""):
            identity = decode(match[0])
            copies[path, identity] += 1
            finding = Finding(
                rule="exposed-kernel",
                path=path,
                start=match.start(),
                end=match.end(),
                line=line_number(data, match.start()),
                column=column_number(data, match.start()),
                symbol=decode(match[2]),
                message=f"{decode(match[2])} is exposed",
                fix=_fix(root, path, data, match),
                no_fix_reason="it is exported on purpose",
                identity=identity,
                fingerprint=f"{path} {identity} {copies[path, identity]}",
            )
            findings.append(finding)
    return [
        replace(f, partners=tuple(p.fingerprint for p in findings if p.identity == f.identity))
        if f.identity.startswith("PAIR")
        else f
        for f in findings
    ]


def _fix(root, path, data, match):
    newline = newline_of(data)
    start, end = data.rfind(b"\n", 0, match.start()) + 1, data.find(b"\n", match.end()) + 1
    good = Edit(path, *match.span(1), b"GOOD")
    include = Edit(path, 0, 0, b'#include "support.h"' + newline)
    above, below = (
        Edit(path, start, start, b"PUSH" + newline, 2),
        Edit(path, end, end, b"POP" + newline, 1),
    )
    edits = {
        b"WRAP": (above, good, below),
        b"INCLUDE": (include, good),
        b"REMOTE": (include,),
        b"CREATE": (include, good, Edit(f"{root}/support.h", 0, 0, b"// new\n", creates=True)),
        b"CLASH": (Edit(path, start, end, data[start:end].replace(b"CLASH", b"GOOD")),),
        b"DROP": (Edit(path, start, end, b""),),
    }.get(match[1], (good,))
    hazards = ("others link to it",) if match[1] == b"RISKY" else ()
    return None if match[1] == b"MANUAL" else Fix("Hide it", edits, hazards)


def filler(count, label="line"):
    return "".join(f"// {label} {n}\n" for n in range(count))
