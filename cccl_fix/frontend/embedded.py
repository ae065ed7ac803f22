"""CUDA sources inside a Python file, as source files of their own."""

from typing import TYPE_CHECKING

from cccl_fix.errors import CcclFixError
from cccl_fix.source.files import SourceFile
from cccl_fix.source.limits import LimitError

if TYPE_CHECKING:
    from cccl_fix.frontend.python_literals import Literal


class EmbeddedSource(SourceFile):
    """It has the Python file's path. Its offsets are the string's, until `literal` maps them."""

    def __init__(self, path: str, python: bytes, literal: "Literal") -> None:
        super().__init__(path, literal.code)
        self.stored = python
        self.literal = literal

    def stored_offset(self, offset: int) -> int:
        return self.literal.offsets[offset]


def embedded_in(path: str, data: bytes) -> list[EmbeddedSource]:
    from cccl_fix.frontend.python_literals import cuda_literals

    try:
        sources = [EmbeddedSource(path, data, literal) for literal in cuda_literals(data)]
    except CcclFixError as error:
        raise LimitError(str(error)) from None
    for source in sources:
        source.preceded_by = [sources[index] for index in source.literal.prelude]
    return sources
