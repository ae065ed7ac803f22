"""The include graph. Include roots are inferred from the files that exist."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec import Struct

from cccl_fix.source.disk import is_inside
from cccl_fix.source.files import Arm, Directive, SourceFile

_HEADER_NAME = re.compile(rb'\s*(?:/\*.*?\*/\s*)*(<[^>\n]+>|"[^"\n]+")')
_SYSTEM_HEADER = re.compile(
    r"""[a-z][a-z_0-9]* | (sys|linux|asm|bits|ext|arpa|net|netinet|experimental|crt|nvtx3)/.*
    | cooperative_groups/.* | (assert|complex|ctype|errno|fenv|float|inttypes|limits|locale|math
    | setjmp|signal|std\w+|string|strings|time|wchar|wctype|unistd|fcntl|dlfcn|pthread|sched|malloc
    | memory|alloca|features|execinfo|cxxabi|dirent|getopt|endian|omp|semaphore
    | nl_types|\w*intrin|windows|cuda
    | cuda_\w+|cudaTypedefs|cuComplex|cooperative_groups|mma|nvrtc|nvJitLink|driver_types
    | vector_types|vector_functions|builtin_types|library_types|device_\w+|math_constants)\.h""",
    re.VERBOSE,
)


class Include(Struct, gc=False):
    directive: Directive
    name: str
    start: int
    end: int
    """`start:end` is the name with its quotes or angle brackets."""
    is_quoted: bool
    target: SourceFile | None
    is_guess: bool = False
    """Another file of that name is just as near."""

    @property
    def is_system(self) -> bool:
        """Whether the compiler, the C library or the CUDA toolkit provides it. None is read."""
        return _SYSTEM_HEADER.fullmatch(self.name) is not None


def nearest(path: str, files: Sequence[SourceFile]) -> SourceFile:
    """The file that shares the most folders with `path`, and of those the shallowest."""
    if len(files) == 1:
        return files[0]
    return max(files, key=lambda f: (shared_folders(path, f.path), -f.path.count(os.sep)))


def shared_folders(first: str, second: str) -> int:
    pairs = zip(first.split(os.sep)[:-1], second.split(os.sep)[:-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


class IncludeGraph:
    def __init__(
        self,
        files: Iterable[SourceFile],
        include_dirs: Sequence[str],
        outer_folders: Sequence[str],
        load: Callable[[str], SourceFile | None],
    ) -> None:
        """`load` gives the file at a path. `outer_folders` are tried last, as include roots."""
        self.files: list[SourceFile] = []
        self.of: dict[SourceFile, list[Include]] = {}
        self._include_dirs = include_dirs
        self._outer_folders = outer_folders
        self._load = load
        self._by_base_name: dict[str, list[SourceFile]] = defaultdict(list)
        self._candidates: dict[str, list[SourceFile]] = {}
        self._resolved: dict[tuple[str, str, bool], tuple[SourceFile | None, bool]] = {}
        for file in files:
            self._add(file)
            self._by_base_name[os.path.basename(file.path)].append(file)
        for file in self.files:
            self.of[file] = list(self._read(file))

    def reach(self, file: SourceFile) -> int:
        """The file and all that it may include, under any condition, as a bit mask."""
        return self._reach.get(file, 0)

    def may_see(self, file: SourceFile, other: SourceFile) -> bool:
        return bool(self.reach(file) & other.bit)

    def members(self, mask: int) -> list[SourceFile]:
        return [self.files[bit.start()] for bit in re.finditer("1", bin(mask)[:1:-1])]

    def surely_sees(self, file: SourceFile, offset: int, other: SourceFile) -> bool:
        """Whether every compiler has read all of `other` by the time that it reaches the offset."""
        here = file.conditions_at(offset)

        def in_time(current: SourceFile) -> Iterator[Include]:
            for include in self.of[current]:
                if current is file and include.end > offset:
                    return
                # A cycle that is entered there comes back here before the later includes.
                if current is not file and include.target and self.may_see(include.target, file):
                    return
                if not include.is_guess:
                    yield include

        return self._leads_to(file, here, other, in_time)

    def surely_includes(self, file: SourceFile, given: frozenset[Arm], other: SourceFile) -> bool:
        """Whether `other` is included, sooner or later, wherever the given arms are taken."""
        return self._leads_to(file, given, other, self.of.__getitem__)

    def _leads_to(
        self,
        file: SourceFile,
        given: frozenset[Arm],
        other: SourceFile,
        includes_of: Callable[[SourceFile], Iterable[Include]],
    ) -> bool:
        waiting, visited = [file], {file}
        while waiting:
            current = waiting.pop()
            for include in includes_of(current):
                target = include.target
                is_new = (
                    target is not None and target not in visited and self.may_see(target, other)
                )
                if target and is_new and current.conditions_at(include.start) <= given:
                    if target is other:
                        return True
                    visited.add(target)
                    waiting.append(target)
        return False

    def _add(self, file: SourceFile) -> None:
        file.bit = 1 << len(self.files)
        self.files.append(file)

    def _read(self, file: SourceFile) -> Iterator[Include]:
        folder = os.path.dirname(file.path)
        for directive in file.directives:
            if directive.kind == "include" and (
                match := _HEADER_NAME.match(file.data, directive.text_start, directive.end)
            ):
                name = os.fsdecode(match[1][1:-1]).replace("\\", "/")
                include = Include(directive, name, *match.span(1), match[1][:1] == b'"', None)
                key = (folder, name, include.is_quoted)
                if key not in self._resolved:
                    self._resolved[key] = self._resolve(folder, include)
                include.target, include.is_guess = self._resolved[key]
                if include.target and not include.target.bit:
                    self._add(include.target)
                yield include

    def _resolve(self, folder: str, include: Include) -> tuple[SourceFile | None, bool]:
        name = include.name
        if include.is_quoted and (found := self._load_from([folder], name)):
            return found, False
        if name not in self._candidates:
            self._candidates[name] = [] if include.is_system else self._search(name)
        candidates = self._candidates[name]
        if len(candidates) < 2:
            return next(iter(candidates), None), False
        nearness = [shared_folders(folder + os.sep, file.path) for file in candidates]
        best = nearest(folder + os.sep, candidates)
        is_own_root = is_inside(folder, best.path.removesuffix(os.sep + os.path.normpath(name)))
        return best, not is_own_root and nearness.count(max(nearness)) > 1

    def _search(self, name: str) -> list[SourceFile]:
        if found := self._load_from(self._include_dirs, name):
            return [found]
        ending = os.sep + os.path.normpath(name)
        named = self._by_base_name.get(os.path.basename(name), ())
        if matches := [file for file in named if file.path.endswith(ending)]:
            return matches
        found = self._load_from(self._outer_folders, name) if "/" in name else None
        return [found] if found else []

    def _load_from(self, folders: Iterable[str], name: str) -> SourceFile | None:
        found = (self._load(os.path.normpath(os.path.join(folder, name))) for folder in folders)
        return next(filter(None, found), None)

    @cached_property
    def _reach(self) -> dict[SourceFile, int]:
        targets = {
            f: f.preceded_by + [i.target for i in self.of[f] if i.target] for f in self.files
        }
        order = _included_first(targets)
        reach = {file: file.bit for file in order}
        changed = True
        while changed:  # Only include cycles need more than two rounds.
            changed = False
            for file in order:
                mask = reach[file]
                for target in targets[file]:
                    mask |= reach[target]
                changed |= mask != reach[file]
                reach[file] = mask
        return reach


def _included_first(targets: dict[SourceFile, list[SourceFile]]) -> list[SourceFile]:
    order: list[SourceFile] = []
    seen: set[SourceFile] = set()
    stack: list[tuple[SourceFile | None, Iterator[SourceFile]]] = [(None, iter(targets))]
    while stack:
        file, children = stack[-1]
        if child := next((c for c in children if c not in seen), None):
            seen.add(child)
            stack.append((child, iter(targets[child])))
        else:
            stack.pop()
            order += [file] if file else []
    return order
