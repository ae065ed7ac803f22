"""What the reader of an audit can do about it."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.audit.results import REGISTRATION, Audit, CudaLibrary
from cccl_fix.report.paths import relative
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, is_inside, suffix_of

HIDE = "-Xcompiler=-fvisibility=hidden"
# The linker leaves a unique object to the dynamic linker, even under -Bsymbolic.
KEEP_OWN_COPIES = "-Xcompiler=-fno-gnu-unique -Xlinker=-Bsymbolic"
# `--exclude-libs` would do only if the device link step's object were in the static library.
BIND_TO_ITSELF = "-Xlinker=-Bsymbolic"


class Remedy(NamedTuple):
    text: str
    command: str = ""
    """It is printed on one line, to be copied."""


def remedies(audit: Audit) -> Iterator[Remedy]:
    lacking = (fault.library for fault in audit.faults if fault.library and fault.library.missing)
    yield from dict.fromkeys(map(_upgrade, lacking))
    yield from map(Remedy, _advice(audit))


def _advice(audit: Audit) -> Iterator[str]:
    if any(fault.rule == REGISTRATION for fault in audit.faults):
        yield (
            f"give `{HIDE}` to the device link step (`nvcc -dlink`) of each file that has the "
            "static library. CMake's `CUDA_VISIBILITY_PRESET` does not reach that step. Or link "
            f"each with `{BIND_TO_ITSELF}`."
        )
    yield from _for_headers(audit)
    packaged = {binary.path for binary in audit.binaries if binary.package}
    untraced = (fault for fault in audit.faults if not fault.sources)
    if any(fault.collides and packaged.intersection(fault.files) for fault in untraced):
        yield (
            "if you only install these packages, send this report to their makers. Until then, "
            "use the ones that collide in separate processes. Rebuilding one of two is enough."
        )


def _upgrade(library: CudaLibrary) -> Remedy:
    version = "the release that the file was built with"
    if library.needed_version:
        version = f"{library.needed_version} or later"
    if not library.requirement:
        return Remedy(f"upgrade {library.name} to {version}.")
    command = f"pip install --upgrade {shlex.quote(library.requirement)}"
    return Remedy(f"upgrade {library.package} to {version}:", command)


def _for_headers(audit: Audit) -> Iterator[str]:
    places = [finding.path for fault in audit.faults for finding in fault.sources]
    if places and audit.source is not None:
        option = "--check-sources " * any(suffix_of(path) in SOURCE_SUFFIXES for path in places)
        vendored = (each for each in audit.vendored if any(is_inside(p, each) for p in places))
        command = f"cccl-fix migrate {option}{shlex.join([audit.source, *map(relative, vendored)])}"
        yield f"`{command}`, then rebuild and audit again."
    faults = (f for f in audit.faults if f.rule != REGISTRATION and f.verdict != "broken")
    if not (untraced := [fault for fault in faults if not fault.sources]):
        return
    if any(not fault.library for fault in untraced):
        yield (
            f"if you build these files, give nvcc `{HIDE}`, which covers a dependency's headers "
            "too. A library then has to mark what it exports; if it cannot, build every file with "
            f"`{KEEP_OWN_COPIES}`, so that each uses its own copies."
        )
    if any(fault.library for fault in untraced):
        yield "for a pinned import, build with the oldest toolkit that has to load the file."
    yield (
        "to fix the headers, yours or a dependency's, run `cccl-fix --apply DIR` on their folder "
        "and rebuild. `--source DIR` shows the line and the fix of each finding."
    )
