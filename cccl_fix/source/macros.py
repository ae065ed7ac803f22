"""The project's macro table: where each name is defined, and which macros use a word."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from cccl_fix.source.files import Directive, SourceFile
from cccl_fix.source.tokens import NAME, Macro

_DEFINED_NAME = re.compile(rf"\s*({NAME})", re.ASCII)
_USES = re.compile(rf"{NAME}|<<<|(?<!#)#(?!#)|[{{}};]", re.ASCII)

# Shims for other compilers define these away. They always keep their meaning here.
_RESERVED = frozenset(
    """__global__ __device__ __host__ __constant__ __shared__ __managed__ __forceinline__
    __launch_bounds__ __attribute__ __declspec __has_attribute _Pragma defined
    const constexpr inline static extern void int bool true false new delete private protected
    noexcept nullptr static_assert decltype thread_local alignas override final""".split()  # noqa: SIM905
)

Event = tuple[Directive, Macro | None]
"""A #define with its macro, or an #undef."""


class MacroTable:
    def __init__(self, files: Iterable[SourceFile]) -> None:
        self.events: dict[str, dict[SourceFile, list[Event]]] = {}
        self.macros: list[Macro] = []
        for file in files:
            for directive in file.directives:
                if directive.kind in ("define", "undef"):
                    self._add(file, directive)

    def _add(self, file: SourceFile, directive: Directive) -> None:
        match = _DEFINED_NAME.match(file.code, directive.text_start, directive.end)
        if not match or match[1] in _RESERVED:
            return
        macro = Macro(file, directive) if directive.kind == "define" else None
        self.events.setdefault(match[1], {}).setdefault(file, []).append((directive, macro))
        if macro:
            self.macros.append(macro)

    def named(self, name: str) -> list[Macro]:
        by_file = self.events.get(name, {})
        return [macro for events in by_file.values() for _, macro in events if macro]

    def using(self, word: str) -> list[Macro]:
        return self._users.get(word, [])

    def leading_to(self, words: Iterable[str]) -> set[str]:
        """The macros that may expand to one of these words, or to `<<<`, `#`, a brace or `;`."""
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
            used = set(_USES.findall(macro.file.code, macro.body_start, macro.directive.end))
            for word in used.difference(macro.parameters or ()):
                users[word].append(macro)
        return users
