"""What a project's scripts and build files may do to its code, wherever they lie. None is run."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.build_files import macros_for_some_sources
from cccl_fix.workspace.cmake import read_commands
from cccl_fix.workspace.layout import is_build_script, is_cmake, is_shell_script

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_MANGLED = re.compile(r"_Z[N\d]\w+")
_STANDARD = re.compile(r"-std=(?:c|gnu)\+\+(\d\d)\b")
_WARNING = re.compile(r"-W(?:error=)?([\w-]+)")
_FILE_NAME = re.compile(r"""(#\s*include\s*\\?["<][\w./-]*?)?\b(\w[\w.-]*\.[hcit][a-z+]{0,2})\b""")
_INCLUDE = re.compile(r"""#\s*include\s*\\?["<][\w./-]*""")
_PYTHON_WRITES = re.compile(r"""write_text|write_bytes|shutil\.(?:copy|move)|["'][wa][bt+]?["']""")
_RULE_WRITES = re.compile(r"^[^\t=:#][^=:]*(?=:(?!=))|^.*\b(?:outs?|output)\s*[=:].*|^\t.*")
"""The targets and recipes of Make, and the outputs of Bazel and Meson."""
_CMAKE_WRITES = frozenset({"configure_file", "add_custom_command", "execute_process"})
_FILE_WRITES = frozenset({"WRITE", "APPEND", "GENERATE", "CONFIGURE", "COPY_FILE", "RENAME"})


class _Script(NamedTuple):
    path: str
    text: str


class Scripts:
    def __init__(self, model: Model) -> None:
        self._project = model.project

    @cached_property
    def mangled_names(self) -> dict[str, str]:
        """As the linker's `--defsym` and `--wrap` take them, each with a script that has it."""
        return {
            name: os.path.relpath(path, self._project.root)
            for path, text in self._scripts
            if "_Z" in text
            for name in _MANGLED.findall(_COMMENT.sub("", text))
        }

    @cached_property
    def warnings(self) -> set[str]:
        """Those that any turns on. Only a CMakeLists.txt shows for which folder it speaks."""
        every = (s for s in (*self._scripts, *self._python) if "-W" in s.text)
        texts = (text for path, text in every if not path.endswith("CMakeLists.txt"))
        return {name for text in texts for name in _WARNING.findall(_COMMENT.sub("", text))}

    @cached_property
    def standards(self) -> set[int]:
        """Those that any names with `-std=`, as a Makefile does."""
        texts = (_COMMENT.sub("", text) for _, text in self._scripts if "-std=" in text)
        return {int(year) for text in texts for year in _STANDARD.findall(text)}

    @cached_property
    def macros_for_some_sources(self) -> set[str]:
        """Those that CMake gives to single files, where it is not plain to which."""
        scripts = (s for s in self._scripts if is_cmake(s.path) and "source" in s.text.lower())
        return {name for path, text in scripts for name in macros_for_some_sources(path, text)}

    def may_write(self, file: SourceFile) -> bool:
        """It goes by the file's name, since a script's paths are made when it runs."""
        name = file.name
        naming = (s for s in (*self._scripts, *self._python) if name in s.text)
        found = (m for s in naming for part in _writing_parts(s) for m in _FILE_NAME.finditer(part))
        return any(match[2] == name and not match[1] for match in found)

    def naming(self, *names: str) -> list[_Script]:
        """Those that have one of these files' names, other than in an #include."""
        every = (s for s in (*self._scripts, *self._python) if any(n in s.text for n in names))
        plain = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names))})(?!\w)")
        return [each for each in every if plain.search(_INCLUDE.sub("", each.text))]

    def with_word(self, word: str) -> list[_Script]:
        """The CMake files that have it, in any case."""
        return [s for s in self._scripts if is_cmake(s.path) and word in s.text.lower()]

    def build_texts(self) -> list[str]:
        return [text for _, text in self._scripts]

    def may_generate_user(self, kernel: Declaration) -> bool:
        """Whether a script has CUDA code with its name, and is not where it is written."""
        word = re.compile(rf"\b{re.escape(kernel.name)}\b")
        others = (text for path, text in self._with_cuda if path != kernel.file.path)
        return any(kernel.name in text and word.search(text) for text in others)

    @cached_property
    def _scripts(self) -> list[_Script]:
        project = self._project
        no_code = (path for path, contents in project.contents.items() if not contents.is_code)
        paths = filter(is_build_script, project.listing.unparsed_users.union(no_code))
        own = (path for path in sorted(paths) if not project.roles.is_vendored(path))
        read = ((path, project.disk.read(path)) for path in own)
        # A built program has no suffix either, and is full of mangled names.
        return [_Script(p, data.decode("latin-1")) for p, data in read if data and 0 not in data]

    @cached_property
    def _python(self) -> list[_Script]:
        """They are listed as code, so a saved report ends with a change to any."""
        project = self._project
        paths = (p for p in project.contents if p.endswith(".py"))
        read = ((p, project.disk.contents(p)) for p in paths if not project.roles.is_vendored(p))
        return [_Script(path, data.decode("latin-1")) for path, data in read if data]

    @cached_property
    def _with_cuda(self) -> list[_Script]:
        every = (*self._scripts, *self._python)
        return [each for each in every if "__global__" in each.text or "<<<" in each.text]


def _writing_parts(script: _Script) -> Iterator[str]:
    """A build file also lists the headers that it only reads."""
    path, text = script
    if is_cmake(path):
        for name, arguments, _ in read_commands(text):
            if name in _CMAKE_WRITES or (name == "file" and _FILE_WRITES.issuperset(arguments[:1])):
                yield from arguments
    elif path.endswith(".py"):
        yield _COMMENT.sub("", text) if _PYTHON_WRITES.search(text) else ""
    elif is_shell_script(path) or text.startswith("#!"):
        yield _COMMENT.sub("", text)
    else:
        lines = text.replace("\\\n", " ").splitlines()
        yield from (match[0] for match in map(_RULE_WRITES.match, lines) if match)
