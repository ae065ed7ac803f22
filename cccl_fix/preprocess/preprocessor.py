"""The one evaluator of conditions and macros, for every target at once."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

from cccl_fix.preprocess import arithmetic
from cccl_fix.preprocess.directives import NAMES, Arm
from cccl_fix.preprocess.expansion import Expander
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.includes import IncludeGraph
from cccl_fix.preprocess.macros import MacroTable
from cccl_fix.preprocess.meanings import Definitions, Meanings
from cccl_fix.preprocess.memos import Consulted, CycleBreaker, ExpansionMemo
from cccl_fix.preprocess.targets import (
    ALWAYS,
    EVERY,
    HIP_SWITCH,
    NEVER,
    OPEN,
    PREDEFINED,
    TARGETS,
    UNKNOWN,
    USUALLY_DEFINED,
    ZERO,
    Number,
    Presence,
)
from cccl_fix.preprocess.tokens import Macro, Token, tokenize_condition
from cccl_fix.workspace.limits import LimitError

_MOST_READINGS = 48
_DEVICE_KEYWORDS = ("__global__", "__device__", "__constant__")
_ON_A_KERNEL = re.compile(r"<<<|cu(da)?(Launch|Func|Occupancy|Kernel|\w*Symbol|Graph\w*Node)")
_CALL = re.compile(r"\w\s*\(")
_GPU_SWITCH = re.compile(r"(defined\W+)?(?!\w*(NO|WITHOUT|DISABLE))\w*(CUDA|GPU)\w*\)?")
_USUAL = Presence(EVERY, 0, EVERY)

Readings = dict[int, list[list[Token]]]
"""For each target, every way in which a macro may expand, the usual one first."""


class Preprocessor:
    def __init__(
        self,
        table: MacroTable,
        includes: IncludeGraph,
        command_line: SourceFile,
        fallbacks: SourceFile,
    ) -> None:
        self.table = table
        self._includes = includes
        self.pasted: set[str] = set()
        """The names that `##` has made. A file can depend on one of these without mentioning it."""
        self._presence: dict[Arm, Presence] = {}
        self._left_over: dict[Arm, Presence] = {}
        self._arm_truths: CycleBreaker[tuple[SourceFile, Arm], Presence] = CycleBreaker(
            lambda place: self._truth_of_arm(*place),
            lambda place: _USUAL if place[1].guards else OPEN,
        )
        self._consulted = Consulted()
        self._truths: ExpansionMemo[Presence] = self.new_memo()
        self._readings: ExpansionMemo[Readings | LimitError] = self.new_memo()
        meanings = Meanings(table, includes, command_line, fallbacks, self.presence, self._cuts)
        self.definitions = meanings.definitions
        self._chosen: dict[tuple[int, bool], dict[Definitions, Macro | None]] = defaultdict(dict)

    def new_memo(self) -> ExpansionMemo[Any]:
        return ExpansionMemo(self._consulted, self._cuts, self._includes.reach)

    def _cuts(self) -> int:
        return self._arm_truths.cuts

    def presence_at(self, file: SourceFile, offset: int) -> Presence:
        return self.presence(file, file.arm_at(offset))

    def presence(self, file: SourceFile, arm: Arm | None) -> Presence:
        if arm is None:
            return ALWAYS
        return self._presence.get(arm) or self._judge(file, arm)

    def _judge(self, file: SourceFile, wanted: Arm) -> Presence:
        cuts = self._arm_truths.cuts
        remaining = self.presence(file, wanted.parent)
        group = wanted.group
        first = last = bisect_left(group, wanted.start, key=lambda arm: arm.start)
        while first and group[first - 1] not in self._left_over:
            first -= 1
        remaining = self._left_over[group[first - 1]] if first else remaining
        for arm in group[first : last + 1]:
            truth = self._arm_truths[file, arm] if remaining.maybe else NEVER
            found, remaining = truth.within(remaining), truth.negated().within(remaining)
            if cuts == self._arm_truths.cuts:
                self._presence[arm], self._left_over[arm] = found, remaining
        return found

    def _truth_of_arm(self, file: SourceFile, arm: Arm) -> Presence:
        if not arm.condition:
            return ALWAYS
        if arm.guards and arm.guards not in PREDEFINED:
            events = self.table.events.get(arm.guards, {})
            is_first = all(event.directive.start > arm.start for event in events.get(file, ())[:1])
            if is_first and len(events) <= 1:
                return ALWAYS
            earlier = self.definitions(arm.guards, file, arm.directive_start).defined
            return Presence(EVERY & ~earlier.surely, EVERY & ~earlier.surely, EVERY)
        return self.truth(arm.condition, file, arm.directive_start)

    def truth(self, condition: str, file: SourceFile, offset: int) -> Presence:
        """The targets in which an #if expression holds at this place."""
        known = [name for name in NAMES.findall(condition) if name in self.table.events]
        key = (condition, *[self.definitions(name, file, offset) for name in known])
        # What a condition looks up is no concern of an expansion that is waiting for its outcome.
        outer, self._consulted.basis = self._consulted.basis, None
        try:
            return self._truths.get(
                key, file, offset, partial(self._evaluate, condition, file, offset)
            )
        finally:
            self._consulted.basis = outer

    def _evaluate(self, condition: str, file: SourceFile, offset: int) -> Presence:
        tokens = tokenize_condition(condition, offset)
        maybe = surely = usually = 0
        for target in TARGETS:
            reading = _Reading(self, file, target, in_condition=True)
            try:
                values = [
                    arithmetic.evaluate(expanded, reading.value_of, reading.defined)
                    for expanded in reading.expansions(tokens)
                ]
            except LimitError:
                return OPEN
            targets = target if reading.varies or target != TARGETS[0] else EVERY
            is_partial = len(values) == _MOST_READINGS
            maybe |= targets if is_partial or any(value.high for value in values) else 0
            surely |= targets if not is_partial and all(value.low for value in values) else 0
            usually |= targets if values[0].usual else 0
            if targets == EVERY:
                break
        return Presence(maybe, surely, usually)

    def expand(
        self,
        tokens: list[Token],
        file: SourceFile,
        target: int,
        keep: Callable[[Token], object] | None = None,
        preferred: Container[Macro] = (),
        varying: dict[Definitions, str] | None = None,
        *,
        in_body: bool = False,
    ) -> list[Token]:
        """Each name that it meets, and on which the targets differ, is added to `varying`."""
        chosen = {} if preferred else self._chosen[target, in_body]

        def choose(token: Token) -> Macro | None:
            if keep and keep(token):
                return None
            definitions = self.definitions_for(token, file)
            if definitions.varies and varying is not None:
                varying[definitions] = token.text
            if definitions not in chosen:
                chosen[definitions] = self.choice(
                    token.text, definitions, target, preferred, in_body=in_body
                )
            return chosen[definitions]

        return Expander(self.table.events, choose, self.pasted).expand(tokens)

    def choice(
        self,
        name: str,
        definitions: Definitions,
        target: int,
        preferred: Container[Macro],
        *,
        in_body: bool,
    ) -> Macro | None:
        """The usual definition, or another if that one says less.

        It does if it drops its input, or leaves out the keywords that CUDA's definition has. In a
        body, it also does if it leaves out a launch, a static, or every call and test.
        """

        def rank(macro: Macro) -> tuple[int, ...]:
            words = {token.text for token in macro.body}
            return (
                macro in preferred,
                in_body and not words.isdisjoint(self._kernel_words),
                _parameters_used(macro),
                not words.isdisjoint(self._device_words),
                in_body and not words.isdisjoint(self._static_words),
                in_body and _is_for_gpu(macro),
                in_body and _CALL.search(macro.text) is not None,
            )

        if name.islower() and not definitions.defined.usually:
            return None  # An ordinary name, which only an unusual build renames.
        macros = definitions.under(target) or definitions.under(EVERY)
        if name.startswith("cuda"):
            macros = [macro for macro in macros if not _is_for_port(macro)]
        return max(macros, key=rank) if macros[1:] else next(iter(macros), None)

    @cached_property
    def _device_words(self) -> set[str]:
        return {*_DEVICE_KEYWORDS, *self.table.leading_to(_DEVICE_KEYWORDS)}

    @cached_property
    def _kernel_words(self) -> set[str]:
        words = list(filter(_ON_A_KERNEL.match, self.table.words_used))
        return {*words, *self.table.leading_to(words)}

    @cached_property
    def _static_words(self) -> set[str]:
        return {"static", *self.table.expanding_to("static")}

    def is_disputed(self, use: Token, file: SourceFile) -> bool:
        """Whether an includer gives it, or a macro that it uses, another meaning."""
        waiting, seen = [use], {use.text}
        for token in waiting:
            definitions = self.definitions_for(token, file)
            if definitions.is_disputed:
                return True
            inner = (t for macro, _ in definitions.choices for t in macro.own_tokens(token))
            fresh = {t.text: t for t in inner if t.text in self.table.events and t.text not in seen}
            seen.update(fresh)
            waiting += fresh.values()
        return False

    def readings(self, use: Token, file: SourceFile) -> Readings:
        key = self.definitions_for(use, file)
        found = self._readings.get(key, file, use.start, partial(self._read, use, file))
        if isinstance(found, LimitError):
            raise found.with_traceback(None)
        return found

    def _read(self, use: Token, file: SourceFile) -> Readings | LimitError:
        result = {}
        for target in TARGETS:
            reading = _Reading(self, file, target, in_condition=False)
            try:
                result[target] = list(reading.expansions([use]))
            except LimitError as error:  # Reaching the limit is slow, so it is done once.
                return error
            if not reading.varies and target == TARGETS[0]:
                return dict.fromkeys(TARGETS, result[target])
        return result

    def definitions_for(self, token: Token, file: SourceFile) -> Definitions:
        """A name in a macro's body means what its user defines, else what that macro sees."""
        if token.macro is None:
            return self.definitions(token.text, file, token.start)
        reach, overriders = self._includes.reach, 0
        if len(self.table.events.get(token.text, ())) > 1:
            overriders = self.table.setters(token.text) & ~reach(token.macro.file)
        if basis := self._consulted.basis:
            basis.names.add(token.text)
            basis.overriders |= overriders
        if token.text in file.macro_names or overriders & reach(file):
            return self.definitions(token.text, file, token.start)
        return self.definitions(token.text, token.macro.file, END_OF_FILE)


class _Reading:
    """The expansions of some tokens for one target, over every choice of definitions."""

    def __init__(
        self, preprocessor: Preprocessor, file: SourceFile, target: int, in_condition: bool
    ) -> None:
        self._preprocessor = preprocessor
        self._file = file
        self._target = target
        self._in_condition = in_condition
        self.varies = False

    def expansions(self, tokens: list[Token]) -> Iterator[list[Token]]:
        return islice(self._enumerate(tokens), _MOST_READINGS)

    def _enumerate(self, tokens: list[Token]) -> Iterator[list[Token]]:
        preprocessor = self._preprocessor
        waiting: list[dict[str, Macro]] = [{}]
        for chosen in waiting:
            choose = self._chooser(chosen, waiting.append)
            yield Expander(preprocessor.table.events, choose, preprocessor.pasted).expand(tokens)

    def _chooser(
        self, chosen: dict[str, Macro], defer: Callable[[dict[str, Macro]], None]
    ) -> Callable[[Token], Macro | None]:
        def choose(token: Token) -> Macro | None:
            if token.text not in chosen:
                definitions = self._definitions(token)
                macros = definitions.under(self._target)
                if self._in_condition and len(definitions.offered) == len(definitions.choices):
                    return None  # Any other includer may set it too.
                if not macros or (self._in_condition and _is_switch(macros[0])):
                    return None
                for other in macros[1:]:
                    defer({**chosen, token.text: other})
                chosen[token.text] = macros[0]
            return chosen[token.text]

        return choose

    def _definitions(self, token: Token) -> Definitions:
        definitions = self._preprocessor.definitions_for(token, self._file)
        self.varies |= definitions.varies
        return definitions

    def value_of(self, token: Token) -> Number:
        if not self.defined(token).high:
            return ZERO
        if token.text in PREDEFINED:
            return PREDEFINED[token.text][1]
        return UNKNOWN._replace(usual=USUALLY_DEFINED.get(token.text, 0))

    def defined(self, token: Token) -> Number:
        if token.text in PREDEFINED:
            targets = PREDEFINED[token.text][0]
            self.varies |= targets not in (0, EVERY)
            presence = Presence(targets, targets, targets)
        elif token.text in USUALLY_DEFINED:
            presence = Presence(EVERY, 0, EVERY)
        else:
            definitions = self._definitions(token)
            presence = definitions.defined
            if not presence.usually and HIP_SWITCH.fullmatch(token.text):
                presence = NEVER
        maybe, surely, usually = (int(bool(mask & self._target)) for mask in presence)
        return Number(surely, maybe, usually)


def _is_switch(macro: Macro) -> bool:
    """`#ifndef X` `#define X 0` invites a build to switch X on."""
    arm = macro.directive.arm
    return bool(arm and arm.guards == macro.name) and [t.text for t in macro.body] == ["0"]


def _parameters_used(macro: Macro) -> int:
    return len({token.text for token in macro.body}.intersection(macro.parameters or ()))


def _is_for_gpu(macro: Macro) -> bool:
    arm = macro.directive.arm
    return arm is not None and _GPU_SWITCH.fullmatch(arm.condition.strip()) is not None


def _is_for_port(macro: Macro) -> bool:
    """As `#define cudaMalloc hipMalloc`, which no build for CUDA has."""
    ending = macro.name.removeprefix("cuda")
    return ending[:1].isupper() and re.fullmatch(rf"\s*[a-z]+{ending}\s*", macro.text) is not None
