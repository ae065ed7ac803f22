"""The command with which the author of a pull request gets the review's safe fixes."""

import os
import shlex
from collections.abc import Iterator, Sequence

from cccl_fix.options import Options
from cccl_fix.review.checkout import ReviewedCheckout
from cccl_fix.workspace.layout import is_inside


def arguments(paths: Sequence[str], options: Options, checkout: ReviewedCheckout) -> list[str]:
    """Those that choose the same rules and files as the job did."""
    named = [os.path.relpath(path) for path in paths or [checkout.root]]
    return [*_flags(options, checkout), *([] if named == [os.curdir] else ["--", *named])]


def apply_command(chosen: Sequence[str], root: str, branch_point: str | None, base: str) -> str:
    """For the top of a clone of the branch, which has `branch_point` but may lack `base`."""
    steps = []
    if (folder := os.path.relpath(os.getcwd(), root)) != os.curdir:
        steps.append(f"cd {shlex.quote(os.path.join(os.curdir, folder))}")
    if not branch_point:
        steps.append(f"git fetch origin {base}")
    since = branch_point or f'"$(git merge-base HEAD {base})"'
    steps.append(f"cccl-fix --apply --changed-since {since} {shlex.join(chosen)}".rstrip())
    return " && ".join(steps)


def _flags(options: Options, checkout: ReviewedCheckout) -> Iterator[str]:
    """Without the build folder and the include folders that only the job's machine has."""
    if options.select is not None:
        yield f"--select={','.join(options.select)}"
    yield from (f"--extend-select={rule}" for rule in options.extend_select)
    yield from (f"--ignore={rule}" for rule in options.ignore)
    yield from (f"--exclude={glob}" for glob in options.exclude)
    yield from (f"-D{define}" for define in options.defines)
    for folder in map(os.path.realpath, options.include_dirs):
        if checkout.may_create(folder) and any(is_inside(p, folder) for p in checkout.files()):
            yield f"-I{os.path.relpath(folder)}"
    if options.cuda_headers is False:
        yield "--cuda-headers=none"
    if options.check_sources:
        yield "--check-sources"
    if options.force_inline:
        yield "--force-inline"
