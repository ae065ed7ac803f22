"""Tells where a macro for relocatable device code would expand to nothing in every build."""

import os
import re

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.analysis.project.unread_users import UnreadUsers
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.rewrite.portability import build_text
from cccl_fix.workspace.layout import folders_of, is_inside

_IN_BUILD = re.compile(r"(?<![a-z])rdc|separable_comp|relocatable|-dc\b|device-c\b|\bdl(to|ink)")
_IN_PYTHON = ("-rdc", "-dc", "-dlto", "--relocatable-device-code", "--device-c", "dlink")
_IN_CODE = ("__CUDACC_RDC__", "__CLANG_RDC__", "cudaLaunchDevice")
_ENABLES_CUDA = re.compile(rb"(?i:project|enable_language)\s*\([^)]*\bCUDA\b")
_OTHER_BUILDS = (".vcxproj", ".props", "build.rs", "Presets.json", ".toml", ".yaml", ".yml")


def never_has_rdc(model: Model, header: SourceFile) -> bool:
    """Whether only the project's own CMake build reads it, and nothing there names RDC.

    A build that `-p` gives speaks for itself.
    """
    if model.project.settings.build.sources or not model.shared(Sharing).is_private(header):
        return False
    graph, unread = model.graph, model.shared(UnreadUsers)
    users = graph.members(graph.seen_by(header))
    if model.scope.runtime_compiled.may_be(header) or any(map(unread.template_including, users)):
        return False
    sources = [file for file in users if not file.is_header]
    if not sources or any(source.suffix == ".py" for source in sources):
        return False
    folders = {os.path.dirname(source.path) for source in sources}
    is_plain = all(model.shared(_is_plain_cmake, folder) for folder in sorted(folders))
    return is_plain and not model.shared(_names_rdc)


def _is_plain_cmake(model: Model, folder: str) -> bool:
    """Whether CMake builds CUDA there, and no other kind of build file above it names RDC."""
    project, disk = model.project, model.project.disk
    above = [f for f in folders_of(os.path.join(folder, "")) if is_inside(f, project.root)]
    others = (path for f in above for end in _OTHER_BUILDS for path in disk.files_ending_in(end, f))
    if any(_IN_BUILD.search((disk.read(path) or b"").decode("latin-1").lower()) for path in others):
        return False
    lists = (disk.read(os.path.join(f, "CMakeLists.txt")) or b"" for f in above)
    return any(map(_ENABLES_CUDA.search, lists))


def _names_rdc(model: Model) -> bool:
    files = model.graph.members(model.reader.files_with(_IN_CODE))
    if not all(model.project.roles.is_vendored(file.path) for file in files):
        return True
    is_in_build = _IN_BUILD.search(model.shared(build_text))
    return bool(is_in_build or model.shared(Scripts).naming(*_IN_PYTHON))
