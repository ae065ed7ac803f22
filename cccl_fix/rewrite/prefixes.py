"""What the names of a project's macros start with."""

import re
from collections import Counter, defaultdict
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.libraries import Libraries

_PREFIX = re.compile(r"_?[A-Z][A-Z0-9]+(?=_[A-Z])")
_NOBODYS = frozenset(
    """BLOCK CHECK CUDA DEBUG DECLARE DEFINE DEVICE DISABLE ENABLE GPU HAS HAVE HIP HOST INCLUDE
    KERNEL LOG MAX MIN NO NUM TEST USE WARP WITH""".split()  # noqa: SIM905
)
_LEAST_SHARE = 0.1


class Prefixes:
    """No choice here depends on which files were named, or on the name of the checkout."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._libraries = model.shared(Libraries)

    def of(self, file: SourceFile) -> str:
        """The commonest among the file's own, or else in its project, or else a folder's name."""
        if configured := self._project.config.support_prefix:
            return configured
        by_folder = self._libraries.of(file).prefix
        counts = self._counts[self._project.roles.owner(file.path)]
        least = max(counts.values(), default=0) * _LEAST_SHARE
        own = [prefix for prefix in _prefixes_in(file) if counts[prefix] >= least]
        prefix = max(sorted(own or counts), key=counts.__getitem__, default=by_folder)
        # A prefix may have several words.
        if by_folder.startswith(f"{prefix}_") and self._is_used(by_folder):
            return by_folder
        return prefix

    def _is_used(self, prefix: str) -> bool:
        return any(name.startswith(f"{prefix}_") for name in self._project.macros.events)

    @cached_property
    def _counts(self) -> dict[str, Counter[str]]:
        """For each project, in how many of its headers each prefix starts a macro."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for file in self._project.listed:
            if file.is_header:
                counts[self._project.roles.owner(file.path)].update(_prefixes_in(file))
        return counts


def _prefixes_in(file: SourceFile) -> set[str]:
    matches = (_PREFIX.match(name) for name in file.macro_names if not _is_guard(name))
    return {match[0] for match in matches if match} - _NOBODYS


def _is_guard(name: str) -> bool:
    """An include guard starts with a folder's or a file's name as often as with the project's."""
    return name.strip("_").endswith(("_H", "_HH", "_HPP", "_CUH", "_HXX", "_INCLUDED"))
