"""Expands one body for several targets. Those that agree on its macros share the work."""

from collections.abc import Container
from functools import partial

from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.meanings import Definitions
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.tokens import Macro, Token


class Expansions:
    def __init__(
        self,
        preprocessor: Preprocessor,
        tokens: list[Token],
        file: SourceFile,
        preferred: Container[Macro] = (),
    ) -> None:
        self._preprocessor = preprocessor
        self._tokens = tokens
        self._file = file
        self._preferred = preferred
        self._expanded: dict[int, list[Token]] = {}
        self._varying: dict[int, dict[Definitions, str]] = {}

    def __getitem__(self, target: int) -> list[Token]:
        if target not in self._expanded:
            alike = next((other for other in self._varying if self._agree(other, target)), None)
            self._expanded[target] = self._expanded[alike] if alike else self._expand(target)
        return self._expanded[target]

    def _expand(self, target: int) -> list[Token]:
        varying: dict[Definitions, str] = {}
        expanded = self._preprocessor.expand(
            self._tokens,
            self._file,
            target,
            preferred=self._preferred,
            varying=varying,
            in_body=True,
        )
        self._varying[target] = varying
        return expanded

    def _agree(self, known: int, target: int) -> bool:
        choice = partial(self._preprocessor.choice, preferred=self._preferred, in_body=True)
        return all(
            choice(name, each, known) is choice(name, each, target)
            for each, name in self._varying[known].items()
        )
