"""Audits binaries that may be loaded into one process."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.audit.exposure import ExposedSymbol
from cccl_fix.audit.inputs import Binaries, Input
from cccl_fix.audit.library import LoadedObject, read_library
from cccl_fix.audit.loading import Loader
from cccl_fix.audit.results import PINNED_IMPORT, Audit, BinaryFault, Instance
from cccl_fix.audit.sources import SourceFindings
from cccl_fix.binary.elf import NotABinaryError
from cccl_fix.errors import CcclFixError
from cccl_fix.options import Options
from cccl_fix.system.interpreter import collect_new_garbage, without_garbage_collection
from cccl_fix.system.processes import Pool

_DEFAULTS = Options()
_FILES_WORTH_A_POOL = 8


def audit(
    binaries: Sequence[str | os.PathLike[str]],
    *,
    source: str | os.PathLike[str] | None = None,
    options: Options = _DEFAULTS,
    thorough: bool = False,
    progress: api.Progress | None = None,
) -> Audit:
    """Reports the faults in `binaries`: files in load order, folders and wheels.

    `source` is analyzed with `options`. With `thorough`, the code of every exported function is
    read, whatever the types of its parameters.
    """
    progress = progress or (lambda stage: None)
    progress("Looking for libraries")
    inputs = Binaries(os.fspath(path) for path in binaries)
    files, errors = inputs.files, inputs.errors
    folder = None if source is None else os.fspath(source)
    libraries = []
    with without_garbage_collection():
        sources = None
        if folder is not None:
            # The binary has the symbol, whichever kind of file declares it.
            options = replace(options, check_sources=True)
            sources = SourceFindings(
                api.check([folder], options, rehearse=False, progress=progress)
            )
        with closing(_read(files, sources, thorough)) as results:
            for number, file in enumerate(files, 1):
                progress(f"Reading {number} of {len(files)}: {os.path.basename(file.path)}")
                result = next(results)
                if isinstance(result, LoadedObject):
                    libraries.append(result)
                elif file.is_named:
                    raise result
                elif not isinstance(result, NotABinaryError):
                    errors.append(str(result))
        libraries.sort(key=lambda library: not library.is_executable)
        faults = sorted(_faults(libraries), key=lambda f: (not f.collides, f.rule, f.symbol))
    return Audit(
        binaries=tuple(library.binary for library in libraries if library.binary),
        faults=tuple(faults),
        source=folder,
        is_search=not files or not all(file.is_named for file in files),
        passed_over=sum(library.binary is None for library in libraries),
        errors=tuple(errors),
    )


def _read(
    files: Sequence[Input], sources: SourceFindings | None, thorough: bool
) -> Generator[LoadedObject | CcclFixError, None, None]:
    def read(file: Input) -> LoadedObject | CcclFixError:
        result = read_library(file, sources, thorough)
        collect_new_garbage()  # The tables of one file can take hundreds of megabytes.
        return result

    with closing(Pool(read)) as pool:
        yield from pool.map(files) if len(files) >= _FILES_WORTH_A_POOL else map(read, files)


def _faults(libraries: Sequence[LoadedObject]) -> Iterator[BinaryFault]:
    found: dict[str, ExposedSymbol] = {}
    holders = defaultdict(list)
    for library in libraries:
        for exposure in library.exposures:
            found.setdefault(exposure.mangled, exposure)
            if exposure.rule == PINNED_IMPORT:
                holders[exposure.mangled].append(library)
    for library in libraries:
        for name in library.exports.intersection(found):
            if found[name].rule != PINNED_IMPORT:
                holders[name].append(library)
    groups = defaultdict(list)
    for exposure in found.values():
        places = tuple([(finding.path, finding.start) for finding in exposure.sources])
        groups[exposure.rule, exposure.symbol, places].append(exposure)
    loader = Loader(libraries)
    for group in groups.values():
        instances = [_instance(exposure, holders[exposure.mangled], loader) for exposure in group]
        instances.sort(key=lambda instance: (not instance.overridden, instance.mangled))
        yield BinaryFault(
            rule=group[0].rule,
            symbol=group[0].symbol,
            evidence=min(exposure.evidence for exposure in group),
            instances=tuple(instances),
            sources=group[0].sources,
        )


def _instance(exposure: ExposedSymbol, holders: Sequence[LoadedObject], loader: Loader) -> Instance:
    pairs = loader.overridden(exposure.mangled, holders) if len(holders) > 1 else ()
    return Instance(
        exposure.mangled,
        exposure.demangled,
        tuple([library.path for library in holders]),
        tuple([(loser.path, winner.path) for loser, winner in pairs]),
    )
