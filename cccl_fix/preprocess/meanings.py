"""Which definitions a macro's name may have at a place."""

from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.includes import Include, IncludeGraph
from cccl_fix.preprocess.macros import MacroTable
from cccl_fix.preprocess.ordering import Ordering, Stretch
from cccl_fix.preprocess.resolution import nearest
from cccl_fix.preprocess.targets import (
    ALWAYS,
    EVERY,
    OPEN,
    PREDEFINED,
    Presence,
)
from cccl_fix.preprocess.tokens import Macro, spell

_place_of = attrgetter("line.directive")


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


_UNDEFINED = Definitions((), OPEN)


class Meanings:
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
        presence: Callable[[SourceFile, Arm | None], Presence],
        cuts: Callable[[], int],
    ) -> None:
        """Nothing is remembered that was worked out while `cuts` rose: see `CycleBreaker`."""
        self._events = table.events
        self._includes = includes
        self._command_line = command_line
        self._fallbacks = fallbacks
        self._presence = presence
        self._cuts = cuts
        self._seen_from: dict[tuple[str, SourceFile, int], Definitions] = {}
        self._folded: dict[object, Definitions] = {}
        self._last_count: dict[object, int] = {}
        self._setters = table.setters
        self._ordering = Ordering(includes, self._presence_of_include)
        self._stretches: dict[tuple[SourceFile, int], list[Stretch]] = {}

    def definitions(self, name: str, file: SourceFile, offset: int) -> Definitions:
        by_file = self._events.get(name)
        if not by_file or name in PREDEFINED:
            return _UNDEFINED
        is_placed = file in by_file or len(by_file) > 1
        place = (
            file.directives_before(offset) if is_placed and offset < END_OF_FILE else END_OF_FILE
        )
        found = self._seen_from.get((name, file, place))
        if found is None:
            cuts = self._cuts()
            found = self._with_offers(name, file, self._own_view(name, file, place))
            if cuts == self._cuts():
                self._seen_from[name, file, place] = found
        return found

    def _own_view(self, name: str, file: SourceFile, place: int) -> Definitions:
        """After this many of the file's directives, whoever includes it."""
        by_file = self._events[name]
        setters = self._setters(name) & self._includes.reach(file)
        is_ordered = setters.bit_count() > 1 and self._command_line not in by_file
        if is_ordered and (found := self._in_order(name, file, place, setters)):
            return found
        return self._look_up(name, file, _count_before(by_file.get(file, []), place))

    def _in_order(
        self, name: str, file: SourceFile, place: int, setters: int
    ) -> Definitions | None:
        by_file, cuts = self._events[name], self._cuts()
        stretches = self._stretches.get((file, setters))
        if stretches is None:
            stretches = self._ordering.stretches(file, setters)
            if cuts == self._cuts():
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
            found = replace(found, choices=((read[-1], OPEN),), is_guess=True)
        if cuts == self._cuts():
            self._folded[key] = found
        return found

    def _with_offers(self, name: str, file: SourceFile, view: Definitions) -> Definitions:
        """Adds what includers have defined, wherever that would still hold."""
        outsiders = self._setters(name) & ~self._includes.reach(file)
        if not outsiders or self._command_line in self._events[name]:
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
        by_file = self._events[name]
        sources, is_guess = self._sources(name, file)
        key = (name, sources, is_guess, file if own_count else None)
        if found := self._folded.get((key, own_count)):
            return found
        cuts = self._cuts()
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
        if cuts == self._cuts():
            self._folded[key, own_count], self._last_count[key] = found, own_count
        return found

    def _sources(self, name: str, file: SourceFile) -> tuple[tuple[SourceFile, ...], bool]:
        """The other files whose definitions count here, and whether they are a guess."""
        by_file = self._events[name]
        if self._command_line in by_file:
            return (self._command_line,), False
        seen = self._includes.reach(file)
        sources = tuple(self._includes.members(self._setters(name) & seen & ~file.bit))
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
            presence = self._presence(file, arm).within(gate)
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

    def _presence_of_include(self, include: Include) -> Presence:
        return self._presence(include.file, self._includes.place(include).directive.arm)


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
