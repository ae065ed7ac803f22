"""The headers that depend on a source's include path, since the tree has several of one name."""

import os
from collections import defaultdict
from functools import cached_property

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include


class IncludePaths:
    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._graph = model.graph
        self._fixed: dict[SourceFile, int] = {}

    def open_include(self, file: SourceFile, other: SourceFile) -> Include | None:
        """The include on which it depends whether `file` reads `other`, or a rival of it."""
        graph = self._graph
        if not other.bit & self._behind_open_includes or not graph.may_see(file, other):
            return None
        if other.bit & self._read_with_any_path(file):
            return None
        seen = (include for include in self._open if graph.may_see(file, include.file))
        return next(i for i in seen if i.target and graph.may_see(i.target, other))

    def _read_with_any_path(self, file: SourceFile) -> int:
        def included(each: SourceFile) -> list[SourceFile]:
            fixed = (i.target for i in self._graph.of[each] if i not in self._open)
            return [*each.preceded_by, *filter(None, fixed)]

        if file not in self._fixed:
            self._fixed[file] = sum(each.bit for each in closure([file], included))
        return self._fixed[file]

    @cached_property
    def _behind_open_includes(self) -> int:
        return self._graph.reach_of(include.target for include in self._open if include.target)

    @cached_property
    def _open(self) -> dict[Include, None]:
        by_base_name: dict[str, list[SourceFile]] = defaultdict(list)
        for file in self._graph.files:
            by_base_name[file.name].append(file)
        every = [include for includes in self._graph.of.values() for include in includes]
        choices: dict[str, list[SourceFile]] = {}
        for name in {include.name for include in every}:
            namesakes = by_base_name.get(name.rpartition("/")[2], [])
            if namesakes[1:]:
                matches = [file for file in namesakes if file.path.endswith(os.sep + name)]
                choices |= {name: matches} if matches[1:] else {}
        return dict.fromkeys(
            i for i in every if i.name in choices and self._has_rival(i, choices[i.name])
        )

    def _has_rival(self, include: Include, choices: list[SourceFile]) -> bool:
        if not include.target or include.target not in choices:
            return False
        includer, ending = include.file.path, os.sep + include.name
        top = include.target.path.removesuffix(ending)
        if include.is_quoted and top == os.path.dirname(includer):
            return False
        rivals = (file for file in choices if file is not include.target)
        # A second copy of the whole library has the includer too, and is no rival.
        own = includer.removeprefix(top)
        copies = (rival.path.removesuffix(ending) + own for rival in rivals)
        return own == includer or not all(copy in self._project.by_key for copy in copies)
