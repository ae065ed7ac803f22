"""The one evaluator of conditions and macros, for every target at once."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property, partial
from itertools import islice
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.preprocess import arithmetic
from cccl_fix.preprocess.directives import NAMES, Arm
from cccl_fix.preprocess.expansion import Expander
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.includes import Include, IncludeGraph
from cccl_fix.preprocess.macros import MacroTable
from cccl_fix.preprocess.memos import Consulted, CycleBreaker, ExpansionMemo
from cccl_fix.preprocess.ordering import Ordering, Stretch
from cccl_fix.preprocess.resolution import nearest
from cccl_fix.preprocess.targets import (
    ALWAYS,
    EVERY,
    HIP_SWITCH,
    NEVER,
    PREDEFINED,
    TARGETS,
    UNKNOWN,
    USUALLY_DEFINED,
    ZERO,
    Number,
    Presence,
)
from cccl_fix.preprocess.tokens import Macro, Token, spell, tokenize_condition
from cccl_fix.workspace.limits import LimitError

_MOST_READINGS = 48
_DEVICE_KEYWORDS = ("__global__", "__device__", "__constant__")
_place_of = attrgetter("line.directive")
_OPEN = Presence(EVERY, 0, 0)
_USUAL = Presence(EVERY, 0, EVERY)

Readings = dict[int, list[list[Token]]]
"""For each target, every way in which a macro may expand, the usual one first."""


class Definitions(Struct, frozen=True, eq=False):
    """What a name may mean at one place."""

    choices: tuple[tuple[Macro, Presence], ...]
    defined: Presence
    varies: bool = False
    """Whether targets differ."""
    is_guess: bool = False
    """The choices come from no file that is known to be read before."""
    offered: tuple[Macro, ...] = ()
    """The choices that come from an includer. Another includer may leave the name as it is."""

    @property
    def is_disputed(self) -> bool:
        """Whether its meaning depends on the includer."""
        return bool(self.offered) and len(self.choices) > 1

    def under(self, target: int) -> list[Macro]:
        """The possible definitions, the usual one first."""
        possible = [choice for choice in self.choices if choice[1].maybe & target]
        possible.sort(key=lambda choice: not choice[1].usually & target)
        return [macro for macro, _ in possible]


_UNDEFINED = Definitions((), _OPEN)


class Preprocessor:
    """A file sees its own macros and those of the files it includes, in the order of reading.

    What its includers have defined by then is possible too. Failing all that, it gets the
    nearest header's definition.
    """

    def __init__(
        self,
        table: MacroTable,
        includes: IncludeGraph,
        command_line: SourceFile,
        fallbacks: SourceFile,
    ) -> None:
        self.table = table
        self._includes = includes
        self._command_line = command_line
        self._fallbacks = fallbacks
        self.pasted: set[str] = set()
        """The names that `##` has made. A file can depend on one of these without mentioning it."""
        self._presence: dict[Arm, Presence] = {}
        self._left_over: dict[Arm, Presence] = {}
        self._arm_truths: CycleBreaker[tuple[SourceFile, Arm], Presence] = CycleBreaker(
            lambda place: self._truth_of_arm(*place),
            lambda place: _USUAL if place[1].guards else _OPEN,
        )
        self._consulted = Consulted()
        self._truths: ExpansionMemo[Presence] = self.new_memo()
        self._readings: ExpansionMemo[Readings | LimitError] = self.new_memo()
        self._seen_from: dict[tuple[str, SourceFile, int], Definitions] = {}
        self._folded: dict[object, Definitions] = {}
        self._last_count: dict[object, int] = {}
        self._setters: dict[str, int] = {}
        self._chosen: dict[int, dict[Definitions, Macro | None]] = defaultdict(dict)
        self._ordering = Ordering(includes, self._presence_of_include)
        self._stretches: dict[tuple[SourceFile, int], list[Stretch]] = {}

    def new_memo(self) -> ExpansionMemo[Any]:
        return ExpansionMemo(self._consulted, lambda: self._arm_truths.cuts, self._includes.reach)

    def presence_at(self, file: SourceFile, offset: int) -> Presence:
        return self.presence(file, file.arm_at(offset))

    def presence(self, file: SourceFile, arm: Arm | None) -> Presence:
        if arm is None:
            return ALWAYS
        return self._presence.get(arm) or self._judge(file, arm)

    def _presence_of_include(self, include: Include) -> Presence:
        return self.presence(include.file, self._includes.place(include).directive.arm)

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
                return _OPEN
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
        keep: Callable[[Token], object] = lambda _: False,
        preferred: Container[Macro] = (),
    ) -> list[Token]:
        """Expands by each macro's usual definition, or by another if that one says less.

        It does if it drops its input, or leaves out the keywords that CUDA's definition has.
        """

        chosen = {} if preferred else self._chosen[target]

        def choose(token: Token) -> Macro | None:
            if keep(token):
                return None
            definitions = self.definitions_for(token, file)
            if definitions not in chosen:
                chosen[definitions] = self._choose(token.text, definitions, target, preferred)
            return chosen[definitions]

        return Expander(self.table.events, choose, self.pasted).expand(tokens)

    def _choose(
        self, name: str, definitions: Definitions, target: int, preferred: Container[Macro]
    ) -> Macro | None:
        def rank(macro: Macro) -> tuple[int, ...]:
            is_for_device = any(token.text in self._device_words for token in macro.body)
            return macro in preferred, _parameters_used(macro), is_for_device

        if name.islower() and not definitions.defined.usually:
            return None  # An ordinary name, which only an unusual build renames.
        macros = definitions.under(target) or definitions.under(EVERY)
        if name.startswith("cuda"):
            macros = [macro for macro in macros if not _is_for_port(macro)]
        return max(macros, key=rank) if macros[1:] else next(iter(macros), None)

    @cached_property
    def _device_words(self) -> set[str]:
        return {*_DEVICE_KEYWORDS, *self.table.leading_to(_DEVICE_KEYWORDS)}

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
            overriders = self._setters_of(token.text) & ~reach(token.macro.file)
        if basis := self._consulted.basis:
            basis.names.add(token.text)
            basis.overriders |= overriders
        if token.text in file.macro_names or overriders & reach(file):
            return self.definitions(token.text, file, token.start)
        return self.definitions(token.text, token.macro.file, END_OF_FILE)

    def definitions(self, name: str, file: SourceFile, offset: int) -> Definitions:
        by_file = self.table.events.get(name)
        if not by_file or name in PREDEFINED:
            return _UNDEFINED
        is_placed = file in by_file or len(by_file) > 1
        place = (
            file.directives_before(offset) if is_placed and offset < END_OF_FILE else END_OF_FILE
        )
        found = self._seen_from.get((name, file, place))
        if found is None:
            cuts = self._arm_truths.cuts
            found = self._with_offers(name, file, self._own_view(name, file, place))
            if cuts == self._arm_truths.cuts:
                self._seen_from[name, file, place] = found
        return found

    def _setters_of(self, name: str) -> int:
        if name not in self._setters:
            self._setters[name] = sum(file.bit for file in self.table.events[name])
        return self._setters[name]

    def _own_view(self, name: str, file: SourceFile, place: int) -> Definitions:
        """After this many of the file's directives, whoever includes it."""
        by_file = self.table.events[name]
        setters = self._setters_of(name) & self._includes.reach(file)
        is_ordered = setters.bit_count() > 1 and self._command_line not in by_file
        if is_ordered and (found := self._in_order(name, file, place, setters)):
            return found
        return self._look_up(name, file, _count_before(by_file.get(file, []), place))

    def _in_order(
        self, name: str, file: SourceFile, place: int, setters: int
    ) -> Definitions | None:
        by_file, cuts = self.table.events[name], self._arm_truths.cuts
        stretches = self._stretches.get((file, setters))
        if stretches is None:
            stretches = self._ordering.stretches(file, setters)
            if cuts == self._arm_truths.cuts:
                self._stretches[file, setters] = stretches
        runs = []
        for source, start, end, where, through in stretches:
            if through >= place:
                break
            events = by_file[source]
            last = _count_before(events, min(end, place) if source is file else end)
            if (first := _count_before(events, start)) < last:
                runs.append((source, first, last, where))
        if not runs:
            return None
        key = (name, *runs)
        if found := self._folded.get(key):
            return found
        choices: list[tuple[Macro, Presence]] = []
        read = []
        for source, first, last, where in runs:
            choices = self._replay(choices, source, by_file[source][first:last], where)
            read += [event for event in by_file[source][first:last] if event.is_definition]
        found = _fold(choices, not read, is_guess=False)
        if read and not choices:
            # An epilogue has taken it back, but a macro that uses it may expand before that.
            found = replace(found, choices=((read[-1], _OPEN),), is_guess=True)
        if cuts == self._arm_truths.cuts:
            self._folded[key] = found
        return found

    def _with_offers(self, name: str, file: SourceFile, view: Definitions) -> Definitions:
        """Adds what includers have defined, wherever that would still hold."""
        outsiders = self._setters_of(name) & ~self._includes.reach(file)
        if not outsiders or self._command_line in self.table.events[name]:
            return view
        own = [macro for macro, _ in view.choices]
        if (
            view.is_guess
            and own
            and own[0].file.bit == outsiders & ~self._includes.seen_by(file) == outsiders
        ):
            return view
        if not (outsiders := outsiders & self._ordering.may_precede(file)):
            return view
        gives_way = view.is_guess or all(name in macro.conditions for macro in own)
        sources = sum({macro.file.bit for macro in own})
        offers: dict[Macro, Presence] = {}
        for include, read in self._ordering.entries(file, outsiders):
            # A guard keeps the file's own sources from setting it once more.
            if gives_way or not sources & (file.bit | ~read):
                place = include.file.scan.include_places[include.ordinal]
                choices = self._own_view(name, include.file, place).choices
                offers.update(choice for choice in choices if choice[0].file.bit & outsiders)
        kept = () if view.is_guess and offers.keys().isdisjoint(own) else view.choices
        meanings = {_meaning(macro): macro for macro in reversed(offers)}
        for macro, _ in kept:
            meanings.pop(_meaning(macro), None)
        if not meanings:
            return view
        offered = tuple(reversed(meanings.values()))
        key = (view, offered, tuple(map(offers.get, offered)), bool(kept))
        if key not in self._folded:
            added = [
                (m, Presence(offers[m].maybe, 0, 0 if kept else offers[m].usually)) for m in offered
            ]
            found = _fold([*kept, *added], is_open=False, is_guess=view.is_guess)
            defined = view.defined._replace(maybe=view.defined.maybe | found.defined.maybe)
            self._folded[key] = replace(
                found, defined=defined, varies=found.varies or view.varies, offered=offered
            )
        return self._folded[key]

    def _look_up(self, name: str, file: SourceFile, own_count: int) -> Definitions:
        by_file = self.table.events[name]
        sources, is_guess = self._sources(name, file)
        key = (name, sources, is_guess, file if own_count else None)
        if found := self._folded.get((key, own_count)):
            return found
        cuts = self._arm_truths.cuts
        runs = [(source, by_file[source]) for source in sources]
        own = by_file[file][:own_count] if own_count else []
        # A file may redefine a name thousands of times, so the last fold is carried on.
        done = self._last_count.get(key, own_count)
        if done < own_count:
            choices = self._replay(list(self._folded[key, done].choices), file, own[done:])
        else:
            choices = [choice for run in runs for choice in self._replay([], *run)]
            choices = self._replay(choices, file, own)
        is_open = not any(e.is_definition for _, events in (*runs, (file, own)) for e in events)
        found = _fold(choices, is_open, is_guess)
        if cuts == self._arm_truths.cuts:
            self._folded[key, own_count], self._last_count[key] = found, own_count
        return found

    def _sources(self, name: str, file: SourceFile) -> tuple[tuple[SourceFile, ...], bool]:
        """The other files whose definitions count here, and whether they are a guess."""
        by_file = self.table.events[name]
        if self._command_line in by_file:
            return (self._command_line,), False
        seen = self._includes.reach(file)
        sources = tuple(self._includes.members(self._setters_of(name) & seen & ~file.bit))
        if sources or file in by_file:
            return sources, False
        # A header that renames an ordinary word does so for its own includers only.
        is_ordinary = name.islower() and not name.startswith("__")
        headers = (
            f for f in by_file if f.is_header and not f.scan.is_list and f is not self._fallbacks
        )
        if not is_ordinary and (lasting := [f for f in headers if by_file[f][-1].is_definition]):
            return (nearest(file.path, lasting),), True
        return (self._fallbacks,) if self._fallbacks in by_file else (), True

    def _replay(
        self,
        choices: list[tuple[Macro, Presence]],
        file: SourceFile,
        events: list[Macro],
        gate: Presence = ALWAYS,
    ) -> list[tuple[Macro, Presence]]:
        for event in events:
            arm = event.directive.arm
            presence = self.presence(file, arm).within(gate)
            elsewhere = presence.negated()
            survivors = (
                (earlier, where.within(elsewhere))
                for earlier, where in choices
                if not _always_followed_by(earlier, arm)
            )
            choices = [choice for choice in survivors if choice[1].maybe]
            if event.is_definition and presence.maybe:
                choices.append((event, presence))
        return choices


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


def _fold(choices: list[tuple[Macro, Presence]], is_open: bool, is_guess: bool) -> Definitions:
    """`is_open` says that nothing read defines the name, so that a build may."""
    maybe, surely, usually = EVERY if is_open else 0, 0, 0
    for _, presence in choices:
        maybe |= presence.maybe
        surely |= presence.surely
        usually |= presence.usually
    defined = Presence(maybe, 0 if is_guess else surely, usually)
    masks = [mask for _, presence in choices for mask in presence]
    return Definitions(tuple(choices), defined, any(0 != mask != EVERY for mask in masks), is_guess)


def _count_before(events: list[Macro], place: int) -> int:
    return bisect_left(events, place, key=_place_of)


def _meaning(macro: Macro) -> object:
    return macro.parameters, spell(macro.body)


def _always_followed_by(earlier: Macro, arm: Arm | None) -> bool:
    outer = earlier.directive.arm
    return arm is not None and outer is not None and arm in outer.lineage()


def _is_switch(macro: Macro) -> bool:
    """`#ifndef X` `#define X 0` invites a build to switch X on."""
    arm = macro.directive.arm
    return bool(arm and arm.guards == macro.name) and [t.text for t in macro.body] == ["0"]


def _parameters_used(macro: Macro) -> int:
    return len({token.text for token in macro.body}.intersection(macro.parameters or ()))


def _is_for_port(macro: Macro) -> bool:
    """As `#define cudaMalloc hipMalloc`, which no build for CUDA has."""
    ending = macro.name.removeprefix("cuda")
    return ending[:1].isupper() and re.fullmatch(rf"\s*[a-z]+{ending}\s*", macro.text) is not None
