"""Patterns in the syntax of .gitignore."""

import os
from collections.abc import Callable, Sequence

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.layout import is_inside


def glob_matcher(globs: Sequence[str], *bases: str) -> Callable[[str], bool]:
    """Matches paths against globs, relative to any of `bases`."""
    if not globs:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines([glob.removeprefix("./") for glob in globs])
    except ValueError as error:
        raise CcclFixError(f"bad glob: {error}") from None
    return lambda path: any(
        spec.match_file(os.path.relpath(path, base)) for base in bases if is_inside(path, base)
    )


class IgnoreFile:
    """One .gitignore, for a walk that never enters an ignored folder."""

    def __init__(self, folder: str, data: bytes) -> None:
        from pathspec import PathSpec

        self._folder = folder
        self._rules = []
        for line in reversed(data.decode("utf-8-sig", "replace").splitlines()):
            glob = line.rstrip()
            try:
                patterns = PathSpec.from_lines("gitignore", [glob.rstrip("/")]).patterns
            except ValueError:  # Git passes over a malformed line and obeys the rest.
                continue
            self._rules += [(glob, pattern) for pattern in patterns if pattern.include is not None]

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last line that names this very path ignores it. None if no line does."""
        path = path[len(self._folder) :].lstrip(os.sep)
        parent, name = os.path.split(path)
        for glob, pattern in self._rules:
            if glob.endswith("/") and not is_folder:
                continue
            # pathspec also matches all that lies below a match.
            if "/" not in glob.rstrip("/"):
                is_named = bool(pattern.match_file(name))
            else:
                is_inherited = parent and "**" not in glob and pattern.match_file(parent)
                is_named = bool(pattern.match_file(path)) and not is_inherited
            if is_named:
                return pattern.include
        return None
