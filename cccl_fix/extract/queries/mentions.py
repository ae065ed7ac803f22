"""The places at which a declaration has a word, in its head or its body, evaluated or not."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from cccl_fix.extract.parser import Parser
from cccl_fix.extract.queries.bodies import body_tokens
from cccl_fix.extract.query import query_within
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.mentions import Mention
from cccl_fix.preprocess.tokens import Token, closing_angle, is_name


@query_within
def mentions(parser: Parser, user: Declaration, word: str, targets: int) -> Iterator[Mention]:
    """Its own name is none, but in an explicit instantiation."""
    own = None if user.template == "instantiation" else user.token
    has_body = user.kind == "variable" or (user.kind == "function" and user.is_definition)
    head = user.tokens[: len(user.tokens) - len(user.initializer)] if has_body else user.tokens
    yield from (each for each in _mentions(head, word, is_body=False) if each.token != own)
    if has_body:
        found = list(_mentions(body_tokens(parser, user, targets), word, is_body=True))
        yield from found
        places = {each.token.start for each in found}
        for tokens in _in_other_builds(parser, user, word, targets):
            lost = (m for m in _mentions(tokens, word, is_body=True) if m.token.start not in places)
            yield from (replace(each, is_unconditional=False) for each in lost)


def _in_other_builds(
    parser: Parser, user: Declaration, word: str, targets: int
) -> Iterator[list[Token]]:
    """An expansion takes one definition of each macro. Another may keep the word, or write it."""
    file, leading = user.file, set(parser.macros.expanding_to(word))
    written = parser.segment_of(user).body_tokens()
    presence = parser.preprocessor.presence_at
    sought = (t for t in written if t.text == word or t.text in leading)
    absent = {t for t in sought if not presence(file, t.start).maybe & targets}
    yield (present := [token for token in written if token not in absent])
    for use in (token for token in present if token.text in leading):
        waiting, seen = [use], {use.text}
        for name in waiting:
            for macro in parser.preprocessor.definitions_for(name, file).under(targets):
                yield (tokens := macro.own_tokens(use))
                waiting += (t for t in tokens if t.text in leading and t.text not in seen)
                seen.update(token.text for token in tokens)


def _mentions(tokens: Sequence[Token], word: str, *, is_body: bool) -> Iterator[Mention]:
    texts = [token.text for token in tokens]
    branch = _first_branch(texts)
    for index in (index for index, text in enumerate(texts) if text == word):
        start = index - 1 if index and texts[index - 1] == "template" else index
        parts = [word]
        while start > 1 and texts[start - 1] == "::" and is_name(texts[start - 2]):
            start -= 2
            parts.insert(0, texts[start])
        is_launched = _launches(texts, index + 1)
        opens = not is_launched and texts[index + 1 : index + 2] == ["<"]
        end = closing_angle(tokens, index + 1) if opens else None
        following = (end or index) + 1
        yield Mention(
            tokens[index],
            tuple(parts),
            is_member=start > 0 and texts[start - 1] in (".", "->"),
            has_template_arguments=end is not None,
            is_called=texts[following : following + 1] == ["("],
            is_launched=_launches(texts, following),
            is_in_body=is_body,
            is_unconditional=is_body and index < branch,
        )


def _launches(texts: list[str], index: int) -> bool:
    return "".join(texts[index : index + 3]).startswith("<<<")


def _first_branch(texts: list[str]) -> int:
    """Where the code starts that an instance may leave out."""
    for index, pair in enumerate(pairwise(texts)):
        if pair in (("if", "constexpr"), ("]", "("), ("]", "<")):
            return index
    return len(texts)
