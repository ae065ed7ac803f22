"""Reads one file, and keeps only what is needed to tell how it fares beside others."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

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
    binary: Binary | None = None
    """None if it is passed over. It may still lead to others."""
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
    library = LoadedObject(
        file, elf.machine, elf.soname, elf.needed, elf.is_executable, _is_module(elf)
    )
    exposures = Exposures(elf, sources, thorough)
    if not file.is_named and not exposures.uses_cuda:
        return library
    library.binary = Binary(
        path=file.path,
        package=str(file.package) if file.package else None,
        is_executable=elf.is_executable,
        is_module=library.is_module,
        runtime=exposures.runtime,
        code_was_read=exposures.can_read_code,
    )
    library.exposures = list(exposures)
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
