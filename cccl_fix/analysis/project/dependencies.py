"""The other projects whose code the build of `-p` compiles."""

import os
from collections import defaultdict

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.builds import Builds
from cccl_fix.findings import Dependency
from cccl_fix.workspace.layout import folders_of, is_fetched, is_inside


def compiled_dependencies(model: Model) -> tuple[Dependency, ...]:
    """Those with CUDA code. Their findings are not counted yet."""
    project, reach = model.project, model.shared(Builds).reach_of_sources
    if not reach or project.settings.confine_to:
        return ()
    read = 0
    for mask in reach.values():
        read |= mask
    cuda = read & project.files_with(["__global__", "__device__", "<<<", "nvJitLinkCreate"])
    paths = {*reach, *(file.path for file in model.graph.members(read))}
    with_cuda = {file.path for file in model.graph.members(cuda)}
    files: dict[str, list[str]] = defaultdict(list)
    for path in sorted(path for path in paths if not project.is_own(path)):
        if folder := model.shared(_dependency_with, os.path.dirname(path)):
            files[folder].append(path)
    return tuple(
        Dependency(folder, tuple(paths))
        for folder, paths in sorted(files.items())
        if any(path in with_cuda or path.endswith(".cu") for path in paths)
    )


def _dependency_with(model: Model, folder: str) -> str:
    """A fetched or vendored project. An installed one has no CMakeLists.txt, and takes no patch."""
    project = model.project
    inside = os.path.join(folder, "")
    above = [f for f in folders_of(inside) if not is_inside(project.root, f)]
    if fetched := next(filter(is_fetched, above), ""):
        return fetched
    owner = project.roles.owner(os.path.join(folder, "file"))
    if owner == project.root:
        return ""
    below = [each for each in above if is_inside(each, owner or os.sep)]
    built = (each for each in reversed(below) if project.disk.has_file(f"{each}/CMakeLists.txt"))
    # What is vendored lies in a folder of its own, such as third_party/NAME.
    is_whole = owner in project.listing.submodules | project.listing.repositories
    return owner if is_whole else next(built, "".join(below[-2:-1]) if owner else "")
