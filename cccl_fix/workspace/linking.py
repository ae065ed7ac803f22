"""How a build compiles and links its sources."""

from enum import IntEnum

from msgspec import Struct


class Linking(IntEnum):
    """How much of its CUDA code a source can share with the others of its program."""

    WHOLE_PROGRAM = 0
    SHARED_STUBS = 1
    """nvcc 13 is told to leave the host stubs of kernel templates external."""
    RDC = 2


class Binary(Struct, frozen=True, order=True):
    """A program, a shared library, or a static one that others may link into theirs."""

    name: str
    is_program: bool = False
    version_script: str = ""


class SourceBuild(Struct, frozen=True):
    """What holds for every command that compiles one source."""

    is_hidden: bool
    hides_kernels: bool
    """nvcc 13 does that by itself, and a host compiler makes no kernels."""
    may_have_rdc: bool
    binaries: tuple[Binary, ...]
    """What it is linked into. Empty if the build folder does not say."""


class Build(Struct, frozen=True):
    """What a build folder says. Paths are absolute, with links resolved."""

    sources: dict[str, SourceBuild] = {}
    linking: dict[str, Linking] = {}
    """For each CUDA source, the least that any of its commands allows."""
    pre_includes: dict[str, tuple[str, ...]] = {}
    """The headers that `-include` puts before each source that has any."""
    cxx_standard: int | None = None
    """The oldest that an entry names, such as 14. C++98 counts as 3."""
    installed: tuple[str, ...] = ()
    missing_response_files: tuple[str, ...] = ()
    """Of the commands that compile code. Ninja deletes each after its command has run."""

    def binaries_of(self, source: str) -> set[str]:
        """The names of those that it is linked into. Empty if the build folder does not say."""
        known = self.sources.get(source)
        return {binary.name for binary in known.binaries} if known else set()
