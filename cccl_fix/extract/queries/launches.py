"""The launches that a function's text settles, so that its body need not be parsed."""

from collections import Counter
from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query_within
from cccl_fix.extract.types import qualified_name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import is_name

_NEVER_BEFORE_FREE_NAME = frozenset({".", "->", "::", "template", "*"})


@query_within
def launched_names(parser: Parser, function: Declaration) -> Iterator[tuple[str, ...]]:
    """Nothing, unless each launch is of a name that the function has nowhere else."""
    if function.kind != "function" or function.initializer:
        return
    tokens = parser.segment_of(function).body_tokens()
    texts = [token.text for token in tokens]
    counts = Counter([*texts, *(token.text for token in function.tokens)])
    starts = (at for at, text in enumerate(texts[:-1]) if texts[at + 1] in ("<", "<<<", "::"))
    launched: Counter[tuple[str, ...]] = Counter()
    for at in starts:
        if is_name(texts[at]) and texts[at - 1] not in _NEVER_BEFORE_FREE_NAME:
            parts, end = qualified_name(tokens, at)
            if texts[end : end + 1] == ["<<<"]:
                launched[parts] += 1
    is_whole = launched.total() == counts["<<<"]
    if not is_whole or any(counts[parts[-1]] != count for parts, count in launched.items()):
        return
    macros, written = parser.macros, {word for parts in launched for word in parts}
    may_hide = (macros.expanding_to(word) for word in ("<<<", *(parts[-1] for parts in launched)))
    if macros.events.keys().isdisjoint(written) and all(m.isdisjoint(texts) for m in may_hide):
        yield from launched
