"""CUDA sources inside a Python file, as source files of their own."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from cccl_fix.preprocess.contents import Script
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.scans import Scan

if TYPE_CHECKING:
    from cccl_fix.extract.python.literals import Literal


class EmbeddedSource(SourceFile):
    """It has the Python file's path. Its offsets are the string's, until `literal` maps them."""

    def __init__(self, path: str, literal: "Literal", scan: Scan, python: bytes) -> None:
        super().__init__(path, scan, lambda _: literal.code)
        self.literal = literal
        self._python = python

    @classmethod
    def all_in(cls, path: str, script: Script, read: Callable[[str], bytes]) -> list[SourceFile]:
        python = read(path) if script.embedded else b""
        sources = [cls(path, cast("Literal", text), scan, python) for text, scan in script.embedded]
        for index, source in enumerate(sources):
            source.key = f"{path}\0{index}"
            source.preceded_by = tuple(sources[earlier] for earlier in source.literal.prelude)
        return list(sources)

    @property
    def stored(self) -> bytes:
        return self._python

    def stored_offset(self, offset: int) -> int:
        return self.literal.offsets[offset]
