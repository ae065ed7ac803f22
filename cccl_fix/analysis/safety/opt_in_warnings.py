"""The warnings that are off by default, and that a kind of edit can draw."""

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.preprocess.files import SourceFile


def has_warning(model: Model, name: str, file: SourceFile) -> bool:
    """Whether a script turns it on, or a CMakeLists.txt above the file or one of its includers."""
    if name in model.shared(Scripts).warnings:
        return True
    flags = (f"-W{name}", f"-Werror={name}")
    users = model.graph.members(model.graph.seen_by(file) & ~model.graph.headers | file.bit)
    mentions = model.project.build_files.mentions
    paths = {user.path.rpartition("/")[0]: user.path for user in users}  # One for each folder.
    return any(mentions(flag, path) for path in paths.values() for flag in flags)
