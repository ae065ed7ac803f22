"""The results of an audit. The paths of binaries are as they were given."""

from typing import Literal

from msgspec import Struct

from cccl_fix.findings import Finding, Severity

KERNEL = "exposed-kernel"
KERNEL_POINTER = "exposed-kernel-pointer"
LAUNCH_CACHE = "exposed-launch-cache"
DEVICE_SYMBOL = "exposed-device-symbol"
PINNED_IMPORT = "versioned-inline-wrapper"
REGISTRATION = "exposed-rdc-registration"
MISSING_IMPORT = "missing-import"
OWN_RULES = (REGISTRATION, MISSING_IMPORT)
"""No source shows these."""

Verdict = Literal["broken", "collision", "pinned", "exported"]
VERDICTS: tuple[Verdict, ...] = ("broken", "collision", "pinned", "exported")
"""The worst comes first."""


class Binary(Struct, frozen=True):
    path: str
    package: str | None
    """The name and version of the Python package that it belongs to."""
    is_executable: bool
    is_module: bool
    """Whether it is an extension module of Python."""
    runtime: str | None
    """"static" if it has its own CUDA runtime, else the shared one's name, or None."""
    code_was_read: bool
    """False if its functions could be judged only through the source."""
    registers_kernels: bool
    obstacle: str | None
    """Why its code was not read."""


class CudaLibrary(Struct, frozen=True, kw_only=True):
    """One that a file imports from."""

    name: str
    needed_version: str | None
    """The oldest that has the imports, if their names show it."""
    path: str | None = None
    """The copy that the file gets, if one was audited."""
    installed_version: str | None = None
    package: str | None = None
    """The name of the Python package that has that copy."""
    missing: tuple[str, ...] = ()
    """The imports that the copy lacks."""
    requirement: str | None = None
    """What to ask pip for then."""


class Instance(Struct, frozen=True, gc=False):
    """One symbol, such as one instance of a template."""

    mangled: str
    demangled: str
    files: tuple[str, ...]
    """Those that export it, in load order, or the one that imports it."""
    overridden: tuple[tuple[str, str], ...] = ()
    """Each file that uses another's copy instead of its own, and that other file."""


class BinaryFault(Struct, frozen=True, kw_only=True):
    """The symbols that one entity of the source left in the binaries."""

    rule: str
    symbol: str
    evidence: str
    instances: tuple[Instance, ...]
    sources: tuple[Finding, ...] = ()
    """More than one if the binary cannot tell them apart."""
    library: CudaLibrary | None = None
    """If the instances are imports, where one file has them from."""

    @property
    def verdict(self) -> Verdict:
        if self.library:
            return "broken" if self.library.missing else "pinned"
        return "collision" if self.collides else "exported"

    @property
    def severity(self) -> Severity:
        return "error" if self.verdict in ("broken", "collision") else "warning"

    @property
    def collides(self) -> bool:
        return any(instance.overridden for instance in self.instances)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for instance in self.instances for path in instance.files))


class Audit(Struct, frozen=True):
    binaries: tuple[Binary, ...]
    """In load order."""
    faults: tuple[BinaryFault, ...]
    """In the order of VERDICTS."""
    source: str | None
    """The folder in which the faults were looked up."""
    is_search: bool
    """Whether folders or wheels were searched for the binaries."""
    passed_over: int
    """How many binaries in those have nothing to do with CUDA."""
    errors: tuple[str, ...]
    """What could not be read in those, and why."""
    unread: tuple[Binary, ...] = ()
    """Those that register kernels, and whose code could not be read."""
    vendored: tuple[str, ...] = ()
    """The folders in `source` that the other commands pass over unless they are named."""

    def passes(self, fail_on: Severity = "warning") -> bool:
        """Code that was not read may hold a collision, so it never passes."""
        fails = any(fail_on in ("warning", fault.severity) for fault in self.faults)
        return not (fails or self.unread or self.errors)
