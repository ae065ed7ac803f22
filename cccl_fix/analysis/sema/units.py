"""Asks libclang about whole translation units: `model.units.ask(definitions)`.

Ask only where a doubt would change a finding or a fix, and put all such doubts in one batch: a
unit costs seconds. What libclang shows is true. What it does not show proves nothing, but for the
sources in `Instances.settled`. Without CUDA's headers, past the cap, or in a worker that runs
ahead, every answer is empty and nothing is settled.

Each purpose has a cap of its own, and sees only its own units. So an answer depends neither on the
order within a batch nor on what other clients ask. The batches of one purpose share its cap.
"""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.analysis.sema.unit_choice import Chooser
from cccl_fix.extract.clang import whole_units
from cccl_fix.extract.clang.whole_units import Request, WholeUnitPlan
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.units import Definition, Range, Reference, Symbol, WholeUnit
from cccl_fix.findings import ParsedUnit
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import word_of
from cccl_fix.store.index import EVERYWHERE
from cccl_fix.system.processes import Isolated, WorkerError, core_count
from cccl_fix.workspace.limits import FILES_PER_PURPOSE, UNITS_PER_PURPOSE

Purpose = Literal["calls", "instantiations", "odr-uses"]
"""`odr-uses` reads the device pass, and the others the host pass."""

_ROUNDS = 3
"""How many sources are tried for a template that none seems to instantiate."""
_MOST_AT_ONCE = 4
"""Each takes hundreds of megabytes."""


class Instances(NamedTuple):
    """What the units that were parsed show of one definition, over all its instances."""

    sources: tuple[SourceFile, ...] = ()
    """Those that instantiate it or, if it is no template, compile it."""
    settled: tuple[SourceFile, ...] = ()
    """Those with no error and no skipped #if arm that bears on it. In these, absence is proof.

    Every error and arm bears on a template. Another function is spoilt by an error in its body or
    outside all bodies, and by an arm that holds a part of it or defines one of its macros. A
    variable in a template is never settled.
    """
    calls: tuple[Reference, ...] = ()
    """Written, or implicit: operators, conversions, constructors, destructors, default values and
    the members that a range loop calls. Its lambdas' calls count as its own. A virtual call names
    the member of the static type, and what a function outside the project calls is not followed.
    """
    named: tuple[Reference, ...] = ()
    """The functions that it names without calling them."""
    odr_uses: tuple[Reference, ...] = ()
    """Of variables in namespaces and classes. Only the purpose `odr-uses` gives them."""

    @property
    def is_complete(self) -> bool:
        """Whether it was seen, and all that it refers to in `sources` is listed."""
        return bool(self.sources) and set(self.sources) <= set(self.settled)

    def callees_at(self, offset: int) -> list[Symbol]:
        """For the start of the token that names the callee, without its qualifiers."""
        return [call.target for call in self.calls if call.offset == offset]


class Unit:
    """One that was parsed."""

    def __init__(self, request: Request, key: str, facts: WholeUnit) -> None:
        self.request = request
        self.source = request.source
        self.key = key
        self.facts = facts

    @cached_property
    def _by_place(self) -> dict[tuple[str, int], list[Symbol]]:
        found = defaultdict(list)
        for symbol in self.facts.definitions:
            found[symbol.file, symbol.offset].append(symbol)
        return found

    def symbols(self, declaration: Declaration) -> list[Symbol]:
        there = self._by_place.get((declaration.file.key, _name_start(declaration)), ())
        return [symbol for symbol in there if _has_name(declaration, symbol)]

    def definitions(self, declaration: Declaration) -> list[Definition]:
        return [self.facts.definitions[symbol] for symbol in self.symbols(declaration)]

    def has_template(self, declaration: Declaration) -> bool:
        """Whether libclang read it where the text has it, so that an instance would be found."""
        name = os.fsdecode(declaration.name.encode("latin-1"))
        symbol = Symbol(declaration.file.key, _name_start(declaration), name)
        return symbol in self.facts.templates or bool(self.symbols(declaration))

    def skips_part_of(self, declaration: Declaration) -> bool:
        """Whether another build may compile more of it, or expand one of its macros another way."""
        text = declaration.file.code[declaration.token.start : declaration.last_token.end]
        if not self.facts.open_macros.isdisjoint(NAMES.findall(text)):
            return True
        return any(_overlaps(arm, declaration) for arm in self.facts.skipped)

    def settles(self, declaration: Declaration) -> bool:
        facts = self.facts
        if facts.other_errors:
            return False
        if declaration.is_templated and not _lists_instances(declaration):
            return False
        if declaration.is_templated:  # Any code that was lost might have instantiated it.
            return self.has_template(declaration) and not facts.body_errors and not facts.skipped
        own = self.symbols(declaration)
        return (
            bool(own) and facts.body_errors.isdisjoint(own) and not self.skips_part_of(declaration)
        )


class Units:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._project = reader.project
        self._saved = reader.index.units
        self._tried: dict[Purpose, dict[Request, Unit | None]] = {}
        self.files_read: set[str] = set()
        """The keys of the project's files that went into a unit."""
        self.lacking_headers: set[Purpose] = set()
        """The purposes that had doubts, and no headers to settle them with."""
        self.is_capped = False
        self.has_failed = False
        """A crash or a time-out may not happen again, so its report must not be saved."""
        self.is_rehearsed = False
        """Some answers are from before the fixes that are being tried."""

    def ask(
        self, definitions: Iterable[Declaration], purpose: Purpose = "calls"
    ) -> dict[Declaration, Instances]:
        """About functions, and variables with initializers. It seeks one user of each."""
        asked = list(dict.fromkeys(definitions))
        if asked and self._can_parse(purpose):
            chooser = Chooser(self._reader, is_device_pass=purpose == "odr-uses")
            for _ in range(_ROUNDS):
                units = self._units(purpose)
                unseen = [d for d in asked if not any(unit.symbols(d) for unit in units)]
                self._parse(chooser.cover(unseen, self._tried[purpose]), purpose)
        return {each: self._instances(each, purpose) for each in asked}

    def of_sources(
        self, wanted: Iterable[tuple[SourceFile, Declaration]], purpose: Purpose
    ) -> dict[tuple[SourceFile, Declaration], Unit]:
        """For a doubt about one source: its unit, with the arms around the declaration taken."""
        pairs = list(wanted)
        if not pairs or not self._can_parse(purpose):
            return {}
        chooser = Chooser(self._reader, is_device_pass=purpose == "odr-uses")
        requests = {pair: chooser.request(*pair) for pair in pairs if chooser.can_parse(pair[0])}
        self._parse(sorted(set(requests.values()), key=chooser.cost), purpose)
        units = {pair: self._tried[purpose].get(request) for pair, request in requests.items()}
        return {pair: unit for pair, unit in units.items() if unit}

    def declaration(self, symbol: Symbol) -> Declaration | None:
        """None for one outside the project, a lambda, or a member of a local class."""
        file = self._project.by_key.get(symbol.file)
        if file is None:
            return None
        word = "operator" if symbol.name.startswith("operator") else word_of(symbol.name)
        named = self._reader.mentioning(word, in_head=True, within=file.bit)
        there = (d for d in named if _name_start(d) == symbol.offset)
        return next((d for d in there if _has_name(d, symbol)), None)

    @property
    def parsed(self) -> tuple[ParsedUnit, ...]:
        return tuple(
            ParsedUnit(purpose, request.source.key, request.switches, unit.key if unit else "")
            for purpose, tried in sorted(self._tried.items())
            for request, unit in tried.items()
        )

    def _instances(self, declaration: Declaration, purpose: Purpose) -> Instances:
        may_see = self._project.includes.may_see
        units = sorted(self._units(purpose), key=lambda unit: unit.source.path)
        units = [u for u in units if may_see(u.source, declaration.file) or u.symbols(declaration)]
        found = [each for unit in units for each in unit.definitions(declaration)]
        doubtful = {unit.source for unit in units if not unit.settles(declaration)}
        return Instances(
            sources=tuple(dict.fromkeys(u.source for u in units if u.symbols(declaration))),
            settled=tuple(dict.fromkeys(u.source for u in units if u.source not in doubtful)),
            calls=tuple(sorted({call for each in found for call in each.calls})),
            named=tuple(sorted({name for each in found for name in each.named})),
            odr_uses=tuple(sorted({use for each in found for use in each.odr_uses})),
        )

    def _units(self, purpose: Purpose) -> list[Unit]:
        return [unit for unit in self._tried.get(purpose, {}).values() if unit]

    def _can_parse(self, purpose: Purpose) -> bool:
        if self._reader.share != EVERYWHERE:
            return False
        if not whole_units.has_headers(self._project):
            self.lacking_headers.add(purpose)
            return False
        if purpose not in self._tried:
            self._tried[purpose] = {}
            self._take_over(purpose)
        return True

    def _take_over(self, purpose: Purpose) -> None:
        """A rehearsal starts with the units of the report that it tries, so it judges alike."""
        graph = self._project.includes
        for earlier in self._saved.before_fixes:
            source = self._project.by_key.get(earlier.source)
            if earlier.purpose != purpose or source is None:
                continue
            self.is_rehearsed = True
            request = Request(source, purpose == "odr-uses", earlier.switches)
            files = (file.key for file in graph.members(graph.reach(source)))
            if not earlier.key:
                self._tried[purpose][request] = None
            elif moved := self._saved.after_fixes(earlier.key, files):
                self._tried[purpose][request] = Unit(request, *moved)
            else:
                self._parse([request], purpose)

    def _parse(self, requests: Iterable[Request], purpose: Purpose) -> None:
        """The first of them that the caps allow."""
        tried, plans = self._tried[purpose], []
        reach = self._project.includes.reach
        for request in (request for request in requests if request not in tried):
            if len(tried) >= UNITS_PER_PURPOSE:
                self.is_capped = True
                break
            if (
                sum(reach(each.source).bit_count() for each in (*tried, request))
                > FILES_PER_PURPOSE
            ):
                self.is_capped = True
                continue
            tried[request] = None
            plans.append(WholeUnitPlan(self._project, request))
        for plan, facts in self._results(plans):
            self.files_read.update(file.key for file in plan.files)
            self._project.disk.rely_on_outside(facts.outside)
            tried[plan.request] = Unit(plan.request, plan.key, facts)

    def _results(self, plans: list[WholeUnitPlan]) -> Iterator[tuple[WholeUnitPlan, WholeUnit]]:
        waiting: deque[WholeUnitPlan] = deque()
        for plan in plans:
            if facts := self._saved.get(plan.key):
                yield plan, facts
            else:
                waiting.append(plan)
        running: deque[tuple[WholeUnitPlan, Isolated[WholeUnit]]] = deque()
        try:
            while waiting or running:
                while waiting and len(running) < min(core_count(), _MOST_AT_ONCE):
                    running.append((waiting[0], whole_units.start(waiting.popleft())))
                plan, process = running.popleft()
                try:
                    facts = whole_units.finish(process)
                except WorkerError:
                    self.has_failed = True
                    continue
                self._saved.put(plan.key, facts)
                yield plan, facts
        finally:
            for _, process in running:
                process.stop()


def _lists_instances(template: Declaration) -> bool:
    """Those of a variable are found only where the project's own code names them."""
    return template.kind == "function" and not template.is_defaulted_or_deleted


def _name_start(declaration: Declaration) -> int:
    """libclang places a destructor at its `~`."""
    tokens, is_destructor = declaration.tokens, declaration.name.startswith("~")
    tilde = next((t for t in tokens if t.text == "~"), None) if is_destructor else None
    return (tilde or declaration.token).start


def _has_name(declaration: Declaration, symbol: Symbol) -> bool:
    """One use of a macro may write several. An operator's name has many spellings."""
    name = os.fsencode(symbol.name).decode("latin-1")
    return name == declaration.name or not name.isidentifier()


def _overlaps(arm: Range, declaration: Declaration) -> bool:
    start, end = declaration.tokens[0].start, declaration.last_token.end
    return arm.file == declaration.file.key and arm.start < end and start < arm.end
