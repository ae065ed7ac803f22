"""Finds a file's pragmas, whether directives, `_Pragma` or macros that expand to one."""

import re

from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.outline import find_word
from cccl_fix.source.files import SourceFile
from cccl_fix.source.limits import LimitError
from cccl_fix.source.project import Project
from cccl_fix.source.targets import HOST
from cccl_fix.source.tokens import Token, closing, tokenize

_LONGEST_MACRO_CALL = 400


class Pragmas:
    """The pragmas whose text matches a pattern."""

    def __init__(self, project: Project, pattern: str) -> None:
        self._project = project
        self._pattern = re.compile(pattern)
        self._bytes_pattern = re.compile(pattern.encode())
        carriers = {
            macro.name
            for macro in project.macros.macros
            if self._bytes_pattern.search(macro.file.data, macro.body_start, macro.directive.end)
        }
        self._carriers = carriers | project.macros.leading_to(carriers)
        self._found: dict[SourceFile, list[tuple[int, str]]] = {}

    def of(self, file: SourceFile) -> list[tuple[int, str]]:
        """Offsets and texts, in order, of those that nvcc's host pass usually sees."""
        if file not in self._found:
            preprocessor = self._project.preprocessor
            found = [
                (offset, text)
                for offset, text in self._candidates(file)
                if self._pattern.search(text)
                and preprocessor.presence_at(file, offset).usually & HOST
            ]
            self._found[file] = sorted(found, key=lambda pragma: pragma[0])
        return self._found[file]

    def before(self, declaration: Declaration) -> list[str]:
        """The texts of those that precede a declaration, also in the macro that generates it."""
        file, at = declaration.file, declaration.token
        found = [
            text
            for offset, text in self.of(file)
            if offset < at.start and not _is_use(declaration, offset)
        ]
        if (macro := declaration.generator) and macro.name in self._carriers:
            ends = (t.offset_in_macro for t in declaration.tokens if t.macro is macro)
            end = min(ends, default=0)
            found += self._strings(
                [t for t in macro.own_tokens(at) if t.offset_in_macro < end], file
            )
        return [text for text in found if self._pattern.search(text)]

    def _candidates(self, file: SourceFile) -> list[tuple[int, str]]:
        words = {name for name in self._carriers if file.mentions(name)}
        found = []
        if self._bytes_pattern.search(file.data):
            found += [
                (d.start, file.written(d.text_start, d.end))
                for d in file.directives
                if d.kind == "pragma"
            ]
            leading = {"_Pragma", *self._project.macros.leading_to(["_Pragma"])}
            words.update(filter(file.mentions, leading))
        for word in words:
            for end in find_word(file.code, word, 0, len(file.code)):
                if not file.is_in_directive(end):
                    found += [(end, text) for text in self._expand(file, end - len(word))]
        return found

    def _expand(self, file: SourceFile, start: int) -> list[str]:
        tokens = tokenize(file, file.code, start, start + _LONGEST_MACRO_CALL)
        last = closing(tokens, 1) if tokens[1:] and tokens[1].text == "(" else 0
        return self._strings(tokens[: last + 1], file)

    def _strings(self, tokens: list[Token], file: SourceFile) -> list[str]:
        try:
            expanded = self._project.preprocessor.expand(tokens, file, HOST)
        except LimitError:
            return []
        return [token.text[1:-1] for token in expanded if token.text[0] == '"']


def _is_use(declaration: Declaration, offset: int) -> bool:
    """Whether the offset lies in the use of a macro that wrote a part of the declaration."""
    return any(token.macro and token.start < offset <= token.end for token in declaration.tokens)
