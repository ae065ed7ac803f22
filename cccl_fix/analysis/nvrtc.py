"""Which files may be compiled at run time, where a new include would not be found."""

import os
import re

from cccl_fix.analysis.model import Model
from cccl_fix.source.discovery import glob_matcher
from cccl_fix.source.files import SourceFile
from cccl_fix.source.includes import nearest
from cccl_fix.source.targets import NVCC

_INCLUDE_IN_STRING = re.compile(rb'#\s*include\s*\\?[<"]([^>"\\\n]+)')
_FILE_NAME = re.compile(rb'"([\w./-]+\.(?:cu|cuh|h|hpp))"')
_PYTHON_COMPILERS = re.compile(rb"nvrtc|RawKernel|RawModule|SourceModule|cuda\.core")
_COMPILERS = ("nvrtcCreateProgram", "jitify", "jitify2")


class RuntimeCompiled:
    def __init__(self, model: Model) -> None:
        self._model = model
        project = model.project
        self._is_named = glob_matcher(project.config.nvrtc, project.root)
        self._is_named_only = glob_matcher(project.config.nvrtc_only, project.root)
        self._in_strings = self._named_in_strings()
        self._reach = 0
        for file in project.files:
            if self._is_handed_over(file):
                self._reach |= model.graph.reach(file)

    def may_be(self, file: SourceFile) -> bool:
        return bool(self._reach & file.bit)

    def only(self, file: SourceFile) -> bool:
        """Whether nvcc never compiles it, so that it has no host stubs."""
        if self._is_named_only(file.path) or (file.suffix == ".cu" and file in self._in_strings):
            return True
        presence = self._model.project.preprocessor.presence
        return file.mentions("__CUDACC_RTC__") and any(
            directive.kind == "error" and presence(file, directive.arm).surely & NVCC == NVCC
            for directive in file.directives
        )

    def _is_handed_over(self, file: SourceFile) -> bool:
        inside = file.path.removeprefix(self._model.project.root)
        named = self._is_named(file.path) or self._is_named_only(file.path)
        return named or "/jit/" in inside.lower() or file in self._in_strings

    def _named_in_strings(self) -> set[SourceFile]:
        project = self._model.project
        searches = [(f.path, f.strings(), _FILE_NAME) for f in project.files_with(_COMPILERS)]
        searches += [
            (f.path, f.strings(), _INCLUDE_IN_STRING)
            for f in project.files
            if f.has_include_in_string
        ]
        searches += [
            (path, iter([data]), _INCLUDE_IN_STRING)
            for path, data in project.scripts.items()
            if _PYTHON_COMPILERS.search(data)
        ]
        found = set()
        for path, texts, pattern in searches:
            for name in {name for text in texts for name in pattern.findall(text)}:
                ending = "/" + os.path.normpath(os.fsdecode(name)).replace("../", "")
                if matches := [other for other in project.files if other.path.endswith(ending)]:
                    found.add(nearest(path, matches))
        return found
