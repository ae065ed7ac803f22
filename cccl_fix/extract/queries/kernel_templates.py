"""The declarations that leave the instances of a kernel template to another source."""

import re
from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile

_ENDS_WITHOUT_BODY = re.compile(r"[^;{]*+;")


@query
def kernel_prototypes(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    """The declarations of kernel templates that have no body, `extern template` among them."""
    code, macros = file.code, parser.macros_with(file, "__global__")
    ends = (end for word in ("__global__", *macros) for end in find_word(code, word, 0, len(code)))
    if parser.structure.names.isdisjoint(macros) and not any(
        _ENDS_WITHOUT_BODY.match(code, end) for end in ends
    ):
        return
    segments = parser.segments_with(file, "__global__", in_head=True)
    for found in parser.all_declarations(s for s in segments if s.end - s.body <= 1):
        is_extern = found.template == "instantiation" and found.may(Specifier.EXTERN)
        if (is_extern or found.template in ("template", "specialization")) and found.may(
            Specifier.KERNEL
        ):
            yield found
