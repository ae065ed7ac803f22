"""Which files may be compiled at run time, where a new include would not be found."""

import os
from collections import defaultdict
from functools import cached_property

from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract import queries
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.resolution import nearest
from cccl_fix.preprocess.targets import NVCC
from cccl_fix.workspace.globs import glob_matcher

_COMPILERS = ("nvrtcCreateProgram", "jitify", "jitify2")
_SIGNS = (*_COMPILERS, "nvrtc", "NVRTC", "nvrtcResult", "__CUDACC_RTC__")


class RuntimeCompiled:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._project = project = reader.project
        self._is_named = glob_matcher(project.config.nvrtc, project.root)
        self._is_named_only = glob_matcher(project.config.nvrtc_only, project.root)

    def may_be(self, file: SourceFile) -> bool:
        return bool(self._reach & file.bit)

    def only(self, file: SourceFile) -> bool:
        """Whether nvcc never compiles it, so that it has no host stubs."""
        if self._is_named_only(file.path) or (file.suffix == ".cu" and file in self._in_strings):
            return True
        is_unused = file.suffix == ".cu" and file.bit & self._may_be_embedded
        if is_unused and self._project.build_files.only_embeds(file.path):
            return True
        presence = self._project.preprocessor.presence
        return bool(file.bit & self._may_insist) and any(
            directive.kind == "error" and presence(file, directive.arm).surely & NVCC == NVCC
            for directive in file.directives
        )

    @cached_property
    def _may_be_embedded(self) -> int:
        """Where NVRTC is used, the files with kernels that launch nothing, and nothing includes."""
        graph, files_with = self._project.includes, self._reader.files_with
        if not files_with(_COMPILERS):
            return 0
        files = graph.members(files_with(["__global__"]) & ~files_with(["<<<"]))
        return sum(f.bit for f in files if graph.seen_by(f) == f.bit)

    @cached_property
    def _may_insist(self) -> int:
        return self._reader.files_with(["__CUDACC_RTC__"]) & self._reader.files_with(["error"])

    @cached_property
    def _reach(self) -> int:
        graph = self._project.includes
        unused = graph.members(self._may_be_embedded & graph.headers)
        return graph.reach_of([*unused, *filter(self._is_handed_over, self._project.files)])

    def _is_handed_over(self, file: SourceFile) -> bool:
        inside = file.path.removeprefix(self._project.root)
        named = self._is_named(file.path) or self._is_named_only(file.path)
        return (
            named or file in self._in_strings or ("/jit/" in inside.lower() and self._is_jit_nvrtc)
        )

    @cached_property
    def _is_jit_nvrtc(self) -> bool:
        """nvJitLink explains a folder named `jit`, unless the project shows NVRTC too."""
        files_with = self._reader.files_with
        return bool(files_with(_SIGNS)) or not files_with(["nvJitLink", "nvJitLinkCreate"])

    @cached_property
    def _in_strings(self) -> set[SourceFile]:
        project, query = self._project, queries.files_in_strings()
        callers = project.includes.members(self._reader.index.files_for(query, _COMPILERS))
        named = [(file.path, self._reader.ask(file, query)) for file in callers]
        named += [(file.path, file.scan.included_in_strings) for file in project.files]
        named += [(path, script.included_in_strings) for path, script in project.scripts.items()]
        wanted = [(path, os.path.normpath(name)) for path, names in named for name in names]
        by_base_name = defaultdict(list)
        for file in project.files if wanted else ():
            by_base_name[file.path.rpartition("/")[2]].append(file)
        found = set()
        for path, name in wanted:
            ending = "/" + name.replace("../", "")
            namesakes = by_base_name[name.rpartition("/")[2]]
            if matches := [other for other in namesakes if other.path.endswith(ending)]:
                found.add(nearest(path, matches))
        return found
