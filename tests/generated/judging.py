"""What `--apply` did to each shape."""

from pathlib import Path

from tests import projects

WRONG = ("harmed", "false all-clear")


def judged(shapes, root, failures, unsafe=False):
    """Each shape, with its verdict and the builds in which it fails after the fix."""
    before = failures()
    left = projects.apply(root, unsafe=unsafe).remaining
    reported = {Path(entry.path).stem for entry in (*left.findings, *left.unanalyzed)}
    after = failures()
    for n, shape in enumerate(shapes):
        if after[n] - before[n]:
            verdict = "harmed"
        elif after[n]:
            verdict = "reported" if f"s{n}" in reported else "false all-clear"
        else:
            verdict = "cured" if before[n] else "sound"
        yield shape, verdict, sorted(after[n] - before[n] or after[n])
