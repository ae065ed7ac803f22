"""The project's macro table: where each name is defined, and which macros use a word."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from cccl_fix.preprocess.directives import NAME
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import MacroLine
from cccl_fix.preprocess.tokens import Macro

_USES = re.compile(rf"{NAME}|<<<|##?|[{{}};]", re.ASCII)

# Shims for other compilers define these away. They always keep their meaning here.
_RESERVED = frozenset(
    """__global__ __device__ __host__ __constant__ __shared__ __managed__ __forceinline__
    __launch_bounds__ __attribute__ __declspec __has_attribute _Pragma defined
    const constexpr inline static extern void int bool true false new delete private protected
    noexcept nullptr static_assert decltype thread_local alignas override final""".split()  # noqa: SIM905
)


class MacroPool:
    """Keeps a macro the same object when its file is edited, since other files' facts hold it."""

    def __init__(self) -> None:
        self._macros: dict[tuple[str, str, int], Macro] = {}

    def macro(self, file: SourceFile, line: MacroLine, ordinal: int) -> Macro:
        fresh = Macro(file, line, ordinal)
        kept = self._macros.setdefault((file.key, line.name, ordinal), fresh)
        if kept is not fresh:
            kept.__dict__ = vars(fresh)
        return kept


class MacroTable:
    def __init__(self, files: Iterable[SourceFile], pool: MacroPool) -> None:
        self.events: dict[str, dict[SourceFile, list[Macro]]] = {}
        """Each #define and #undef of a name, in the order of each file."""
        self.macros: list[Macro] = []
        self._named: dict[str, list[Macro]] = {}
        self._setters: dict[str, int] = {}
        self._leading_to: dict[str, frozenset[str]] = {}
        for file in files:
            if not file.macros:
                counts: dict[str, int] = defaultdict(int)
                for line in file.scan.macros:
                    if line.name not in _RESERVED:
                        file.macros.append(pool.macro(file, line, counts[line.name]))
                        counts[line.name] += 1
            for macro in file.macros:
                self.events.setdefault(macro.name, {}).setdefault(file, []).append(macro)
                if macro.is_definition:
                    self.macros.append(macro)

    def named(self, name: str) -> Sequence[Macro]:
        if name not in self._named:
            events = (event for run in self.events.get(name, {}).values() for event in run)
            self._named[name] = [event for event in events if event.is_definition]
        return self._named[name]

    def setters(self, name: str) -> int:
        """The files that define or undefine it."""
        if name not in self._setters:
            self._setters[name] = sum(file.bit for file in self.events.get(name, ()))
        return self._setters[name]

    @property
    def words_used(self) -> Iterable[str]:
        return self._users.keys()

    def using(self, word: str) -> list[Macro]:
        return self._users.get(word, [])

    def expanding_to(self, word: str) -> frozenset[str]:
        """The macros that may expand to the word, or to `<<<`, `#`, `##`, a brace or `;`."""
        if word not in self._leading_to:
            self._leading_to[word] = frozenset(self.leading_to([word]))
        return self._leading_to[word]

    def leading_to(self, words: Iterable[str]) -> set[str]:
        """The same, for any of these words."""
        found: set[str] = set()
        waiting = list(words)
        while waiting:
            users = {macro.name for macro in self.using(waiting.pop())} - found
            found |= users
            waiting += users
        return found

    @cached_property
    def _users(self) -> dict[str, list[Macro]]:
        users = defaultdict(list)
        for macro in self.macros:
            for word in set(_USES.findall(macro.text)).difference(macro.parameters or ()):
                users[word].append(macro)
        return users
