"""Holds each file's imports against the CUDA libraries that it gets."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cccl_fix.audit.library import LoadedObject
from cccl_fix.audit.loading import Loader
from cccl_fix.audit.packages import required_versions
from cccl_fix.audit.results import MISSING_IMPORT, PINNED_IMPORT, BinaryFault, CudaLibrary, Instance
from cccl_fix.audit.sources import SourceFindings
from cccl_fix.audit.toolkit import pinned_version
from cccl_fix.wording import listed

_FULL_VERSION = re.compile(r"\.so\.(\d+\.\d[\d.]*)$")


def import_faults(
    files: Sequence[LoadedObject], loader: Loader, sources: SourceFindings | None
) -> Iterator[BinaryFault]:
    """One for each file and CUDA library, however many imports are pinned or missing."""
    for file in files:
        for name, imports in file.imports.items():
            library = _library(file, name, loader)
            if not (symbols := library.missing or tuple(filter(pinned_version, imports))):
                continue
            is_pinned = any(map(pinned_version, symbols))
            yield BinaryFault(
                rule=PINNED_IMPORT if is_pinned else MISSING_IMPORT,
                symbol=max(symbols, key=lambda symbol: pinned_version(symbol) or ()),
                evidence=_evidence(library, symbols),
                instances=tuple(Instance(symbol, symbol, (file.path,)) for symbol in symbols),
                sources=sources.of_rule(PINNED_IMPORT) if sources and is_pinned else (),
                library=library,
            )


def _library(file: LoadedObject, name: str, loader: Loader) -> CudaLibrary:
    imports = file.imports[name]
    library = CudaLibrary(name=name, needed_version=_latest_pin(imports))
    if not (copies := loader.nearest_copies(file, name)):
        return library
    # If nothing decides between the copies, the file is broken only if none will do.
    copy = min(copies, key=lambda copy: len(set(imports) - copy.offers))
    package = copy.input.package
    library = replace(
        library,
        path=copy.path,
        installed_version=_version_of(copy),
        package=package.name if package else None,
    )
    missing = set(imports) - copy.offers
    for other in loader.with_dependencies([file]) if missing else ():
        missing -= other.offers
    if not missing:
        return library
    # The pins of imports that are there say nothing of the release that has the others.
    library = replace(library, missing=tuple(sorted(missing)), needed_version=_latest_pin(missing))
    return replace(library, requirement=_requirement(file, copy, library.needed_version))


def _latest_pin(symbols: Iterable[str]) -> str | None:
    version = max(filter(None, map(pinned_version, symbols)), default=None)
    return f"{version[0]}.{version[1]}" if version else None


def _version_of(copy: LoadedObject) -> str | None:
    """A package that bundles the library has a version of its own."""
    package = copy.input.package
    if package and _is_from_nvidia(copy):
        return package.version
    names = (*sorted(copy.input.file_names), os.path.realpath(copy.path))
    written = next(filter(None, map(_FULL_VERSION.search, names)), None)
    return written[1] if written else _latest_pin(copy.offers)


def _is_from_nvidia(copy: LoadedObject) -> bool:
    return copy.input.package is not None and copy.input.package.name.startswith("nvidia-")


def _requirement(file: LoadedObject, copy: LoadedObject, version: str | None) -> str | None:
    user, provider = file.input.package, copy.input.package
    if not provider or not _is_from_nvidia(copy):
        return None
    if version:
        # The next major version is another library, with another SONAME.
        return f"{provider.name}>={version},<{int(version.partition('.')[0]) + 1}"
    declared = required_versions(user, provider) if user else None
    return provider.name + (declared or "")


def _evidence(library: CudaLibrary, symbols: Sequence[str]) -> str:
    installed = f"version {library.installed_version}, in " if library.installed_version else ""
    if library.missing:
        needs = f" It needs {library.needed_version} or later." if library.needed_version else ""
        return (
            f"It does not load, because {library.name} lacks {listed(symbols, most=1)}. It gets "
            f"{installed}{library.path}.{needs}"
        )
    needs = f"It needs {library.name} from CUDA {library.needed_version} or later"
    if library.path:
        return f"{needs}, and loads here: it gets {installed}{library.path}."
    return f"{needs}, and does not load with an older one. No copy was among the audited files."
