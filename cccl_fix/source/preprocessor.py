"""The one evaluator of conditions and macros, for every target at once."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from cccl_fix.source import arithmetic
from cccl_fix.source.expansion import Expander
from cccl_fix.source.files import Arm, SourceFile
from cccl_fix.source.includes import IncludeGraph, nearest
from cccl_fix.source.limits import LimitError
from cccl_fix.source.macros import Event, MacroTable
from cccl_fix.source.targets import (
    ALWAYS,
    EVERY,
    NEVER,
    PREDEFINED,
    TARGETS,
    UNKNOWN,
    USUALLY_DEFINED,
    ZERO,
    Number,
    Presence,
)
from cccl_fix.source.tokens import NAMES, Macro, Token, tokenize

_MOST_READINGS = 48
_OPEN = Presence(EVERY, 0, 0)


class Definitions(NamedTuple):
    """What a name may mean at one place."""

    choices: tuple[tuple[Macro, Presence], ...]
    defined: Presence
    varies: bool = False
    """Whether targets differ."""

    def under(self, target: int) -> list[Macro]:
        """The possible definitions, the usual one first."""
        possible = [choice for choice in self.choices if choice[1].maybe & target]
        possible.sort(key=lambda choice: not choice[1].usually & target)
        return [macro for macro, _ in possible]


_UNDEFINED = Definitions((), _OPEN)


class Preprocessor:
    """Judges each file on its own: it sees its own macros and those of the files it includes.

    A header that relies on its includer for a macro gets the nearest header's definition.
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
        self._presence: dict[Arm, Presence] = {}
        self._truths: dict[object, Presence] = {}
        self._seen_from: dict[tuple[str, SourceFile], Definitions] = {}
        self._readings: dict[int, dict[int, list[list[Token]]] | LimitError] = {}
        self._folded: dict[object, Definitions] = {}
        self._last_count: dict[object, int] = {}

    def presence_at(self, file: SourceFile, offset: int) -> Presence:
        return self.presence(file, file.arm_at(offset))

    def presence(self, file: SourceFile, arm: Arm | None) -> Presence:
        if arm is None:
            return ALWAYS
        if arm not in self._presence:
            self._judge_group(file, arm)
        return self._presence[arm]

    def _judge_group(self, file: SourceFile, wanted: Arm) -> None:
        remaining = self.presence(file, wanted.parent)
        # A condition that depends on its own outcome finds this answer.
        self._presence.update(dict.fromkeys(wanted.group, _OPEN))
        for arm in wanted.group:
            truth = self._truth_of_arm(file, arm) if remaining.maybe else NEVER
            self._presence[arm] = truth.within(remaining)
            remaining = truth.negated().within(remaining)

    def _truth_of_arm(self, file: SourceFile, arm: Arm) -> Presence:
        if not arm.condition:
            return ALWAYS
        if arm.guards and arm.guards not in PREDEFINED:
            events = self.table.events.get(arm.guards, {})
            is_first = all(d.start > arm.start for d, _ in events.get(file, ()))
            if is_first and len(events) <= 1:
                return ALWAYS
            earlier = self.definitions(arm.guards, file, arm.directive_start).defined
            return Presence(EVERY & ~earlier.surely, EVERY & ~earlier.surely, EVERY)
        return self.truth(arm.condition, file, arm.directive_start)

    def truth(self, condition: str, file: SourceFile, offset: int) -> Presence:
        """The targets in which an #if expression holds at this place."""
        known = [name for name in NAMES.findall(condition) if name in self.table.events]
        key = (condition, *[id(self.definitions(name, file, offset)) for name in known])
        if key not in self._truths:
            tokens = [Token(t.text, offset, offset) for t in tokenize(file, condition, 0, 1 << 30)]
            self._truths[key] = self._evaluate(tokens, file)
        return self._truths[key]

    def _evaluate(self, tokens: list[Token], file: SourceFile) -> Presence:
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
    ) -> list[Token]:
        """Expands by each macro's usual definition, or by another if that one drops its input."""

        def choose(token: Token) -> Macro | None:
            if keep(token):
                return None
            definitions = self.definitions_for(token, file)
            if token.text.islower() and not definitions.defined.usually:
                return None  # An ordinary name, which only an unusual build renames.
            macros = definitions.under(target) or definitions.under(EVERY)
            if len(macros) > 1 and macros[0].parameters:
                return max(macros, key=_parameters_used)
            return macros[0] if macros else None

        return Expander(self.table.events, choose).expand(tokens)

    def readings(self, use: Token, file: SourceFile) -> dict[int, list[list[Token]]]:
        """For each target, every way in which a macro may expand, the usual one first."""
        key = id(self.definitions_for(use, file))
        if key not in self._readings:
            try:
                self._readings[key] = self._read([use], file)
            except LimitError as error:  # Reaching the limit is slow, so it is done once.
                self._readings[key] = error
        found = self._readings[key]
        if isinstance(found, LimitError):
            raise found.with_traceback(None)
        return found

    def _read(self, tokens: list[Token], file: SourceFile) -> dict[int, list[list[Token]]]:
        result = {}
        for target in TARGETS:
            reading = _Reading(self, file, target, in_condition=False)
            result[target] = list(reading.expansions(tokens))
            if not reading.varies and target == TARGETS[0]:
                return dict.fromkeys(TARGETS, result[target])
        return result

    def definitions_for(self, token: Token, file: SourceFile) -> Definitions:
        """A name in a macro's body means what its user defines, else what that macro sees."""
        if token.macro is None or file in self.table.events.get(token.text, ()):
            return self.definitions(token.text, file, token.start)
        return self.definitions(token.text, token.macro.file, len(token.macro.file.code))

    def definitions(self, name: str, file: SourceFile, offset: int) -> Definitions:
        by_file = self.table.events.get(name)
        if not by_file or name in PREDEFINED:
            return _UNDEFINED
        if file in by_file:
            count = bisect_left(by_file[file], offset, key=lambda event: event[0].start)
            return self._look_up(name, file, count)
        found = self._seen_from.get((name, file))
        if found is None:
            found = self._seen_from[name, file] = self._look_up(name, file, 0)
        return found

    def _look_up(self, name: str, file: SourceFile, own_count: int) -> Definitions:
        by_file = self.table.events[name]
        seen = self._includes.reach(file)
        sources = tuple(f for f in by_file if f is not file and f.bit & seen)
        is_guess = False
        if self._command_line in by_file:
            sources = (self._command_line,)
        elif not sources and file not in by_file:
            headers = [f for f in by_file if f.is_header and f is not self._fallbacks]
            # A header that renames an ordinary word does so for its own includers only.
            is_ordinary = name.islower() and not name.startswith("__")
            lasting = [f for f in headers if by_file[f][-1][1] and not is_ordinary]
            sources = (nearest(file.path, lasting),) if lasting else ()
            sources = sources or ((self._fallbacks,) if self._fallbacks in by_file else ())
            is_guess = True
        key = (name, sources, is_guess, file if own_count else None, own_count)
        if key not in self._folded:
            self._folded[key] = _UNDEFINED
            runs = [(source, by_file[source]) for source in sources]
            own = by_file[file][:own_count] if own_count else []
            # A file may redefine a name thousands of times, so the last fold is carried on.
            before = self._folded.get((*key[:-1], self._last_count.get(key[:-1])), _UNDEFINED)
            done = self._last_count.get(key[:-1], 0)
            if before is not _UNDEFINED and done < own_count:
                choices = self._replay(list(before.choices), file, own[done:])
            else:
                # Included files come in no known order, so only the file's own events override.
                choices = [choice for run in runs for choice in self._replay([], *run)]
                choices = self._replay(choices, file, own)
            is_open = not any(macro for _, events in (*runs, (file, own)) for _, macro in events)
            self._folded[key] = _fold(choices, is_open, is_guess)
            self._last_count[key[:-1]] = own_count
        return self._folded[key]

    def _replay(
        self, choices: list[tuple[Macro, Presence]], file: SourceFile, events: list[Event]
    ) -> list[tuple[Macro, Presence]]:
        for directive, macro in events:
            presence = self.presence(file, directive.arm)
            elsewhere = presence.negated()
            survivors = (
                (earlier, where.within(elsewhere))
                for earlier, where in choices
                if not _always_followed_by(earlier, directive.arm)
            )
            choices = [choice for choice in survivors if choice[1].maybe]
            if macro and presence.maybe:
                choices.append((macro, presence))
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
        waiting: list[dict[str, Macro]] = [{}]
        for chosen in waiting:
            choose = self._chooser(chosen, waiting.append)
            yield Expander(self._preprocessor.table.events, choose).expand(tokens)

    def _chooser(
        self, chosen: dict[str, Macro], defer: Callable[[dict[str, Macro]], None]
    ) -> Callable[[Token], Macro | None]:
        def choose(token: Token) -> Macro | None:
            if token.text not in chosen:
                macros = self._definitions(token).under(self._target)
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
            presence = self._definitions(token).defined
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
    return Definitions(tuple(choices), defined, any(0 != mask != EVERY for mask in masks))


def _always_followed_by(earlier: Macro, arm: Arm | None) -> bool:
    outer = earlier.directive.arm
    return arm is not None and outer is not None and arm in outer.lineage()


def _is_switch(macro: Macro) -> bool:
    """`#ifndef X` `#define X 0` invites a build to switch X on."""
    arm = macro.directive.arm
    return bool(arm and arm.guards == macro.name) and [t.text for t in macro.body] == ["0"]


def _parameters_used(macro: Macro) -> int:
    return len({token.text for token in macro.body}.intersection(macro.parameters or ()))
