"""The results of an audit. The paths of binaries are as they were given."""

from msgspec import Struct

from cccl_fix.findings import Finding

KERNEL = "exposed-kernel"
KERNEL_POINTER = "exposed-kernel-pointer"
LAUNCH_CACHE = "exposed-launch-cache"
DEVICE_SYMBOL = "exposed-device-symbol"
PINNED_IMPORT = "versioned-inline-wrapper"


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


class Instance(Struct, frozen=True, gc=False):
    """One symbol, such as one instance of a template."""

    mangled: str
    demangled: str
    files: tuple[str, ...]
    """Those that export it (or import it, if it is pinned), in load order."""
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
    """Collisions first."""
    source: str | None
    """The folder in which the faults were looked up."""
    is_search: bool
    """Whether folders or wheels were searched for the binaries."""
    passed_over: int
    """How many binaries in those have nothing to do with CUDA."""
    errors: tuple[str, ...]
    """What could not be read in those, and why."""
