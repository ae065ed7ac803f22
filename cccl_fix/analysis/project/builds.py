"""What cannot happen to private code in the build that `-p` names.

A public header is judged for any user, and so is all that the build says nothing about.
"""

import os
from collections.abc import Iterable
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.unread_users import UnreadUsers
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.analysis.sema.linkage import Linkage
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import BUILTIN_TYPES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.resolution import nearest
from cccl_fix.preprocess.scans import INCLUDE_IN_STRING
from cccl_fix.workspace.layout import SOURCE_SUFFIXES
from cccl_fix.workspace.linking import Binary, Linking
from cccl_fix.workspace.version_scripts import VersionScript

HIDE_BY_DEFAULT = "-Xcompiler=-fvisibility=hidden"
SHARE_STUBS = "-static-global-template-stub=false"
NOT_EXPORTED = "no library exports the symbol"
NO_RDC = "no source with the code has relocatable device code"


class Builds:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._project = model.project
        self._build = model.project.settings.build

    def sources_of(self, file: SourceFile) -> list[str]:
        """The paths of the build's sources that may include it, generated ones too."""
        return [path for path, reach in self.reach_of_sources.items() if reach & file.bit]

    @cached_property
    def reach_of_sources(self) -> dict[str, int]:
        graph, by_key = self._model.graph, self._project.by_key
        return {
            path: graph.reach(by_key[path]) if path in by_key else self._reach_of_unlisted(path)
            for path in self._build.sources
        }

    def _reach_of_unlisted(self, path: str) -> int:
        """A source in the build folder is no part of the project, and was not scanned."""
        names = INCLUDE_IN_STRING.findall(self._project.disk.read(path) or b"")
        found = []
        for name in map(os.fsdecode, names):
            plain = os.path.realpath(name) if os.path.isabs(name) else os.path.normpath(name)
            tail = os.sep + plain.lstrip("./")
            namesakes = self._by_name.get(os.path.basename(name), ())
            if fitting := [file for file in namesakes if file.path.endswith(tail)]:
                found.append(nearest(path, fitting))
        return self._model.graph.reach_of(found)

    @cached_property
    def _by_name(self) -> dict[str, list[SourceFile]]:
        found: dict[str, list[SourceFile]] = {}
        for file in self._project.files:
            found.setdefault(file.name, []).append(file)
        return found

    def cannot_export(self, entity: Entity) -> bool:
        """Whether each source that has it is built hidden, or goes into no library that exports."""
        sources = self._all_sources(d.file for d in entity.definitions or entity.declarations)
        return bool(sources) and not any(self._may_export(path, entity) for path in sources)

    def has_no_rdc(self, file: SourceFile) -> bool:
        builds = [self._build.sources[path] for path in self._all_sources([file])]
        return bool(builds) and not any(build.may_have_rdc for build in builds)

    def without_rdc(self, source: SourceFile) -> bool:
        """Whether the build shows that this CUDA source is compiled as a whole program."""
        return self._build.linking.get(source.path, Linking.RDC) < Linking.RDC

    def follows_flags(self, entity: Entity) -> bool:
        """Whether a compiler's default visibility applies to it. An unknown macro may export it."""
        declarations = (*entity.declarations, *entity.specializations, *entity.instantiations)
        return not any(map(self._may_be_in_exported_scope, declarations))

    def _may_be_in_exported_scope(self, declaration: Declaration) -> bool:
        model, lineage = self._model, declaration.lineage()
        if model.shared(Linkage).is_in_exported_scope(declaration):
            return True
        classes = (each for each in lineage if each.kind == "class")
        earlier = [d for each in classes for d in model.reader.named(each.name, "type")]
        if any(d.unknown_macros or d.may(Specifier.EXPORTED) for d in (*lineage, *earlier)):
            return True
        includers = model.graph.seen_by(declaration.file) & ~declaration.file.bit
        query = queries.pragmas(r"visibility\s+push\s*\(\s*default")
        return any(model.reader.ask(file, query) for file in model.graph.members(includers))

    def _may_export(self, source: str, entity: Entity) -> bool:
        build = self._build.sources[source]
        is_hidden = build.is_hidden or (entity.may(Specifier.KERNEL) and build.hides_kernels)
        if is_hidden and self.follows_flags(entity):
            return False
        if not build.binaries:
            file = self._project.by_key.get(source)
            return not (file and self._model.scope.is_program(file))
        return any(self._is_exported_by(binary, entity) for binary in build.binaries)

    def _is_exported_by(self, binary: Binary, entity: Entity) -> bool:
        if binary.is_program or not binary.version_script:
            return not binary.is_program
        first = entity.first
        script = self._model.shared(_version_script, binary.version_script)
        return not script.hides(first.qualified_name, _result_words(first))

    def _all_sources(self, files: Iterable[SourceFile]) -> list[str]:
        """None if code that the build does not compile may include one of the files."""
        found: list[str] = []
        for file in files if self._build.sources else ():
            if not self._model.shared(_has_only_built_users, file):
                return []
            found += self.sources_of(file)
        return found


def _has_only_built_users(model: Model, file: SourceFile) -> bool:
    if not model.shared(Sharing).is_private(file):
        return False
    built, unread = model.project.settings.build.sources, model.shared(UnreadUsers)
    for user in model.graph.members(model.graph.seen_by(file)):
        is_compiled = user.suffix in SOURCE_SUFFIXES and model.graph.seen_by(user) == user.bit
        if is_compiled and user.path not in built and not model.scope.is_program(user):
            return False
        if user.suffix == ".py" or unread.template_including(user):
            return False
    return True


def _result_words(function: Declaration) -> list[str]:
    """What the demangled name of a template's instance may start with."""
    written = function.type.words
    if not function.is_templated:
        return []
    if all(word in BUILTIN_TYPES - {"auto"} or word == "cudaError_t" for word in written):
        return list(written)
    return [*written, *function.scope, "std"]


def _version_script(model: Model, path: str) -> VersionScript:
    return VersionScript((model.project.disk.read(path) or b"").decode("latin-1"))
