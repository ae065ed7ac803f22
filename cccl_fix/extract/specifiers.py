"""Reads specifiers: keywords, attributes, and the macros that expand to them."""

from collections.abc import Iterable, Sequence
from functools import partial

from cccl_fix.facts.specifiers import Specifier, Specifiers
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.interning import interned
from cccl_fix.preprocess.memos import ExpansionMemo
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.targets import ANY_HOST, EVERY, HOST
from cccl_fix.preprocess.tokens import Token, closing, spell

KEYWORDS: dict[str, tuple[Specifier, ...]] = {
    "__global__": (Specifier.KERNEL,),
    "__device__": (Specifier.DEVICE,),
    "__host__": (Specifier.HOST,),
    "__constant__": (Specifier.CONSTANT_MEMORY,),
    "static": (Specifier.STATIC,),
    "extern": (Specifier.EXTERN,),
    "constexpr": (Specifier.CONSTEXPR,),
    "consteval": (Specifier.CONSTEXPR,),
    "const": (Specifier.CONST,),
    "mutable": (Specifier.MUTABLE,),
    "friend": (Specifier.FRIEND,),
    "virtual": (Specifier.VIRTUAL,),
    "typedef": (Specifier.TYPEDEF,),
    "__noinline__": (Specifier.NO_INLINE,),
    "__forceinline__": (Specifier.INLINE, Specifier.FORCE_INLINE),
    "__forceinline": (Specifier.INLINE, Specifier.FORCE_INLINE),
    **dict.fromkeys(("inline", "__inline__", "__inline"), (Specifier.INLINE,)),
    **dict.fromkeys(("__shared__", "__managed__"), (Specifier.OTHER_MEMORY,)),
    **dict.fromkeys(
        ("explicit", "thread_local", "constinit", "volatile", "register", "__thread", "__tile__"),
        (Specifier.OTHER,),
    ),
    **dict.fromkeys(
        ("__extension__", "__restrict__", "__restrict", "__grid_constant__", "CUDARTAPI"),
        (Specifier.OTHER,),
    ),
}
WITH_OPERANDS = frozenset(
    """__attribute__ __attribute __declspec alignas __align__ __builtin_align__ __location__
    __annotate__ __launch_bounds__ __cluster_dims__ __maxnreg__
    __block_size__ _Pragma __pragma""".split()  # noqa: SIM905
)
_ATTRIBUTES = {
    "global": Specifier.KERNEL,
    "device": Specifier.DEVICE,
    "host": Specifier.HOST,
    "constant": Specifier.CONSTANT_MEMORY,
    "shared": Specifier.OTHER_MEMORY,
    "managed": Specifier.OTHER_MEMORY,
    "always_inline": Specifier.FORCE_INLINE,
    "noinline": Specifier.NO_INLINE,
    "dllexport": Specifier.EXPORTED,
}
_PUNCTUATION = frozenset({"(", ")", "[", "]", ",", "::", "gnu"})


def _always(specifiers: Iterable[Specifier]) -> Specifiers:
    return interned(Specifiers(dict.fromkeys(specifiers, (EVERY, EVERY))))


_KEYWORD_SPECIFIERS = {word: _always(specifiers) for word, specifiers in KEYWORDS.items()}


def written_specifier(tokens: Sequence[Token], index: int) -> tuple[Specifiers, int] | None:
    """The specifiers of the keyword or attribute at `index`, and the index of its last token."""
    text = tokens[index].text
    following = tokens[index + 1].text if index + 1 < len(tokens) else ""
    if text == "extern" and following[:1] == '"':
        return _always([Specifier.EXTERN_C if following == '"C"' else Specifier.OTHER]), index + 1
    if text == "explicit" and following == "(":
        return _KEYWORD_SPECIFIERS[text], closing(tokens, index + 1)
    if text in _KEYWORD_SPECIFIERS:
        return _KEYWORD_SPECIFIERS[text], index
    if text == "[" == following:
        last = closing(tokens, index)
        return _always([Specifier.STANDARD_ATTRIBUTE, *_attribute(tokens[index:last])]), last
    if text in WITH_OPERANDS and following == "(":
        last = closing(tokens, index + 1)
        if text.startswith(("__attribute", "__declspec", "__location", "__annotate")):
            return _always(_attribute(tokens[index + 1 : last])), last
        if text.lower().endswith("pragma"):
            return _always([Specifier.PRAGMA]), last
        return _always(
            [Specifier.STANDARD_ATTRIBUTE if text == "alignas" else Specifier.OTHER]
        ), last
    return None


def _attribute(tokens: Sequence[Token]) -> list[Specifier]:
    words = iter([token.text.strip("_") for token in tokens if token.text not in _PUNCTUATION])
    specifiers = []
    for word in words:
        if word == "visibility":
            is_hidden = next(words, "") in ('"hidden"', '"internal"')
            specifiers.append(Specifier.HIDDEN if is_hidden else Specifier.EXPORTED)
        else:
            specifiers.append(_ATTRIBUTES.get(word, Specifier.OTHER))
    return specifiers


class SpecifierMacros:
    """Recognises the macros that expand to nothing but specifiers, however they are defined."""

    def __init__(self, preprocessor: Preprocessor) -> None:
        self._preprocessor = preprocessor
        self._known: ExpansionMemo[Specifiers | None] = preprocessor.new_memo()

    def specifiers_of(self, token: Token, file: SourceFile) -> Specifiers | None:
        """None unless the token names such a macro."""
        if token.text not in self._preprocessor.table.events:
            return None
        definitions = self._preprocessor.definitions_for(token, file)
        if not definitions.choices or any(m.parameters is not None for m, _ in definitions.choices):
            return None
        return self._known.get(definitions, file, token.start, partial(self._read, token, file))

    def _read(self, token: Token, file: SourceFile) -> Specifiers | None:
        # One expansion is far cheaper than all, and some macros write thousands of statements.
        if token.text in self._preprocessor.table.expanding_to(";") and any(
            each.text == ";" for each in self._preprocessor.expand([token], file, HOST)
        ):
            return None
        parts = []
        is_disputed = self._preprocessor.is_disputed(token, file)
        for target, readings in self._preprocessor.readings(token, file).items():
            found = [specifiers_in([] if spell(r) == token.text else r) for r in readings]
            known = [specifiers for specifiers in found if specifiers is not None]
            if len(known) < len(found):
                return None
            possible = set.union(*known)
            usual = known[0]
            if is_disputed and possible != (agreed := set.intersection(*known)):
                possible.add(Specifier.DISPUTED)
                if target & ANY_HOST:  # Where symbols are exported.
                    usual = agreed | usual - {Specifier.HIDDEN, Specifier.STATIC}
            parts.append(Specifiers({t: (target, target if t in usual else 0) for t in possible}))
        return Specifiers.union(parts)


def specifiers_in(tokens: Sequence[Token]) -> set[Specifier] | None:
    """None unless the tokens are nothing but specifiers."""
    specifiers: set[Specifier] = set()
    index = 0
    while index < len(tokens):
        found = written_specifier(tokens, index)
        if not found:
            return None
        specifiers.update(found[0].masks)
        index = found[1] + 1
    return specifiers
