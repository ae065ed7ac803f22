"""The macros that open scopes or generate declarations."""

import re
from collections.abc import Sequence
from functools import partial

from cccl_fix.extract.specifiers import SpecifierMacros
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.memos import ExpansionMemo
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.targets import DEVICE_RDC
from cccl_fix.preprocess.tokens import Macro, Token

_SCOPE_KEYS = ("struct", "class", "union", "namespace")
_SCOPE_KEY = re.compile(rf"\s*({'|'.join(_SCOPE_KEYS)})\b")


class StructuralMacros:
    """The macros that may expand to a brace, a semicolon or the keyword that starts a scope."""

    def __init__(self, preprocessor: Preprocessor, specifier_macros: SpecifierMacros) -> None:
        self._preprocessor = preprocessor
        self._specifier_macros = specifier_macros
        table = preprocessor.table
        keys = {m.name for key in _SCOPE_KEYS for m in table.using(key) if _starts_a_scope(m)}
        self.names = table.leading_to([*"{};", *keys]) | keys
        unpaired = {
            macro.name
            for macro in preprocessor.table.using("{") + preprocessor.table.using("}")
            if _is_unpaired(macro)
        }
        self.unpaired = unpaired | preprocessor.table.leading_to(unpaired)
        """Those that may open or close a scope."""
        self._expansions: ExpansionMemo[list[Token] | None] = preprocessor.new_memo()

    def expand(
        self, tokens: list[Token], file: SourceFile, preferred: Sequence[Macro]
    ) -> list[Token]:
        if len(tokens) > 1 or preferred:
            return self._expand(tokens, file, preferred)
        # Most are namespace macros, which nearly every file uses alike.
        use = tokens[0]
        key = self._preprocessor.definitions_for(use, file)
        if not key.choices:
            return tokens
        kept = self._expansions.get(key, file, use.start, partial(self._expand_alone, use, file))
        if kept is None:
            return tokens
        return [Token(t.text, use.start, use.end, t.macro, t.index_in_macro) for t in kept]

    def _expand_alone(self, use: Token, file: SourceFile) -> list[Token] | None:
        expanded = self._expand([use], file)
        return None if expanded == [use] else expanded

    def _expand(
        self, tokens: list[Token], file: SourceFile, preferred: Sequence[Macro] = ()
    ) -> list[Token]:
        names, expand = self.names, partial(self._preprocessor.expand, preferred=preferred)
        expanded = expand(tokens, file, DEVICE_RDC, lambda token: token.text not in names)
        is_wrapped = expanded[:1] == tokens[:1] and [t.text for t in tokens[1:2]] == ["("]
        if is_wrapped or any(token.text in names for token in expanded):
            # Another macro wraps it, or repeats it.
            return expand(
                tokens, file, DEVICE_RDC, partial(self._specifier_macros.specifiers_of, file=file)
            )
        return expanded


def _starts_a_scope(macro: Macro) -> bool:
    return macro.parameters is None and _SCOPE_KEY.match(macro.text) is not None


def _is_unpaired(macro: Macro) -> bool:
    return macro.text.count("{") != macro.text.count("}")
