"""Reads one file, and keeps only what is needed to tell how it fares beside others."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

from cccl_fix.audit import cuda, toolkit
from cccl_fix.audit.exposure import ExposedSymbol, Exposures
from cccl_fix.audit.inputs import Input, mapped
from cccl_fix.audit.results import Binary
from cccl_fix.audit.sources import SourceFindings
from cccl_fix.binary.elf import ElfFile, NotABinaryError, read_elf
from cccl_fix.errors import CcclFixError

_MODULE_NAME = re.compile(r"\.(abi3|cpython-[\w-]+)\.so$")
# In the file's name, its wheel's, or its environment's.
_PYTHON_VERSIONS = [
    re.compile(r"\.cpython-3(\d+t?)[\w-]*\.so$"),
    re.compile(r"-cp3(\d+t?)m?-[^-/]+\.whl/"),
    re.compile(r"/python3\.(\d+t?)/(?:site|dist)-packages/"),
]
_MODULE_ENTRIES = ("PyInit_", "PyModExport_")


@dataclass(eq=False)
class LoadedObject:
    """A shared library, an extension module or an executable."""

    input: Input
    machine: str
    soname: str | None
    needed: list[str]
    is_executable: bool
    is_module: bool
    search_path: list[str]
    binary: Binary
    is_audited: bool
    """One that is passed over may still lead to others."""
    imports: dict[str, list[str]]
    """What it cannot load without, by the name of the CUDA library that is to have it."""
    offers: set[str]
    """The exports that may satisfy such an import."""
    exposures: list[ExposedSymbol] = field(default_factory=list)
    exports: set[str] = field(default_factory=set)
    looked_up: set[str] = field(default_factory=set)
    """The exports whose uses in this file go wherever the dynamic linker says."""
    unique: set[str] = field(default_factory=set)
    """Those of which a process has one copy, however the files are opened."""
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return self.input.path

    @cached_property
    def python(self) -> str | None:
        """The one interpreter that can import it, if its path says so."""
        matches = (pattern.search(self.path) for pattern in _PYTHON_VERSIONS)
        return next((match[1] for match in matches if match), None)


def read_library(
    file: Input, sources: SourceFindings | None, thorough: bool
) -> LoadedObject | CcclFixError:
    """An error is returned, so that one bad file does not end the audit of a folder."""
    try:
        with mapped(file) as data:
            return _summary(file, read_elf(file.path, data), sources, thorough)
    except CcclFixError as error:
        kind = NotABinaryError if isinstance(error, NotABinaryError) else CcclFixError
        return kind(str(error))  # Without the traceback, which holds the file's tables.


def _summary(
    file: Input, elf: ElfFile, sources: SourceFindings | None, thorough: bool
) -> LoadedObject:
    exposures = Exposures(elf, sources, thorough)
    imports = toolkit.imports_by_library(elf)
    is_pinned = any(toolkit.pinned_version(name) for names in imports.values() for name in names)
    is_audited = file.is_named or exposures.uses_cuda or is_pinned
    exposed = list(exposures) if is_audited else []
    binary = Binary(
        path=file.path,
        package=str(file.package) if file.package else None,
        is_executable=elf.is_executable,
        is_module=_is_module(elf),
        runtime=exposures.runtime,
        code_was_read=exposures.obstacle is None,
        registers_kernels=cuda.registers_kernels(elf),
        obstacle=exposures.obstacle,
    )
    library = LoadedObject(
        input=file,
        machine=elf.machine,
        soname=elf.soname,
        needed=elf.needed,
        is_executable=elf.is_executable,
        is_module=binary.is_module,
        search_path=elf.search_path,
        binary=binary,
        is_audited=is_audited,
        imports=imports,
        offers=toolkit.offered(elf),
        exposures=exposed,
    )
    if not is_audited:
        return library
    library.exports = set(elf.exports)
    if elf.is_executable:  # It looks up only what it copies from a library, which is no rival.
        library.exports -= elf.looked_up - {exposure.mangled for exposure in library.exposures}
    library.looked_up = elf.looked_up
    library.unique = elf.unique & elf.looked_up
    library.versions = elf.versions()
    return library


def _is_module(elf: ElfFile) -> bool:
    name = os.path.basename(elf.path)
    if elf.is_executable or name.startswith("libpython"):  # These have built-in modules.
        return False
    has_entry = any(function.startswith(_MODULE_ENTRIES) for function in elf.functions)
    return has_entry or _MODULE_NAME.search(name) is not None
