"""Audits binaries that may be loaded into one process."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.audit.exposure import ExposedSymbol
from cccl_fix.audit.imports import import_faults
from cccl_fix.audit.inputs import Binaries, Input
from cccl_fix.audit.library import LoadedObject, read_library
from cccl_fix.audit.loading import Loader
from cccl_fix.audit.results import OWN_RULES, REGISTRATION, VERDICTS, Audit, BinaryFault, Instance
from cccl_fix.audit.sources import SourceFindings
from cccl_fix.binary.elf import NotABinaryError
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION, VENDORED
from cccl_fix.options import Options
from cccl_fix.system.interpreter import collect_new_garbage, without_garbage_collection
from cccl_fix.system.processes import Pool
from cccl_fix.workspace.config import unknown_name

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

    `source` is analyzed with `options`, whose `ignore` applies to the binaries too. With
    `thorough`, the code of every exported function is read, whatever the types of its parameters.
    """
    if options.ignore:
        _check_names(options.ignore)
    progress = progress or (lambda stage: None)
    progress("Looking for libraries")
    inputs = Binaries(os.fspath(path) for path in binaries)
    files, errors = inputs.files, inputs.errors
    folder = None if source is None else os.fspath(source)
    libraries = []
    vendored: list[str] = []
    with without_garbage_collection():
        sources = None
        if folder is not None:
            # The binary has the symbol, whichever kind of file declares it.
            ignore = tuple(name for name in options.ignore if name not in OWN_RULES)
            for_source = replace(options, check_sources=True, ignore=ignore)
            report, vendored = _with_vendored_code(folder, for_source, progress)
            sources = SourceFindings(report)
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
        loader = Loader(libraries)
        faults = [*import_faults(libraries, loader, sources), *_export_faults(libraries, loader)]
    faults = [fault for fault in faults if fault.rule not in options.ignore]
    faults.sort(key=lambda fault: (VERDICTS.index(fault.verdict), fault.rule, fault.symbol))
    importers = {path for fault in faults if fault.library for path in fault.files}
    audited = [each.binary for each in libraries if each.is_audited or each.path in importers]
    unread = [binary for binary in audited if binary.registers_kernels and binary.obstacle]
    return Audit(
        binaries=tuple(audited),
        faults=tuple(faults),
        source=folder,
        vendored=tuple(vendored),
        is_search=not files or not all(file.is_named for file in files),
        passed_over=len(libraries) - len(audited),
        errors=tuple(errors),
        unread=() if UNANALYZED in options.ignore else tuple(unread),
    )


def _with_vendored_code(
    folder: str, options: Options, progress: api.Progress
) -> tuple[api.Report, list[str]]:
    """A binary holds that code too. It also gives the folders that had to be named for it."""
    named: list[str] = []
    while True:
        report = api.check([folder, *named], options, rehearse=False, progress=progress)
        more = [each for each in report.summary.folders_to_name if each not in named]
        if not more or not report.summary.passed_over.get(VENDORED):
            return report, named
        named += more


def _check_names(ignored: Sequence[str]) -> None:
    from cccl_fix.checker.rules import all_rules  # It loads the whole analysis.

    for name in ignored:
        known = (*all_rules(), *OWN_RULES, UNANALYZED, UNUSED_SUPPRESSION)
        if name not in known:
            raise unknown_name("rule", name, known)


def _read(
    files: Sequence[Input], sources: SourceFindings | None, thorough: bool
) -> Generator[LoadedObject | CcclFixError, None, None]:
    def read(file: Input) -> LoadedObject | CcclFixError:
        result = read_library(file, sources, thorough)
        collect_new_garbage()  # The tables of one file can take hundreds of megabytes.
        return result

    with closing(Pool(read)) as pool:
        yield from pool.map(files) if len(files) >= _FILES_WORTH_A_POOL else map(read, files)


def _export_faults(libraries: Sequence[LoadedObject], loader: Loader) -> Iterator[BinaryFault]:
    found: dict[str, ExposedSymbol] = {}
    holders = defaultdict(list)
    for library in libraries:
        for exposure in library.exposures:
            found.setdefault(exposure.mangled, exposure)
    for library in libraries:
        for name in library.exports.intersection(found):
            holders[name].append(library)
    groups = defaultdict(list)
    for exposure in found.values():
        places = tuple([(finding.path, finding.start) for finding in exposure.sources])
        groups[exposure.rule, exposure.symbol, places].append(exposure)
    for group in groups.values():
        instances = [_instance(exposure, holders[exposure.mangled], loader) for exposure in group]
        if group[0].rule == REGISTRATION:
            # Its name is that of one object file, so it harms only where that is linked twice.
            instances = [instance for instance in instances if instance.overridden]
            if not instances:
                continue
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
