"""The configuration, the options and the compilation database, merged for one run."""

import os
from collections.abc import Sequence
from glob import glob
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Severity
from cccl_fix.options import Options
from cccl_fix.workspace.config import Config, check_defines, unknown_name
from cccl_fix.workspace.layout import DATABASE_NAME, Layout, locate
from cccl_fix.workspace.linking import Build
from cccl_fix.workspace.toolkits import find_cuda_headers, named_cuda_headers

Paths = Sequence[str | os.PathLike[str]] | str | os.PathLike[str]

_BUILD_FOLDERS = ("", "build*", "build/*", "cpp/build", "cmake-build-*", "out/build/*")


class Settings(Struct, frozen=True, kw_only=True):
    layout: Layout
    config: Config
    """With the options added, and absolute include folders."""
    working_folder: str
    excluded_here: tuple[str, ...]
    """Globs from the command line, which may be relative to the working folder."""
    confine_to: str | None
    build: Build = Build()
    unused_database: str = ""
    """A compile_commands.json in a usual place, if none was given."""
    cuda_headers: str = ""
    """Their folder. Empty if there are none, or if they are turned off."""
    with_fixes: bool = True
    """False for a report of which only the findings themselves are read."""


def as_list(paths: Paths) -> list[str]:
    """A lone path or string is one value, not its letters."""
    return [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def merge_settings(paths: Paths, options: Options) -> Settings:
    confine_to = options.confine_to and os.path.realpath(options.confine_to)
    if confine_to and not os.path.isdir(confine_to):
        raise CcclFixError(f"{options.confine_to}: no such folder to confine the run to")
    layout = locate(as_list(paths), confine_to)
    stored = layout.config
    folders = as_list(options.include_dirs)
    for folder in folders:
        if not os.path.isdir(folder):
            raise CcclFixError(f"{folder}: no such include folder")
    folders += [os.path.join(layout.root, folder) for folder in stored.include_dirs]
    defines = [*stored.defines, *as_list(options.defines)]
    check_defines(defines)
    if options.fail_on not in (None, *get_args(Severity)):
        raise unknown_name("severity", str(options.fail_on), get_args(Severity))
    settings = Settings(
        layout=layout,
        config=stored,
        working_folder=os.getcwd() if options.exclude else layout.root,
        excluded_here=tuple(as_list(options.exclude)),
        confine_to=confine_to,
    )
    of_build: list[str] = []
    if options.build_dir is not None:
        from cccl_fix.workspace.compile_commands import read_compile_commands

        database = read_compile_commands(options.build_dir)
        folders += database.include_dirs
        defines[:0] = database.defines
        of_build = [*database.toolkits, *database.include_dirs]
        settings = replace(settings, build=database.build)
    elif not confine_to:
        settings = replace(settings, unused_database=_database_in(layout.root))
    select = None if options.select is None else tuple(as_list(options.select))
    extend_select = as_list(options.extend_select)
    wanted = {*(select or ()), *extend_select}
    config = replace(
        stored,
        select=stored.select if select is None else select,
        extend_select=(*(stored.extend_select if select is None else ()), *extend_select),
        ignore=(*(rule for rule in stored.ignore if rule not in wanted), *as_list(options.ignore)),
        include_dirs=tuple(map(os.path.realpath, folders)),
        defines=tuple(defines),
        force_inline=stored.force_inline or options.force_inline,
        check_sources=stored.check_sources or options.check_sources,
        fail_on=options.fail_on or stored.fail_on,
        cuda_headers=stored.cuda_headers if options.cuda_headers is None else options.cuda_headers,
    )
    return replace(settings, config=config, cuda_headers=_cuda_headers(settings, options, of_build))


def _database_in(root: str) -> str:
    patterns = (os.path.join(folder, DATABASE_NAME) for folder in _BUILD_FOLDERS)
    found = (name for pattern in patterns for name in sorted(glob(pattern, root_dir=root)))
    return next((os.path.join(root, name) for name in found), "")


def _cuda_headers(settings: Settings, options: Options, of_build: list[str]) -> str:
    stored = settings.layout.config.cuda_headers
    if options.cuda_headers is not None:
        return named_cuda_headers(options.cuda_headers) if options.cuda_headers else ""
    if stored is False:
        return ""
    # A stranger's configuration must not open a folder to libclang.
    if isinstance(stored, str) and not settings.confine_to:
        return named_cuda_headers(os.path.join(settings.layout.root, stored))
    return find_cuda_headers(of_build, settings.confine_to)
