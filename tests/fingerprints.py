"""Short values that change when an input of a build does."""

import os
import re
from hashlib import sha256
from pathlib import Path

_QUOTED = re.compile(rb'#\s*include\s*(?:"|<(?=/))([^">\n\0]+)')
_PROGRAM = "program "


def files(tree):
    """The content of each file in a folder, by its name there."""
    return {str(path.relative_to(tree)): content(path, tree) for path in _walk(tree)}


def read_by(command, files):
    """Less the linked programs that the command does not name, which often hold their own path."""
    return {
        name: digest
        for name, digest in files.items()
        if not digest.startswith(_PROGRAM) or any(Path(name).name in word for word in command)
    }


def content(path, tree=None, including=()):
    """A hash of a file, and of the files outside `tree` that it includes by their paths."""
    if path.is_dir():  # A link to a folder.
        target = path.resolve()
        is_inside = tree and target.is_relative_to(tree)
        return str(target.relative_to(tree)) if is_inside else repr(files(target))
    if not path.is_file():
        return "no file"
    data = path.read_bytes()
    digest = sha256(data + bytes([path.stat().st_mode & 0o100]))
    if data.startswith(b"\x7fELF"):
        return _PROGRAM * (not path.suffix) + digest.hexdigest()
    for name in map(os.fsdecode, _QUOTED.findall(data)):
        if tree and not name.startswith("/") and ".." not in name:
            continue
        included = Path(os.path.normpath(path.parent / name))
        is_inside = tree and included.is_relative_to(tree)
        if not is_inside and included not in including and os.path.isfile(included):
            digest.update(content(included, including=(*including, included)).encode())
    return digest.hexdigest()


def named(path):
    """The content of a file or a folder, wherever it lies."""
    return path.name, files(path) if path.is_dir() else content(path)


def installed(path):
    """Toolkits and wheels are too large to read, so their files' sizes and times stand in."""
    paths = _walk(path, follow_links=True) if path.is_dir() else [path]
    found = ((str(file), file.stat()) for file in paths if file.is_file())
    listing = [(name, status.st_size, status.st_mtime_ns) for name, status in found]
    return str(path), sha256(repr(listing).encode()).hexdigest()


def _walk(tree, follow_links=False):
    """No build reads git's records or the caches of Python and the tool, which always differ."""
    cache = os.environ.get("XDG_CACHE_HOME")
    for folder, folders, names in os.walk(tree, followlinks=follow_links):
        folders[:] = sorted(
            name
            for name in folders
            if name not in (".git", "__pycache__") and os.path.join(folder, name) != cache
        )
        links = (name for name in folders if os.path.islink(os.path.join(folder, name)))
        yield from (Path(folder, name) for name in sorted([*names, *links]))
