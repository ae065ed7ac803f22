"""Views of a file's code without directives and dead arms, at the file's own offsets."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import TypeVar

from cccl_fix.facts.declarations import DeclarationId
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.tokens import Macro, Token, tokenize
from cccl_fix.workspace.limits import RIVAL_ARMS, LimitError

T = TypeVar("T")

_STRIDE = 256
_NEGATION = re.compile(r"!\w+(?:\(\w*\))?")


class View:
    """Text to split into declarations."""

    def __init__(
        self,
        file: SourceFile,
        text: str,
        chosen: Sequence[Arm] = (),
        fresh: Sequence[Arm] = (),
        turn: int = 0,
        preferred: Sequence[Macro] = (),
    ) -> None:
        self.file = file
        self.text = text
        self.chosen = chosen
        """The arms that it shows in place of their rivals."""
        self.fresh = fresh
        """Those of them that no earlier view shows."""
        self.turn = turn
        self.preferred = preferred
        """The definitions that it gives to macros which each includer defines its own way."""
        self.id: DeclarationId = (turn,)

    def tokens(self, start: int, end: int) -> list[Token]:
        return tokenize(self.file, self.text, start, end)


class ExpandedView(View):
    """What macros expanded to, whose tokens know where they came from."""

    def __init__(
        self,
        file: SourceFile,
        tokens: list[Token],
        id: DeclarationId = (),
        preferred: Sequence[Macro] = (),
    ) -> None:
        texts = ['""' if token.text[-1] in "\"'" else token.text for token in tokens]
        super().__init__(file, " ".join(texts), preferred=preferred)
        self.id = id
        self._tokens = tokens
        self._starts = array("L", accumulate([len(text) + 1 for text in texts], initial=0))

    def tokens(self, start: int, end: int) -> list[Token]:
        return self._tokens[bisect_left(self._starts, start) : bisect_left(self._starts, end)]


def views_of(file: SourceFile, preprocessor: Preprocessor) -> Iterator[View]:
    """Arms that hold whole statements are read side by side. Others take a view each."""
    spans = [(directive.start, directive.end) for directive in file.directives]
    groups: dict[int, list[Arm]] = {}
    for arm in file.arms:
        if preprocessor.presence(file, arm).maybe:
            groups.setdefault(id(arm.group), []).append(arm)
        else:
            spans.append((arm.start, arm.end))
    text = _blank(file.code, spans)
    rivals = [
        sorted(arms, key=lambda arm: not preprocessor.presence(file, arm).usually)
        for arms in groups.values()
        if len(arms) > 1 and _split_statement(text, arms)
    ]
    lone = [
        arm
        for arm, *others in (groups.values() if rivals else ())
        if not others and not _is_balanced(text[arm.start : arm.end])
    ]
    meanings = _meanings(file, preprocessor)
    turns = _turns(rivals, max(map(len, meanings), default=1))
    for turn, (shown, fresh) in enumerate(turns):
        preferred = [_nth(macros, turn) for macros in meanings]
        hidden = {arm for arms in rivals for arm in arms}.difference(shown)
        # An arm with no rival may close what one of these opens.
        outcomes = dict(_outcome(arm) for arm in shown)
        for arm in lone:
            test, holds = _outcome(arm)
            if outcomes.get(test) is holds:
                shown.append(arm)
            elif test in outcomes:
                hidden.add(arm)
        others = [(arm.start, arm.end) for arm in hidden]
        yield View(file, _blank(text, others), shown, fresh, turn, preferred)


def _turns(rivals: list[list[Arm]], at_least: int) -> Iterator[tuple[list[Arm], list[Arm]]]:
    """An arm of each group, and those of them that no earlier turn showed.

    Groups change arms in step, since one may close what another opens. An arm inside a rival needs
    a turn in which that rival is shown too.
    """
    index = {arm: at for arms in rivals for at, arm in enumerate(arms)}
    around = {arm: [each for each in arm.lineage() if each in index][::-1] for arm in index}
    in_step = [[at] for at in range(max([at_least, *map(len, rivals)]))]
    seen: set[Arm] = set()

    def turn(way: list[int]) -> tuple[list[Arm], list[Arm]]:
        shown = [_nth(arms, _nth(way, len(around[arms[0]]) - 1)) for arms in rivals]
        fresh = [arm for arm in shown if arm not in seen and set(around[arm]).issubset(shown)]
        seen.update(fresh)
        return shown, fresh

    nested = ([index[each] for each in around[arm]] for arm in index if arm not in seen)
    for count, way in enumerate(chain(in_step, nested)):
        if rivals and count >= RIVAL_ARMS:
            raise LimitError(f"an #if group splits a statement more than {RIVAL_ARMS} ways")
        yield turn(way)


def _nth(items: Sequence[T], position: int) -> T:
    """Or the last."""
    return items[min(position, len(items) - 1)]


def _outcome(arm: Arm) -> tuple[str, bool]:
    """The first test of its group, less any negation, and whether that holds in the arm."""
    test = "".join(arm.group[0].condition.split())
    if _NEGATION.fullmatch(test):
        return test.removeprefix("!"), arm is not arm.group[0]
    return test, arm is arm.group[0]


def _meanings(file: SourceFile, preprocessor: Preprocessor) -> list[list[Macro]]:
    """A list is read once for each way in which its includers define a macro that it calls."""
    if not file.scan.is_list:
        return []
    uses = {
        t.text: t
        for t in tokenize(file, file.code, 0, len(file.code))
        if not file.is_in_directive(t.start)
    }
    found = (preprocessor.definitions_for(use, file) for use in uses.values())
    return [[macro for macro, _ in each.choices] for each in found if each.is_disputed]


def _split_statement(text: str, arms: list[Arm]) -> bool:
    """Whether they hold parts of one. It may start before them, as with `template <class T>`."""
    filled = [code for arm in arms if (code := text[arm.start : arm.end].rstrip())]
    if not all(_is_balanced(code) and code[-1] in ";}" for code in filled):
        return True
    return len(filled) > 1 and _last_before(text, arms[0].start) not in ";{}:"


def _last_before(text: str, end: int) -> str:
    while end > 0 and not (code := text[max(end - _STRIDE, 0) : end].rstrip()):
        end -= _STRIDE
    return code[-1] if end > 0 else ""


def _is_balanced(code: str) -> bool:
    return code.count("{") == code.count("}") and code.count("(") == code.count(")")


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    pieces = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], " " * (end - start)]
            done = end
    return "".join([*pieces, text[done:]])
