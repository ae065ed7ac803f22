"""The definitions of concepts, which are no declarations to the rest of the analysis."""

import re
from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query
from cccl_fix.preprocess.files import SourceFile

Concept = tuple[str, tuple[str, ...]]
"""The key of its file, and its tokens."""


@query
def concepts_named(parser: Parser, file: SourceFile, name: str) -> Iterator[Concept]:
    definition = re.compile(rf"concept\s+{re.escape(name)}\s*=")
    if definition.search(file.code):
        for segment in parser.outline(file).top_level_with(name):
            if definition.search(segment.view.text, segment.start, segment.body):
                tokens = segment.head_tokens() + segment.body_tokens()
                yield file.key, tuple(token.text for token in tokens)
