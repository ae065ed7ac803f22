"""Which files the commands of one CMakeLists.txt name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations, pairwise, takewhile

from cccl_fix.workspace.cmake import Command
from cccl_fix.workspace.layout import is_inside

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_OWN_FOLDER = re.compile(r"\$\{CMAKE_CURRENT_(?:SOURCE|LIST)_DIR\}")
_ANY_DEPTH = "**/"


class CMakeFolder:
    def __init__(self, path: str, commands: list[Command], parent: "CMakeFolder | None") -> None:
        self.path = path
        self.commands = commands
        self.parent = parent
        self.top: str = parent.top if parent else path
        has_project = any(command.name == "project" for command in commands)
        self.project: str = parent.project if parent and not has_project else path
        self._paths: dict[tuple[str, ...], tuple[set[str], list[str]]] = {}

    def subfolder(self, command: Command) -> str:
        """The one that the command adds, if any."""
        is_adding = command.name == "add_subdirectory" and command.arguments
        return self._path_of(command.arguments[0]) if is_adding else ""

    def names(self, words: Iterable[str], path: str) -> bool:
        """Whether one of the words is the file, or a list or a pattern that has it."""
        key = tuple(words)
        if key not in self._paths:  # Each of a project's sources is sought in each command.
            paths = set(map(self._path_of, self.items(key)))
            self._paths[key] = paths, [each for each in paths if "*" in each]
        paths, patterns = self._paths[key]
        return path in paths or (bool(patterns) and any(_matches(path, p) for p in patterns))

    def may_name(self, words: Iterable[str], path: str) -> bool:
        """Also where a variable that is not known may stand for the file, or a part of its path."""
        for word in self.items(words):
            pattern = _VARIABLE.sub("*", self._path_of(word))
            if word.startswith("${") and "/" in word and _VARIABLE.search(self._path_of(word)):
                pattern = "*/" + os.path.basename(pattern)
            if _matches(path, pattern) or ("${" in word and fnmatchcase(path, pattern)):
                return True
        return False

    def installs(self, path: str) -> bool:
        for command in self.commands:
            match command.name, command.arguments:
                case "install", ("DIRECTORY", *words):
                    folders = map(self._path_of, self.items(takewhile(_is_no_keyword, words)))
                    if any(is_inside(path, f) and _passes(path, f, words) for f in folders):
                        return True
                case "install", ("FILES", *words) if self.names(words, path):
                    return True
                case "target_sources", (_, "PUBLIC" | "INTERFACE", "FILE_SET", *words):
                    if self.names(takewhile("PRIVATE".__ne__, words), path):
                        return True
                case "set_target_properties", words if "PUBLIC_HEADER" in words:
                    if self.names(words[words.index("PUBLIC_HEADER") + 1 :][:1], path):
                        return True
        return False

    def reads_as_text(self, command: Command) -> bool:
        """Whether it is `file(READ)`, or calls a function of this file's that has one."""
        return _is_read(command) or command.name in self._readers

    @cached_property
    def _readers(self) -> set[str]:
        blocks = (block for command in filter(_is_read, self.commands) for block in command.blocks)
        functions = (block for block in blocks if block.keyword in ("function", "macro"))
        return {name.lower() for function in functions for name in function.arguments[:1]}

    @cached_property
    def lists(self) -> dict[str, list[str]]:
        """For each variable, all that any command here or above may put in it."""
        found: dict[str, list[str]] = defaultdict(list)
        for name, items in self.parent.lists.items() if self.parent else ():
            found[name] += items
        for command in self.commands:
            match command.name, command.arguments:
                case ("set", (name, *words)) | ("list", ("APPEND", name, *words)):
                    found[name] += (_OWN_FOLDER.sub(lambda _: self.path, word) for word in words)
                case "file", ("GLOB", name, *words):
                    found[name] += map(self._path_of, words)
                case "file", ("GLOB_RECURSE", name, *words):
                    parts = (os.path.split(self._path_of(word)) for word in words)
                    found[name] += (f"{folder}/{_ANY_DEPTH}{ending}" for folder, ending in parts)
        return dict(found)

    def items(self, words: Iterable[str]) -> Iterator[str]:
        """The words, with all that each list among them may hold."""
        waiting, seen = list(words), set()
        for word in (part for each in waiting for part in each.split(";")):
            variable = _VARIABLE.fullmatch(word)
            if not variable or variable[1] not in self.lists:
                yield word
            elif word not in seen:
                seen.add(word)
                waiting += self.lists[variable[1]]

    def _path_of(self, word: str) -> str:
        word = _OWN_FOLDER.sub(lambda _: self.path, word)
        word = word.replace("${PROJECT_SOURCE_DIR}", self.project)
        word = word.replace("${CMAKE_SOURCE_DIR}", self.top)
        return os.path.normpath(os.path.join(self.path, word))


def _matches(path: str, pattern: str) -> bool:
    if "*" not in pattern:
        return path == pattern
    if _ANY_DEPTH in pattern:
        folder, _, ending = pattern.rpartition(_ANY_DEPTH)
        return fnmatchcase(path, f"{folder}*") and fnmatchcase(os.path.basename(path), ending)
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)


def _is_no_keyword(word: str) -> bool:
    return word not in ("DESTINATION", "TYPE")


def _is_read(command: Command) -> bool:
    return command.name == "file" and command.arguments[:1] == ("READ",)


def _passes(path: str, folder: str, words: list[str]) -> bool:
    """Whether the filters of `install(DIRECTORY)` let the file through. A REGEX is not run."""
    names = os.path.relpath(path, folder).split(os.sep)
    parts = ["/".join(names[start:end]) for start, end in combinations(range(len(names) + 1), 2)]
    is_wanted = "FILES_MATCHING" not in words
    for (keyword, pattern), following in zip(pairwise(words), [*words[2:], ""], strict=False):
        if following == "EXCLUDE":
            if keyword == "REGEX" or any(fnmatchcase(part, pattern) for part in parts):
                return False
        elif keyword == "PATTERN":
            is_wanted |= fnmatchcase(names[-1], pattern)
    return is_wanted
