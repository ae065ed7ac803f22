"""The configuration, the options and the compilation database, merged for one run."""

import os

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.config import Config, check_defines
from cccl_fix.errors import CcclFixError
from cccl_fix.options import Options
from cccl_fix.source.discovery import Layout, locate


class Settings(Struct, frozen=True):
    layout: Layout
    config: Config
    """With the options added, and absolute include folders."""
    working_folder: str
    excluded_here: tuple[str, ...]
    """Globs from the command line, which may be relative to the working folder."""
    hidden_sources: tuple[str, ...]
    cxx_standard: int | None
    confine_to: str | None


def merge_settings(paths: "list[str | os.PathLike[str]]", options: Options) -> Settings:
    layout = locate(paths)
    stored = layout.config
    for folder in options.include_dirs:
        if not os.path.isdir(folder):
            raise CcclFixError(f"{folder}: no such include folder")
    folders = [*options.include_dirs, *(os.path.join(layout.root, d) for d in stored.include_dirs)]
    defines = [*stored.defines, *options.defines]
    check_defines(defines)
    hidden_sources, standard = frozenset[str](), None
    if options.build_dir is not None:
        from cccl_fix.source.compile_commands import read_compile_commands

        database = read_compile_commands(options.build_dir)
        folders += database.include_dirs
        defines[:0] = database.defines
        hidden_sources, standard = database.hidden_sources, database.cxx_standard
    chosen = options.select is not None
    wanted = {*(options.select or ()), *options.extend_select}
    config = replace(
        stored,
        select=options.select if chosen else stored.select,
        extend_select=(*(() if chosen else stored.extend_select), *options.extend_select),
        ignore=(*(rule for rule in stored.ignore if rule not in wanted), *options.ignore),
        include_dirs=tuple(map(os.path.realpath, folders)),
        defines=tuple(defines),
        force_inline=stored.force_inline or options.force_inline,
    )
    hidden = tuple(sorted(hidden_sources))
    return Settings(
        layout, config, os.getcwd(), options.exclude, hidden, standard, options.confine_to
    )
