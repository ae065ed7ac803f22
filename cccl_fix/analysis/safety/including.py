"""What has to be shown to add an include: the header is found, and ships, where the file does."""

import os
import re
from collections.abc import Iterator
from itertools import product

from cccl_fix.analysis.model import Model
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.layout import folders_of, is_inside

_BUILD_FILES = """CMakeLists.txt Makefile GNUmakefile Makefile.am Make.package BUILD BUILD.bazel
    meson.build setup.py setup.cfg MANIFEST.in pyproject.toml""".split()  # noqa: SIM905
_FILE_NAME = re.compile(rb"[\w+.-]+")


def hazards_of_include(model: Model, file: SourceFile, header: str) -> Iterator[str]:
    project = model.project
    if model.scope.runtime_compiled.may_be(file):
        yield "the file may be handed to NVRTC, which may not find a new include"
    installs = project.build_files.installs
    if file.is_header and installs(file.path) and not installs(header):
        yield f"the build installs the file, and not {os.path.relpath(header, project.root)}"


def hazards_of_new_header(model: Model, path: str, neighbours: list[SourceFile]) -> Iterator[str]:
    """A build that names the headers beside a new one would leave that out."""
    project = model.project
    names = {os.fsencode(header.name) for header in neighbours}
    for build_file in build_files_above(model, path):
        lines = (project.disk.read(build_file) or b"").split(b"\n")
        for number, line in enumerate(lines, 1):
            if not names.isdisjoint(_FILE_NAME.findall(line.partition(b"#")[0])):
                new, listing = (os.path.relpath(each, project.root) for each in (path, build_file))
                yield f"{listing}:{number} lists headers by name, and has to list {new} too"
                return


def build_files_above(model: Model, path: str) -> Iterator[str]:
    project = model.project
    for folder in (f for f in folders_of(path) if is_inside(f, project.root)):
        yield from (os.path.join(folder, name) for name in _BUILD_FILES)
        for place, suffix in product((folder, f"{folder}/cmake"), (".cmake", ".bzl")):
            yield from project.disk.files_ending_in(suffix, place)
