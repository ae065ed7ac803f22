"""Runs clang-format with the project's style."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from xml.etree import ElementTree

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Edit
from cccl_fix.workspace.layout import folders_of, suffix_of
from cccl_fix.workspace.positions import decode

_STYLE_FILES = (".clang-format", "_clang-format")
_SECONDS = 60


class FormatError(CcclFixError):
    """It completes the sentence "The edits are not formatted, since"."""


def has_style(path: str) -> bool:
    """A style above the repository is somebody else's."""
    for folder in folders_of(path) if suffix_of(path) != ".py" else ():
        if any(os.path.isfile(os.path.join(folder, name)) for name in _STYLE_FILES):
            return True
        if os.path.exists(os.path.join(folder, ".git")):
            break
    return False


def proposals(path: str, data: bytes, options: Sequence[str] = ()) -> list[Edit]:
    """What clang-format would change if the file held these bytes."""
    command = ["--style=file", "--output-replacements-xml", f"--assume-filename={path}", *options]
    done = _run(command, data)
    if done.returncode:
        said = decode(done.stderr).strip().partition("\n")[0]
        raise FormatError(f"clang-format failed: {said}")
    edits = []
    try:
        entries = ElementTree.fromstring(decode(done.stdout) or "<none/>").iter("replacement")
    except ElementTree.ParseError as error:
        raise FormatError(f"clang-format's answer cannot be read: {error}") from None
    for entry in entries:
        start, text = int(entry.attrib["offset"]), (entry.text or "").encode()
        end = start + int(entry.attrib["length"])
        if data[start:end] != text:
            edits.append(Edit(path, start, end, text))
    return edits


def is_ignored(path: str) -> bool:
    """Code on stdin is not checked against .clang-format-ignore."""
    lists = (os.path.join(folder, ".clang-format-ignore") for folder in folders_of(path))
    return any(map(os.path.isfile, lists)) and bool(_run(["--list-ignored", path], b"").stdout)


def _program() -> str | None:
    """Versions differ in their layout, so the user's own comes before the one that we install."""
    package = find_spec("clang_format")
    folders = (package and package.submodule_search_locations) or ()
    ours = os.pathsep.join(os.path.join(folder, "data", "bin") for folder in folders)
    return shutil.which("clang-format") or shutil.which("clang-format", path=ours)


def _run(arguments: list[str], data: bytes) -> subprocess.CompletedProcess[bytes]:
    program = _program()
    if not program:
        raise FormatError("clang-format is not installed")
    try:
        command = [program, *arguments]
        return subprocess.run(command, input=data, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise FormatError(f"clang-format failed: {error}") from None
