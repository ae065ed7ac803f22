"""Audits binaries that are loaded into one process."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.audit.elf import ElfFile, open_elf
from cccl_fix.audit.exposure import Exposure, describe, exposures
from cccl_fix.audit.results import PINNED_IMPORT, Audit, Fault, Instance
from cccl_fix.audit.sources import Sources
from cccl_fix.options import Options
from cccl_fix.system.interpreter import without_garbage_collection

_DEFAULTS = Options()


def audit(
    binaries: Sequence[str | os.PathLike[str]],
    *,
    source: str | os.PathLike[str] | None = None,
    options: Options = _DEFAULTS,
    thorough: bool = False,
    progress: api.Progress | None = None,
) -> Audit:
    """Reports the faults in `binaries`, which are given in load order.

    `source` is analyzed with `options`. With `thorough`, the code of every exported function is
    read, whatever the types of its parameters.
    """
    # The binary has the symbol, whichever kind of file declares it.
    options = replace(options, check_sources=True)
    # A link and its target are one library, which is loaded once.
    distinct: dict[str, str] = {}
    for path in binaries:
        distinct.setdefault(os.path.realpath(path), os.fspath(path))
    with without_garbage_collection(), ExitStack() as stack:
        files = [stack.enter_context(open_elf(path)) for path in distinct.values()]
        files.sort(key=lambda elf: not elf.is_executable)
        folder = None if source is None else os.fspath(source)
        sources = None
        if folder is not None:
            sources = Sources(api.check([folder], options, rehearse=False, progress=progress))
        described = tuple(map(describe, files))
        found: dict[str, Exposure] = {}
        for elf, binary in zip(files, described, strict=True):
            if progress:
                progress(f"Reading {elf.path}")
            for exposure in exposures(elf, binary, sources, thorough):
                found.setdefault(exposure.mangled, exposure)
        faults = list(_grouped(list(found.values()), files))
    faults.sort(key=lambda fault: (not fault.collides, fault.rule, fault.symbol))
    return Audit(described, tuple(faults), folder)


def _grouped(found: Sequence[Exposure], files: Sequence[ElfFile]) -> Iterator[Fault]:
    groups = defaultdict(list)
    for exposure in found:
        places = tuple([(finding.path, finding.start) for finding in exposure.sources])
        groups[exposure.rule, exposure.symbol, places].append(exposure)
    for group in groups.values():
        instances = [_instance(exposure, files) for exposure in group]
        instances.sort(key=lambda instance: (not instance.overridden, instance.mangled))
        yield Fault(
            rule=group[0].rule,
            symbol=group[0].symbol,
            evidence=min(exposure.evidence for exposure in group),
            instances=tuple(instances),
            sources=group[0].sources,
        )


def _instance(exposure: Exposure, files: Sequence[ElfFile]) -> Instance:
    name = exposure.mangled
    if exposure.rule == PINNED_IMPORT:
        return Instance(name, name, tuple(elf.path for elf in files if name in elf.imports))
    holders = [elf for elf in files if name in elf.exports]
    if len(holders) == 1:
        return Instance(name, exposure.demangled, (holders[0].path,))
    overridden = []
    for elf in holders[1:]:
        if elf.looks_up(name) and not elf.is_executable:
            winner = next(other for other in holders if _can_bind(name, elf, other))
            if winner is not elf:
                overridden.append((elf.path, winner.path))
    paths = tuple([elf.path for elf in holders])
    return Instance(name, exposure.demangled, paths, tuple(overridden))


def _can_bind(name: str, user: ElfFile, provider: ElfFile) -> bool:
    wanted, offered = user.version_of(name), provider.version_of(name)
    return wanted is None or offered is None or wanted == offered
