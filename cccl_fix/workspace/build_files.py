"""What a project's build files plainly say about one file. Where they are unclear, it is nothing.

They are read on demand and through the disk, so a saved result ends with any that it consulted.
"""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile

from cccl_fix.workspace.build_options import Option, Setting, least, linking_of
from cccl_fix.workspace.cmake import Block, Command, read_commands
from cccl_fix.workspace.cmake_folders import CMakeFolder
from cccl_fix.workspace.cmake_settings import (
    always_holds,
    folder_settings,
    replaces_flags,
    target_settings,
)
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.layout import folders_of, is_inside
from cccl_fix.workspace.linking import Linking
from cccl_fix.workspace.setup_scripts import extension_settings

_MAKE_TARGETS = frozenset(
    """add_library add_executable cuda_add_library cuda_add_executable pybind11_add_module
    nanobind_add_module python_add_library python3_add_library""".split()  # noqa: SIM905
)
_COMPILE_NOTHING = frozenset(
    """set list file message install source_group set_source_files_properties
    set_property""".split()  # noqa: SIM905
)
_REPEAT = ("foreach", "while", "function", "macro")
_MACRO_IN_OPTION = re.compile(r"(?:-D|(?<![\w./=]))([A-Z_]\w*)")


class BuildFiles:
    def __init__(self, disk: Disk, root: str) -> None:
        self._disk = disk
        self._root = root
        self._folders: dict[str, CMakeFolder | None] = {}
        self._with_added: dict[tuple[CMakeFolder, ...], list[CMakeFolder]] = {}
        self._plain: dict[CMakeFolder, list[Command]] = {}
        self._targets: dict[str, set[str]] = {}
        self._own_macros: dict[str, set[str]] = {}
        self._builds: dict[str, list[list[Setting]]] = {}

    def linking(self, source: str) -> Linking:
        """The least that a target which compiles it allows."""
        return min(map(linking_of, self._builds_of(source)), default=Linking.WHOLE_PROGRAM)

    def cxx_standard(self, source: str) -> int | None:
        """The oldest with which a target compiles it."""
        option: Option = "CUDA standard" if source.endswith(".cu") else "CXX standard"
        return min((least(build, option) for build in self._builds_of(source)), default=0) or None

    def targets_of(self, source: str) -> set[str]:
        """Those that plainly list it."""
        if source not in self._targets:
            self._targets[source] = {
                f"{folder.project}:{command.arguments[0]}"
                for folder in self._around(source)
                for command in self._plain_targets(folder)
                if folder.names(command.arguments[1:], source)
            }
        return self._targets[source]

    def archives_linked_to(self, source: str) -> set[str]:
        """The targets that one of its own plainly links, and that are no shared libraries."""
        own, linked, shared = self.targets_of(source), set[str](), set[str]()
        for folder in self._around(source) if own else ():
            for name, arguments, _ in folder.commands:
                targets = (f"{folder.project}:{word}" for word in arguments)
                if name == "target_link_libraries" and next(targets, "") in own:
                    linked.update(targets)
                elif name == "add_library" and not {"SHARED", "MODULE"}.isdisjoint(arguments):
                    shared.add(next(targets))
        return linked - shared

    def own_macros(self, source: str) -> set[str]:
        """The words of the options that it, or a target of its, gets for itself alone."""
        if source not in self._own_macros:
            options = self._own_options(source)
            self._own_macros[source] = {n for o in options for n in _MACRO_IN_OPTION.findall(o)}
        return self._own_macros[source]

    def _own_options(self, source: str) -> list[str]:
        words: list[str] = []
        for folder in self._around(source):
            for command in folder.commands:
                match command.name, command.arguments:
                    case ("set_source_files_properties", rest) | (
                        "set_property",
                        ("SOURCE", *rest),
                    ):
                        words += folder.items(rest) if folder.names(rest, source) else ()
                    case "target_compile_definitions", (target, "PRIVATE", *rest):
                        is_own = f"{folder.project}:{target}" in self.targets_of(source)
                        words += folder.items(rest) if is_own else ()
        return words

    def installs(self, path: str) -> bool:
        return any(folder.installs(path) for folder in self._above(path))

    def project_names(self, path: str) -> list[str]:
        """What `project()` says in each CMakeLists.txt above the file."""
        commands = (command for folder in self._above(path) for command in folder.commands)
        return [name for c in commands if c.name == "project" for name in c.arguments[:1]]

    def only_embeds(self, source: str) -> bool:
        """Whether the build reads it as text, to make a string, and compiles it nowhere."""
        uses = [
            folder.reads_as_text(command)
            for folder in self._above(source)
            if any(map(folder.reads_as_text, folder.commands))
            for command in folder.commands
            if folder.names(command.arguments, source)
        ]
        return bool(uses) and all(uses) and not self._is_in_a_target(source)

    def mentions(self, flag: str, path: str) -> bool:
        """Whether a CMakeLists.txt above the file has the flag, for whatever target."""
        commands = (command for folder in self._above(path) for command in folder.commands)
        return any(flag in word for command in commands for word in command.arguments)

    def _is_in_a_target(self, source: str) -> bool:
        return any(
            _lists_sources(command) and folder.names(command.arguments, source)
            for folder in self._around(source)
            for command in folder.commands
        )

    def _builds_of(self, source: str) -> list[list[Setting]]:
        """The settings of each target that may compile it."""
        if source not in self._builds:
            self._builds[source] = [*self._cmake_builds(source), *self._python_builds(source)]
        return self._builds[source]

    def _cmake_builds(self, source: str) -> Iterator[list[Setting]]:
        is_named = False
        builds = []
        for folder in self._around(source):
            for command in (c for c in folder.commands if c.name not in _COMPILE_NOTHING):
                if _lists_sources(command):
                    if folder.may_name(command.arguments[1:], source):
                        is_named |= folder.names(command.arguments[1:], source)
                        builds.append(self._settings_of(folder, command.arguments[0]))
                elif folder.names(command.arguments, source):
                    builds.append([])  # The project's own function may build it in any way.
        yield from builds if is_named else [[] for _ in builds]

    def _python_builds(self, source: str) -> Iterator[list[Setting]]:
        for folder in self._folders_above(source) if source.endswith(".cu") else ():
            script = self._disk.read(os.path.join(folder, "setup.py"))
            if script and (settings := extension_settings(script, source)) is not None:
                yield settings

    def _settings_of(self, folder: CMakeFolder, target: str) -> list[Setting]:
        """`target_sources` may add to a target of a folder above."""
        making = [
            c for c in folder.commands if c.name in _MAKE_TARGETS and c.arguments[:1] == (target,)
        ]
        if not making:
            return self._settings_of(folder.parent, target) if folder.parent else []
        given = making[0].blocks if len(making) == 1 else ()
        settings = _inherited(folder, making[0], given)
        for command in folder.commands:
            settings += _as_given(target_settings(command, target), command, given)
        for other in self._around(os.path.join(folder.path, "CMakeLists.txt")):
            if other is not folder and "$" not in target:
                elsewhere = (s for c in other.commands for s in target_settings(c, target))
                settings += (setting._replace(is_certain=False) for setting in elsewhere)
        return settings

    def _around(self, path: str) -> list[CMakeFolder]:
        """Those above the file, and all that they add."""
        found = self._above(path)
        if (key := tuple(found)) not in self._with_added:
            for folder in found:
                added = (self._folder(sub) for sub in map(folder.subfolder, folder.commands) if sub)
                found += [each for each in dict.fromkeys(added) if each and each not in found]
            self._with_added[key] = found
        return self._with_added[key]

    def _plain_targets(self, folder: CMakeFolder) -> list[Command]:
        if folder not in self._plain:
            listing = filter(_lists_sources, folder.commands)
            self._plain[folder] = [each for each in listing if _has_one_meaning(each, folder)]
        return self._plain[folder]

    def _above(self, path: str) -> list[CMakeFolder]:
        return list(filter(None, map(self._folder, self._folders_above(path))))

    def _folders_above(self, path: str) -> Iterator[str]:
        return (folder for folder in folders_of(path) if is_inside(folder, self._root))

    def _folder(self, path: str) -> CMakeFolder | None:
        if path not in self._folders:
            self._folders[path] = None
            is_own = is_inside(path, self._root)
            if is_own and (data := self._disk.read(os.path.join(path, "CMakeLists.txt"))):
                parent = next(iter(self._above(path)), None)
                self._folders[path] = CMakeFolder(path, read_commands(os.fsdecode(data)), parent)
        return self._folders[path]


def macros_for_some_sources(path: str, text: str) -> Iterator[str]:
    """From the commands that `own_macros` cannot tie to a file, as in a loop or a module."""
    folder = CMakeFolder(os.path.dirname(path), read_commands(text), None)
    is_module = not path.endswith("CMakeLists.txt")
    for name, arguments, blocks in folder.commands:
        is_for_sources = name == "set_source_files_properties" or (
            name == "set_property" and arguments[:1] == ("SOURCE",)
        )
        if is_for_sources and (is_module or any(block.keyword in _REPEAT for block in blocks)):
            options = list(dropwhile(lambda word: not word.startswith("COMPILE_"), arguments))
            yield from (n for o in folder.items(options) for n in _MACRO_IN_OPTION.findall(o))


def _lists_sources(command: Command) -> bool:
    return command.name in _MAKE_TARGETS or command.name == "target_sources"


def _inherited(folder: CMakeFolder, until: Command, given: tuple[Block, ...]) -> list[Setting]:
    """What the folder has set by the time of a command, and those that add the folder."""
    settings: list[Setting] = []
    if parent := folder.parent:
        adding = [c for c in parent.commands if parent.subfolder(c) == folder.path]
        if len(adding) == 1:
            settings = _inherited(parent, adding[0], adding[0].blocks)
    is_before = True
    for command in folder.commands:
        is_before = is_before and command is not until
        if replaces_flags(command):
            settings = [s._replace(is_certain=s.is_certain and not s.is_flag) for s in settings]
        own = _as_given(folder_settings(command), command, given)
        settings += (s._replace(is_certain=s.is_certain and is_before) for s in own)
    return settings


def _as_given(
    settings: Iterator[Setting], command: Command, given: tuple[Block, ...]
) -> list[Setting]:
    return [
        s._replace(is_certain=s.is_certain and always_holds(s, command.blocks, given))
        for s in settings
    ]


def _has_one_meaning(command: Command, folder: CMakeFolder) -> bool:
    """A loop or a function makes several targets of it, and a list may be set anew for each."""
    if any(block.keyword in _REPEAT for block in command.blocks):
        return False
    assigned = [c.arguments[:1] for c in folder.commands if c.name == "set"]
    assigned += [c.arguments[1:2] for c in folder.commands if c.name == "file"]
    variables = (word[2:-1] for word in command.arguments if word.startswith("${"))
    return all(assigned.count((variable,)) <= 1 for variable in variables)
