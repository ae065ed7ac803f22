"""The macros that open scopes or generate declarations."""

from functools import partial

from cccl_fix.frontend.specifiers import SpecifierMacros
from cccl_fix.source.files import SourceFile
from cccl_fix.source.preprocessor import Preprocessor
from cccl_fix.source.targets import DEVICE_RDC
from cccl_fix.source.tokens import Macro, Token

_SCOPE_KEYS = ("struct", "class", "union", "namespace")


class StructuralMacros:
    """The macros that may expand to a brace, a semicolon or the keyword that starts a scope."""

    def __init__(self, preprocessor: Preprocessor, specifier_macros: SpecifierMacros) -> None:
        self._preprocessor = preprocessor
        self._specifier_macros = specifier_macros
        table = preprocessor.table
        keys = {m.name for key in _SCOPE_KEYS for m in table.using(key) if _starts_a_scope(m)}
        self.names = table.leading_to([*"{};", *keys]) | keys
        self.words = {name.encode("latin-1") for name in self.names}
        unpaired = {
            macro.name
            for macro in preprocessor.table.using("{") + preprocessor.table.using("}")
            if _is_unpaired(macro)
        }
        self.unpaired = unpaired | preprocessor.table.leading_to(unpaired)
        """Those that may open or close a scope."""
        self.paired = self.names - self.unpaired
        self._expansions: dict[int, list[Token]] = {}

    def expand(self, tokens: list[Token], file: SourceFile) -> list[Token]:
        if len(tokens) > 1:
            return self._expand(tokens, file)
        # Most are namespace macros, which nearly every file uses alike.
        use = tokens[0]
        key = id(self._preprocessor.definitions_for(use, file))
        if key not in self._expansions:
            expanded = self._expand(tokens, file)
            if expanded == tokens or any(t.macro and t.macro.file is file for t in expanded):
                return expanded
            self._expansions[key] = expanded
        kept = self._expansions[key]
        return [Token(t.text, use.start, use.end, t.macro, t.offset_in_macro) for t in kept]

    def _expand(self, tokens: list[Token], file: SourceFile) -> list[Token]:
        names, expand = self.names, self._preprocessor.expand
        expanded = expand(tokens, file, DEVICE_RDC, lambda token: token.text not in names)
        is_wrapped = expanded[:1] == tokens[:1] and [t.text for t in tokens[1:2]] == ["("]
        if is_wrapped or any(token.text in names for token in expanded):
            # Another macro wraps it, or repeats it.
            return expand(
                tokens, file, DEVICE_RDC, partial(self._specifier_macros.traits, file=file)
            )
        return expanded


def _starts_a_scope(macro: Macro) -> bool:
    return macro.parameters is None and macro.body[0].text in _SCOPE_KEYS


def _is_unpaired(macro: Macro) -> bool:
    text = macro.file.code[macro.body_start : macro.directive.end]
    return text.count("{") != text.count("}")
