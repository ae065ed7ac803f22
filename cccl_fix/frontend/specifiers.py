"""What the keywords, attributes and macros before a declaration say, in each target."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from msgspec import Struct

from cccl_fix.source.files import SourceFile
from cccl_fix.source.preprocessor import Preprocessor
from cccl_fix.source.targets import EVERY
from cccl_fix.source.tokens import Token, closing, spell


class Trait(Enum):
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

    __hash__ = object.__hash__


KEYWORDS: dict[str, tuple[Trait, ...]] = {
    "__global__": (Trait.KERNEL,),
    "__device__": (Trait.DEVICE,),
    "__host__": (Trait.HOST,),
    "__constant__": (Trait.CONSTANT_MEMORY,),
    "static": (Trait.STATIC,),
    "extern": (Trait.EXTERN,),
    "constexpr": (Trait.CONSTEXPR,),
    "consteval": (Trait.CONSTEXPR,),
    "const": (Trait.CONST,),
    "mutable": (Trait.MUTABLE,),
    "friend": (Trait.FRIEND,),
    "virtual": (Trait.VIRTUAL,),
    "typedef": (Trait.TYPEDEF,),
    "__noinline__": (Trait.NO_INLINE,),
    "__forceinline__": (Trait.INLINE, Trait.FORCE_INLINE),
    "__forceinline": (Trait.INLINE, Trait.FORCE_INLINE),
    **dict.fromkeys(("inline", "__inline__", "__inline"), (Trait.INLINE,)),
    **dict.fromkeys(("__shared__", "__managed__"), (Trait.OTHER_MEMORY,)),
    **dict.fromkeys(
        ("explicit", "thread_local", "constinit", "volatile", "register", "__thread", "__tile__"),
        (Trait.OTHER,),
    ),
    **dict.fromkeys(
        ("__extension__", "__restrict__", "__restrict", "__grid_constant__", "CUDARTAPI"),
        (Trait.OTHER,),
    ),
}
WITH_OPERANDS = frozenset(
    """__attribute__ __attribute __declspec alignas __align__ __launch_bounds__ __cluster_dims__
    __maxnreg__ __block_size__ _Pragma __pragma""".split()  # noqa: SIM905
)
_ATTRIBUTES = {
    "global": Trait.KERNEL,
    "device": Trait.DEVICE,
    "host": Trait.HOST,
    "constant": Trait.CONSTANT_MEMORY,
    "always_inline": Trait.FORCE_INLINE,
    "noinline": Trait.NO_INLINE,
    "dllexport": Trait.EXPORTED,
}
_PUNCTUATION = frozenset({"(", ")", "[", "]", ",", "::", "gnu"})


class Traits(Struct, frozen=True):
    """For each trait, the targets in which it may hold, and those in which it usually does."""

    masks: dict[Trait, tuple[int, int]] = {}

    def maybe(self, trait: Trait) -> int:
        return self.masks[trait][0] if trait in self.masks else 0

    def usually(self, trait: Trait) -> int:
        return self.masks[trait][1] if trait in self.masks else 0

    def only_in(self, maybe: int, usually: int) -> "Traits":
        return Traits({t: (m & maybe, u & usually) for t, (m, u) in self.masks.items()})

    @staticmethod
    def union(parts: "Iterable[Traits]") -> "Traits":
        masks: dict[Trait, tuple[int, int]] = {}
        for part in parts:
            for trait, (maybe, usually) in part.masks.items():
                before = masks.get(trait, (0, 0))
                masks[trait] = (before[0] | maybe, before[1] | usually)
        return Traits(masks)


class Specifier(Struct, frozen=True):
    first: Token
    last: Token
    traits: Traits
    is_macro: bool = False


def _always(traits: Iterable[Trait]) -> Traits:
    return Traits(dict.fromkeys(traits, (EVERY, EVERY)))


_KEYWORD_TRAITS = {word: _always(traits) for word, traits in KEYWORDS.items()}


def written_specifier(tokens: Sequence[Token], index: int) -> tuple[Traits, int] | None:
    """The traits of the keyword or attribute at `index`, and the index of its last token."""
    text = tokens[index].text
    following = tokens[index + 1].text if index + 1 < len(tokens) else ""
    if text == "extern" and following[:1] == '"':
        return _always([Trait.EXTERN_C if following == '"C"' else Trait.OTHER]), index + 1
    if text == "explicit" and following == "(":
        return _KEYWORD_TRAITS[text], closing(tokens, index + 1)
    if text in _KEYWORD_TRAITS:
        return _KEYWORD_TRAITS[text], index
    if text == "[" == following:
        last = closing(tokens, index)
        return _always([Trait.STANDARD_ATTRIBUTE, *_attribute(tokens[index:last])]), last
    if text in WITH_OPERANDS and following == "(":
        last = closing(tokens, index + 1)
        if text.startswith(("__attribute", "__declspec")):
            return _always(_attribute(tokens[index + 1 : last])), last
        if text.lower().endswith("pragma"):
            return _always([Trait.PRAGMA]), last
        return _always([Trait.STANDARD_ATTRIBUTE if text == "alignas" else Trait.OTHER]), last
    return None


def _attribute(tokens: Sequence[Token]) -> list[Trait]:
    words = iter([token.text.strip("_") for token in tokens if token.text not in _PUNCTUATION])
    traits = []
    for word in words:
        if word == "visibility":
            is_hidden = next(words, "") in ('"hidden"', '"internal"')
            traits.append(Trait.HIDDEN if is_hidden else Trait.EXPORTED)
        else:
            traits.append(_ATTRIBUTES.get(word, Trait.OTHER))
    return traits


class SpecifierMacros:
    """Recognises the macros that expand to nothing but specifiers, however they are defined."""

    def __init__(self, preprocessor: Preprocessor) -> None:
        self._preprocessor = preprocessor
        self._known: dict[int, Traits | None] = {}

    def traits(self, token: Token, file: SourceFile) -> Traits | None:
        """None unless the token names such a macro."""
        if token.text not in self._preprocessor.table.events:
            return None
        definitions = self._preprocessor.definitions_for(token, file)
        key = id(definitions)
        if key not in self._known:
            macros = [macro for macro, _ in definitions.choices]
            is_object = macros and all(macro.parameters is None for macro in macros)
            self._known[key] = self._read(token, file) if is_object else None
        return self._known[key]

    def _read(self, token: Token, file: SourceFile) -> Traits | None:
        parts = []
        for target, readings in self._preprocessor.readings(token, file).items():
            found = [traits_in([] if spell(r) == token.text else r) for r in readings]
            known = [traits for traits in found if traits is not None]
            if len(known) < len(found):
                return None
            possible = set.union(*known)
            parts.append(Traits({t: (target, target if t in known[0] else 0) for t in possible}))
        return Traits.union(parts)


def traits_in(tokens: Sequence[Token]) -> set[Trait] | None:
    """None unless the tokens are nothing but specifiers."""
    traits: set[Trait] = set()
    index = 0
    while index < len(tokens):
        found = written_specifier(tokens, index)
        if not found:
            return None
        traits.update(found[0].masks)
        index = found[1] + 1
    return traits
