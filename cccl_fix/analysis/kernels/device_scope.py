"""The names that mean something in the host pass of a file, and nothing in its device pass."""

from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.extract import queries
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import BUILTIN_TYPES, qualified_names
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.preprocess.scans import CONDITIONAL
from cccl_fix.preprocess.tokens import is_name


class DeviceScope:
    def __init__(self, model: Model, host: int, device: int) -> None:
        self._model = model
        self._host = host
        self._device = device
        self._reach: dict[SourceFile, set[SourceFile]] = {}

    def lacking(self, name: Name, function: Declaration) -> Iterator[str]:
        """The words of the name, as it is written and as it expands, that only the host knows."""
        model, file = self._model, function.file
        for macro in dict.fromkeys(filter(None, (token.macro for token in name.tokens))):
            rivals = model.project.macros.named(macro.name)
            if all(self._is_hidden(each.file, each.directive.arm, file) for each in rivals):
                yield macro.name
        words = [token.text for token in name.tokens]
        known = {*function.template_names, *BUILTIN_TYPES, *queries.KEYWORDS}
        for word in (each for each in dict.fromkeys(words) if is_name(each) and each not in known):
            names = qualified_names(word, words, unless_before=())
            if any(self._lacks(parts, function) for parts in names):
                yield word

    def _lacks(self, parts: tuple[str, ...], function: Declaration) -> bool:
        if found := self._model.lookup.declarations(parts, function):
            return all(self._is_hidden(d.file, _arm_of(d), function.file) for d in found)
        return not parts[1:] and self._may_be_from_dependency(parts[0], function.file)

    def _is_hidden(self, home: SourceFile, arm: Arm | None, user: SourceFile) -> bool:
        """A header that does not include what it uses has it from each of its sources."""
        if self._is_for_host(home, arm):
            return True
        graph = self._model.graph
        roots = [user] if graph.may_see(user, home) else self._model.shared(Sharing).sources(user)
        return any(
            user in self._reached(root) and home not in self._reached(root)
            for root in roots
            if graph.may_see(root, home)
        )

    def _may_be_from_dependency(self, word: str, file: SourceFile) -> bool:
        """From one that was not read, and that the host pass alone includes."""
        missing = (each for each in self._model.graph.of[file] if not each.target)
        return any(
            self._is_skipped(each) for each in missing if word == "std" or not each.is_system
        )

    def _reached(self, root: SourceFile) -> set[SourceFile]:
        def included_by(file: SourceFile) -> Iterator[SourceFile]:
            for include in self._model.graph.of[file]:
                if include.target and not self._is_skipped(include):
                    yield include.target

        if root not in self._reach:
            self._reach[root] = set(closure([root, *root.preceded_by], included_by))
        return self._reach[root]

    def _is_skipped(self, include: Include) -> bool:
        return bool(include.marks & CONDITIONAL) and self._is_for_host(
            include.file, self._model.graph.place(include).directive.arm
        )

    def _is_for_host(self, file: SourceFile, arm: Arm | None) -> bool:
        presence = self._model.project.preprocessor.presence(file, arm)
        builds = (presence.maybe, presence.usually)
        return any(each & self._host and not each & self._device for each in builds)


def _arm_of(declaration: Declaration) -> Arm | None:
    return declaration.file.arm_at(declaration.token.start)
