"""What the reader of an audit can do about it."""

import shlex
from collections.abc import Iterator

from cccl_fix.audit.results import PINNED_IMPORT, Audit
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, suffix_of

HIDE = "-Xcompiler=-fvisibility=hidden"
# The linker leaves a unique object to the dynamic linker, even under -Bsymbolic.
KEEP_OWN_COPIES = "-Xcompiler=-fno-gnu-unique -Xlinker=-Bsymbolic"


def remedies(audit: Audit) -> Iterator[str]:
    places = [finding.path for fault in audit.faults for finding in fault.sources]
    if places and audit.source is not None:
        option = "--check-sources " * any(suffix_of(path) in SOURCE_SUFFIXES for path in places)
        command = f"cccl-fix migrate {option}{shlex.quote(audit.source)}"
        yield f"`{command}`, then rebuild and audit again."
    if not (untraced := [fault for fault in audit.faults if not fault.sources]):
        return
    if any(fault.rule != PINNED_IMPORT for fault in untraced):
        yield (
            f"if you build these files, give nvcc `{HIDE}`, which covers a dependency's headers "
            "too. A library then has to mark what it exports; if it cannot, build every file with "
            f"`{KEEP_OWN_COPIES}`, so that each uses its own copies."
        )
    if any(fault.rule == PINNED_IMPORT for fault in untraced):
        yield "for a pinned import, build with the oldest toolkit that has to load the file."
    yield (
        "to fix the headers, yours or a dependency's, run `cccl-fix --apply DIR` on their folder "
        "and rebuild. `--source DIR` shows the line and the fix of each finding."
    )
    packaged = {binary.path for binary in audit.binaries if binary.package}
    if any(fault.collides and packaged.intersection(fault.files) for fault in untraced):
        yield (
            "if you only install these packages, send this report to their makers. Until then, "
            "use the ones that collide in separate processes."
        )
