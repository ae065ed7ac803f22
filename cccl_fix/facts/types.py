"""Types as they are written."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

BUILTIN_TYPES = frozenset(
    """void bool char short int long float double signed unsigned wchar_t char8_t char16_t char32_t
    __int128 auto""".split()  # noqa: SIM905
)
COMPUTED_TYPES = frozenset({"decltype", "__decltype", "typeof", "__typeof__", "__typeof"})
_SEQUENCES = frozenset({"array", "vector", "deque", "span"})


class WrittenType(Struct, frozen=True):
    name: tuple[str, ...] = ()
    """Qualified, without template arguments."""
    words: tuple[str, ...] = ()
    """Every token, less specifiers and the declared name."""
    pointers: int = 0
    is_reference: bool = False
    is_array: bool = False
    is_function_pointer: bool = False
    base_is_const: bool = False
    pointer_is_const: bool = False
    is_volatile: bool = False
    """The object itself is, and not what it points to."""
    is_pack: bool = False
    extra_names: tuple[str, ...] = ()
    """Names that cannot all be the type, so are macros that the code read does not define."""

    @property
    def is_const(self) -> bool:
        return self.pointer_is_const if self.pointers else self.base_is_const

    @property
    def element(self) -> "WrittenType | None":
        """What a subscript gives, of an array, a pointer or a plain sequence of `std`."""
        if self.is_function_pointer:
            return None
        if self.is_array or self.pointers:
            return replace(self, is_array=False, pointers=self.pointers - int(not self.is_array))
        if "std" not in self.name or self.name[-1] not in _SEQUENCES or "<" not in self.words:
            return None
        words = tuple(
            takewhile(lambda word: word not in ",>", self.words[self.words.index("<") + 1 :])
        )
        name = tuple(word for word in words if word not in ("::", "const", "*"))
        is_simple = all(word.isidentifier() for word in name) and len(name) == words.count("::") + 1
        return WrittenType(name, words, words.count("*")) if is_simple else None


def qualified_names(
    word: str, words: Sequence[str], unless_before: tuple[str, ...] = ("::",)
) -> list[tuple[str, ...]]:
    """Each use of the word among the words, with its qualifiers. A member access is none."""
    found = []
    for at in (at for at, each in enumerate(words) if each == word):
        start = at
        while start > 1 and words[start - 1] == "::" and words[start - 2].isidentifier():
            start -= 2
        is_member = start > 0 and words[start - 1] in (".", "->")
        if not is_member and "".join(words[at + 1 : at + 2]) not in unless_before:
            found.append(tuple(words[start : at + 1 : 2]))
    return found
