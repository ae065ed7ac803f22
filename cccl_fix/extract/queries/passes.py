"""Where a function names something in the host pass and not in the device pass."""

from collections.abc import Iterator

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.queries.bodies import body_tokens
from cccl_fix.extract.query import query_within
from cccl_fix.facts.code import HostOnlyUse
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.tokens import Token, spell

_BEFORE_A_BLOCK = frozenset({")", ";", "{", "}", "else"})
_GO_ON_WITH_A_STATEMENT = frozenset({"else", "case", "default", "catch", "while"})


@query_within
def host_only_use(
    parser: Parser, function: Declaration, name: str, at: int, guard: int, host: int, device: int
) -> Iterator[HostOnlyUse]:
    """Nothing if the device pass has the name, which stands at `at`, under a guard at `guard`."""
    file, presence = function.file, parser.preprocessor.presence_at
    rivals = body_tokens(parser, function, device)
    if presence(file, at).usually & host:
        rivals = [token for token in rivals if presence(file, token.start).usually & device]
    if f" {name} " not in f" {spell(rivals)} ":
        written = body_tokens(parser, function, host)[1:-1]
        place = guard if _is_between_statements(written, guard) else written[0].end
        between = [token for token in written if place <= token.start < at]
        is_optional = presence(file, place - 1).surely & ~presence(file, at).surely & host
        is_conditional = bool(is_optional) or "if constexpr" in spell(between)
        yield HostOnlyUse(place, frozenset(token.text for token in between), is_conditional)


def _is_between_statements(tokens: list[Token], offset: int) -> bool:
    before = [token.text for token in tokens if token.start < offset]
    after = next(token.text for token in tokens if token.start >= offset)
    is_in_parentheses = before.count("(") > before.count(")")
    is_in_list = before[-1:] == ["{"] and not _BEFORE_A_BLOCK.issuperset(before[-2:-1])
    is_boundary = before[-1:] in ([";"], ["{"], ["}"]) and after not in _GO_ON_WITH_A_STATEMENT
    return is_boundary and not is_in_parentheses and not is_in_list
