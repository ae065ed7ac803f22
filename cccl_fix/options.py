"""What a caller can ask of a run."""

from typing import Literal

from msgspec import Struct


class Options(Struct, frozen=True, kw_only=True):
    """The command's options. They add to the project's configuration; `select` replaces it."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    build_dir: str | None = None
    exclude: tuple[str, ...] = ()
    force_inline: bool = False
    check_sources: bool = False
    cuda_headers: str | Literal[False] | None = None
    """The folder of CUDA's headers, or False to parse no whole units. None seeks them."""
    fail_on: Literal["error", "warning"] | None = None
    changed_since: str | None = None
    use_cache: bool = True
    confine_to: str | None = None
    """Read nothing outside this folder, whatever links, includes or configuration ask for."""
