"""What a path turns out to hold."""

from msgspec import Struct

from cccl_fix.preprocess.scans import Scan


class Script(Struct, frozen=True):
    """A Python file that may build, include or look up something."""

    mangled_names: tuple[str, ...]
    included_in_strings: tuple[str, ...]
    """Empty unless it uses a run-time compiler."""
    embedded: tuple[tuple[object, Scan], ...]
    """Each string that it builds as CUDA, as the extractor describes it."""


class Contents(Struct, frozen=True):
    digest: bytes
    code: Scan | Script | None = None
    problem: tuple[int, str] | None = None
    """The line at which, and the reason for which, it cannot be read."""
    is_code: bool = True
    """False for what only an #include could make code, such as a LICENSE."""
