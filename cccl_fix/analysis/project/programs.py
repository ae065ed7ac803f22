"""Whether two sources of one program can include a header."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, combinations, product

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import SOURCE_FOLDERS, Libraries
from cccl_fix.analysis.project.rivals import define_one_symbol
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.extract.clang.whole_units import is_cuda
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import CONDITIONAL, IN_BRACES
from cccl_fix.preprocess.targets import DEVICE, HOST, NVCC, PLAIN_CXX, RDC
from cccl_fix.workspace.layout import SOURCE_SUFFIXES, is_inside
from cccl_fix.workspace.linking import Linking

_WHOLE_HEADERS = frozenset({"", ".h", ".cuh", ".hh", ".hpp", ".hxx", ".h++"})
_IS_DEFINED = re.compile(r"defined\s*\(?\s*\w+\s*\)?")
_MODULE_ENTRIES = (
    "PYBIND11_MODULE",
    "NB_MODULE",
    "BOOST_PYTHON_MODULE",
    "PyMODINIT_FUNC",
    "mexFunction",
)


class Sharing:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._graph = model.graph
        self._project = model.project
        self._is_test = model.project.is_test
        """Tests and examples are mostly a program each, with a `main` from some framework."""
        self._includers: dict[SourceFile, list[SourceFile]] = {}
        self._linked: dict[SourceFile, set[str]] = {}
        self._pairs: dict[SourceFile, tuple[SourceFile, SourceFile] | None] = {}

    def is_shared(self, header: SourceFile) -> bool:
        return self.acts_as_header(header) and bool(
            self.is_public(header) or self.linked_pair(header)
        )

    def acts_as_header(self, file: SourceFile) -> bool:
        return file.is_header or bool(file.bit & self.shared_sources)

    @cached_property
    def shared_sources(self) -> int:
        """The source files that two others of one program include."""
        graph = self._graph
        sources = (file for file in graph.files if not file.is_named_as_header)
        return sum(f.bit for f in sources if graph.seen_by(f) != f.bit and self.linked_pair(f))

    def is_beyond_tests(self, header: SourceFile) -> bool:
        """Whether it is no test's, or any other code may include it."""
        return not all(map(self._is_test, self._graph.members(self._graph.seen_by(header))))

    def is_public(self, header: SourceFile) -> bool:
        """Whether it is, or is a part of, a header for code that was not read."""
        return any(map(self._is_entry, self._usual_includers(header)))

    def is_private(self, file: SourceFile) -> bool:
        """Whether no build of any public header includes it."""
        if not self._has_own_sources:
            return False
        headers = self._graph.members(self._graph.seen_by(file) & self._graph.headers)
        own = (header for header in headers if not self._is_test(header))
        return not any(self._is_for_others(h) or self._may_be_offered(h) for h in own)

    def _may_be_offered(self, header: SourceFile) -> bool:
        """What lies under include/ is, unless the build makes nothing but programs of it.

        So is a top folder of nothing but headers, whose includers may only be its demos.
        """
        if "include" not in self._folders_of(header):
            return self._folders_of(header)[:1] not in self._top_folders_with_sources
        builds = map(
            self._project.settings.build.sources.get, (f.path for f in self.sources(header))
        )
        binaries = [build.binaries if build else () for build in builds]
        return not binaries or not all(
            each and all(b.is_program for b in each) for each in binaries
        )

    def _folders_of(self, file: SourceFile) -> tuple[str, ...]:
        return tuple(os.path.relpath(file.path, self._project.root).split(os.sep)[:-1])

    @cached_property
    def _top_folders_with_sources(self) -> set[tuple[str, ...]]:
        sources = (f for f in self._project.listed if self._is_compiled(f) and not self._is_test(f))
        return {self._folders_of(source)[:1] for source in sources}

    def linked_pair(self, header: SourceFile) -> tuple[SourceFile, SourceFile] | None:
        """Two sources that include it, and that nothing shows to be in separate programs."""
        if header not in self._pairs:
            sources = [f for f in self.sources(header) if not self._is_test(f)]
            tests = filter(self._is_test, self.sources(header))
            candidates = chain(
                combinations(sources, 2), self._tests_of_one_target(header), product(sources, tests)
            )
            pairs = (pair for pair in candidates if self.may_be_linked(*pair))
            self._pairs[header] = next(pairs, None)
        return self._pairs[header]

    def is_defined_twice(self, header: SourceFile, targets: int = NVCC) -> bool:
        """Whether two sources of one program get what it defines for these targets."""
        sources = [f for f in self.sources(header) if self._is_built_for(f, targets)]
        return any(self.may_be_linked(*pair) for pair in combinations(sources, 2))

    def has_plain_source(self, file: SourceFile) -> bool:
        """Whether it is, or is included by, a source that a plain C++ compiler builds."""
        return not all(is_cuda(self._project, source) for source in self.sources(file))

    def has_both_compilers(self, header: SourceFile) -> bool:
        """Whether nvcc builds one source that includes it, and a plain compiler another."""
        return len({is_cuda(self._project, source) for source in self.sources(header)}) > 1

    def _is_built_for(self, source: SourceFile, targets: int) -> bool:
        if not is_cuda(self._project, source):
            return bool(targets & PLAIN_CXX)
        with_rdc, without = bool(targets & RDC), bool(targets & (HOST | DEVICE))
        # The build files are slow to search, so they are asked only if the answer matters.
        return without if with_rdc == without or self.linking(source) != Linking.RDC else with_rdc

    def _tests_of_one_target(self, header: SourceFile) -> Iterator[tuple[SourceFile, SourceFile]]:
        """Folders beside each other often hold the same tests for rival back ends."""
        by_target: dict[tuple[str, str], list[SourceFile]] = defaultdict(list)
        for test in filter(self._is_test, self.sources(header)):
            for target in sorted(self._build_targets(test)):
                others = by_target[target, os.path.dirname(test.path)]
                yield from ((other, test) for other in others)
                others.append(test)

    def are_built_apart(self, header: SourceFile) -> bool:
        """Whether the build files put each source that includes it in targets of its own."""
        each = [self._build_targets(f) for f in self.sources(header) if not self._is_test(f)]
        return len(each) > 1 and all(each) and sum(map(len, each)) == len(set().union(*each))

    def _binaries(self, source: SourceFile) -> set[str]:
        return self._project.settings.build.binaries_of(source.path)

    def _build_targets(self, source: SourceFile) -> set[str]:
        return self._binaries(source) or self._project.build_files.targets_of(source.path)

    def sources(self, header: SourceFile) -> list[SourceFile]:
        found = (file for file in self._usual_includers(header) if self._is_compiled(file))
        return sorted(found, key=lambda file: file.path)

    def may_be_linked(self, first: SourceFile, second: SourceFile) -> bool:
        if self._binaries(first) and self._binaries(second):
            if self._binaries(first).isdisjoint(self._binaries(second)):
                return False
        elif self._is_test(first) or self._is_test(second):
            have_main = all(map(self._model.scope.defines_main, (first, second)))
            if have_main or not (self._takes_in(first, second) or self._takes_in(second, first)):
                return False
        elif self.is_entry_point(first) and self.is_entry_point(second):
            return False
        # Rival back ends, and plug-ins, define the same functions.
        return not define_one_symbol(self._model, first, second)

    def _takes_in(self, source: SourceFile, other: SourceFile) -> bool:
        """Whether a target of the source lists the other too, or links an archive that does."""
        theirs = self._build_targets(other)
        if source not in self._linked:
            archives = self._project.build_files.archives_linked_to(source.path)
            self._linked[source] = self._build_targets(source) | archives
        return not theirs.isdisjoint(self._linked[source])

    def usual_targets(self, file: SourceFile, offset: int) -> int:
        """Those that compile a place. None do if a source can switch it on or off for itself."""
        arms = (rival for arm in file.conditions_at(offset) for rival in arm.group)
        names = {name for arm in arms for name in arm.names}
        if any(self.is_switch(name, file) for name in names):
            return 0
        return self._project.preprocessor.presence_at(file, offset).usually

    def is_switched_on_twice(self, file: SourceFile, offset: int) -> bool:
        """Whether two sources of one program set up a header alike, and so both compile a place."""
        if not (wanted := _wanted_at(file, offset)):
            return False
        alike = defaultdict(list)
        for source in self.sources(file):
            own = [m for m in source.macros if not m.directive.arm and file.mentions(m.name)]
            if wanted <= {macro.name for macro in own if macro.is_definition}:
                alike[frozenset((macro.name, macro.text.strip()) for macro in own)].append(source)
        pairs = (pair for sources in alike.values() for pair in combinations(sources, 2))
        return any(self.may_be_linked(*pair) for pair in pairs)

    def set_by_sources(self, header: SourceFile) -> set[str]:
        """The macros that a source which includes it has for itself, and those made from them."""
        names = {macro.name for source in self.sources(header) for macro in source.macros}
        sources = (source for source in self.sources(header) if not self._is_test(source))
        if given := [self._project.build_files.own_macros(source.path) for source in sources]:
            names |= set.union(*given) - set.intersection(*given)
            names |= self._model.shared(Scripts).macros_for_some_sources if given[1:] else set()
        return names | self._project.macros.leading_to(names)

    def is_seen_by_some(self, name: str, header: SourceFile) -> bool:
        """Whether only some of the sources that include it get a definition of the macro."""
        sources = sum(source.bit for source in self.sources(header))
        homes = (macro.file for macro in self._project.macros.named(name))
        others = (home for home in homes if not self._graph.may_see(header, home))
        return any(self._graph.seen_by(home) & sources not in (0, sources) for home in others)

    def has_unread_flags(self, header: SourceFile) -> bool:
        """Whether two sources of one program include it, and no build that was read lists one."""
        pair = self.linked_pair(header)
        return pair is not None and not all(map(self._build_targets, pair))

    def linking(self, file: SourceFile) -> Linking:
        """The least that a build of it allows, as far as it and the build say."""
        if self._needs_rdc(file):
            return Linking.RDC
        known = self._project.settings.build.linking
        includers = self._graph.members(self._graph.seen_by(file))
        own = [known[each.path] for each in includers if each.path in known]
        if known:
            return min(own or known.values())
        builds = map(self._project.build_files.linking, self._built_with(file, (".cu",)))
        return min(builds, default=Linking.WHOLE_PROGRAM)

    def cxx_standard(self, file: SourceFile) -> int | None:
        """The oldest that the build files give a source of it. None unless they give each one."""
        sources = self._built_with(file, SOURCE_SUFFIXES - {".c"})
        standards = map(self._project.build_files.cxx_standard, sources)
        return min((standard or 0 for standard in standards), default=0) or None

    def is_built_before_cxx17(self, file: SourceFile) -> bool:
        """Whether the build files say so of any source that includes it."""
        standards = (self._project.build_files.cxx_standard(s.path) for s in self.sources(file))
        return any(standard in (98, 11, 14) for standard in standards)

    def _built_with(self, file: SourceFile, suffixes: Collection[str]) -> list[str]:
        """The sources whose flags settle it. None do for a header that code elsewhere includes."""
        if file.is_header and self.is_public(file):
            return []
        includers = self._graph.members(self._graph.seen_by(file))
        return [f.path for f in includers if f.suffix in suffixes and self._is_compiled(f)]

    def _needs_rdc(self, file: SourceFile) -> bool:
        """Whether an #error stops a build of it that has no relocatable device code."""
        reader, presence = self._model.reader, self._project.preprocessor.presence
        testing = reader.files_with(reader.spellings("__CUDACC_RDC__"))
        files = testing & reader.files_with(["error"]) & self._graph.reach(file)
        return any(
            directive.kind == "error" and presence(other, directive.arm).surely & HOST
            for other in self._graph.members(files)
            for directive in other.directives
        )

    def is_switch(self, name: str, file: SourceFile) -> bool:
        """Whether a source that includes the file sets the macro for itself."""
        includers = self._graph.seen_by(file) & ~self._graph.reach(file)
        for macro in self._project.macros.named(name):
            if macro.file.bit & includers and not macro.file.is_header:
                return True
            # A build of one source may give it the macro.
            if macro.file is self._project.command_line:
                return sum(map(self._is_compiled, self._graph.members(includers))) == 1
        return False

    def _usual_includers(self, header: SourceFile) -> list[SourceFile]:
        """It, and the files that include it in every build, at any remove."""

        def includers(file: SourceFile) -> Iterator[SourceFile]:
            for include in self._includes_of[file]:
                if self._is_usual(include) or self._is_switched_on_by_build(include):
                    yield include.file

        if header not in self._includers:
            self._includers[header] = closure([header], includers)
        return self._includers[header]

    def _is_usual(self, include: Include) -> bool:
        # Each source may put it in a scope of its own.
        if include.is_guess or (include.marks & IN_BRACES and not include.file.is_header):
            return False
        if include.marks & CONDITIONAL:
            return bool(self.usual_targets(include.file, self._graph.place(include).start))
        return True

    def _is_switched_on_by_build(self, include: Include) -> bool:
        source = include.file
        if source.is_header or include.is_guess or include.marks & IN_BRACES:
            return False
        wanted = _wanted_at(source, self._graph.place(include).start)
        return bool(wanted) and wanted <= self._project.build_files.own_macros(source.path)

    @cached_property
    def _includes_of(self) -> dict[SourceFile | None, list[Include]]:
        found = defaultdict(list)
        for includes in self._graph.of.values():
            for include in includes:
                found[include.target].append(include)
        return found

    def _is_entry(self, file: SourceFile) -> bool:
        """Whether it is a public header that is meant to be included by itself."""
        if not file.is_header or file.suffix not in _WHOLE_HEADERS or self._is_test(file):
            return False
        includes = self._includes_of[file]
        by_sources = [i for i in includes if not i.file.is_header and self._is_usual(i)]
        if includes and not by_sources:
            return False
        return not self._has_own_sources or self._is_for_others(file)

    def _is_for_others(self, header: SourceFile) -> bool:
        if any(is_inside(header.path, path) for path in self._project.settings.build.installed):
            return True
        installs = self._project.build_files.installs
        return self._lies_with_public_headers(header) or installs(header.path)

    def _lies_with_public_headers(self, file: SourceFile) -> bool:
        library = self._model.shared(Libraries).holding(file)
        folders = os.path.relpath(library.folder, self._project.root).split(os.sep)
        if "include" not in folders and not SOURCE_FOLDERS.isdisjoint(folders):
            return False
        # An application may keep its own headers directly in include/.
        includes = (i for i in self._includes_of[file] if self._is_usual(i))
        users = (i.file for i in includes if not i.file.is_header)
        is_its_own = folders[-1] == "include" and not all(map(self._is_test, users))
        return library.is_public and not is_its_own

    @cached_property
    def _has_own_sources(self) -> bool:
        """A project of nothing but headers and their tests is there to be included."""
        return any(self._is_compiled(f) and not self._is_test(f) for f in self._project.listed)

    def _is_compiled(self, file: SourceFile) -> bool:
        if file.is_named_as_header or self._graph.seen_by(file) != file.bit:
            return False
        return not self._model.scope.runtime_compiled.only(file)

    def is_entry_point(self, source: SourceFile) -> bool:
        """Whether it makes a program or a Python module, to which nothing else links."""
        modules = self._model.reader.files_with(_MODULE_ENTRIES)
        is_module = source.suffix == ".py" or bool(source.bit & modules)
        scope, graph = self._model.scope, self._graph
        parts = graph.members(graph.reach(source) & ~graph.headers & ~source.bit)
        sure = (part for part in parts if graph.surely_includes(source, frozenset(), part))
        return is_module or scope.is_program(source) or any(map(scope.defines_main, sure))


def _wanted_at(file: SourceFile, offset: int) -> set[str]:
    """The macros that have to be defined for a place to be compiled, if that is all it takes."""
    arms = [arm for arm in file.conditions_at(offset) if not arm.is_formality]
    is_plain = all(_IS_DEFINED.fullmatch(arm.condition) for arm in arms)
    return {name for arm in arms for name in arm.names} if is_plain else set()
