"""What the keywords, attributes and macros before a declaration say, in each target."""

from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct

from cccl_fix.preprocess.interning import interned
from cccl_fix.preprocess.tokens import Token


class Specifier(Enum):
    KERNEL = auto()
    DEVICE = auto()
    HOST = auto()
    CONSTANT_MEMORY = auto()
    OTHER_MEMORY = auto()
    STATIC = auto()
    EXTERN = auto()
    EXTERN_C = auto()
    INLINE = auto()
    FORCE_INLINE = auto()
    NO_INLINE = auto()
    CONSTEXPR = auto()
    CONST = auto()
    MUTABLE = auto()
    FRIEND = auto()
    VIRTUAL = auto()
    TYPEDEF = auto()
    HIDDEN = auto()
    EXPORTED = auto()
    STANDARD_ATTRIBUTE = auto()
    PRAGMA = auto()
    OTHER = auto()
    DISPUTED = auto()
    """A macro supplies some, and an includer gives that macro another meaning."""

    __hash__ = object.__hash__


class Specifiers(Struct, frozen=True):
    """For each specifier, the targets in which it may hold, and those in which it usually does."""

    masks: dict[Specifier, tuple[int, int]] = {}

    def __hash__(self) -> int:
        return hash(frozenset(self.masks.items()))

    def maybe(self, specifier: Specifier) -> int:
        return self.masks[specifier][0] if specifier in self.masks else 0

    def usually(self, specifier: Specifier) -> int:
        return self.masks[specifier][1] if specifier in self.masks else 0

    def only_in(self, maybe: int, usually: int) -> "Specifiers":
        return Specifiers({t: (m & maybe, u & usually) for t, (m, u) in self.masks.items()})

    @staticmethod
    def union(parts: "Iterable[Specifiers]") -> "Specifiers":
        masks: dict[Specifier, tuple[int, int]] = {}
        for part in parts:
            for specifier, (maybe, usually) in part.masks.items():
                before = masks.get(specifier, (0, 0))
                masks[specifier] = (before[0] | maybe, before[1] | usually)
        return interned(Specifiers(masks))


class WrittenSpecifier(Struct, frozen=True):
    """A keyword, an attribute, or a macro that expands to nothing else."""

    first: Token
    last: Token
    meaning: Specifiers
    is_macro: bool = False
