"""Defines the macros that a fix needs and the project lacks."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial, reduce
from itertools import chain, count
from operator import and_
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.rewrite.directives import in_style_of
from cccl_fix.rewrite.edits import NoFixError
from cccl_fix.rewrite.homes import Home, Homes
from cccl_fix.rewrite.new_headers import NewHeaders, guarded
from cccl_fix.rewrite.prefixes import Prefixes
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.spelling import Spelling
from cccl_fix.workspace.layout import is_inside

_SECTION = re.compile(r"^@(\w+)\n", re.MULTILINE)
_DEFINED_WITH: dict[Purpose, Purpose] = {"hidden_end": "hidden_begin"}
_FIRST_RANK = -100


class Provision(NamedTuple):
    """What to write, and the edits that make it available."""

    spelling: str
    edits: tuple[Edit, ...] = ()
    new_include: str = ""
    """The path of the header that the edits include."""
    is_silent: bool = False
    """Its definition turns off the warnings that it draws."""


class MacroWriter:
    """Each definition is an edit of its own, so that the fixes which need it share it."""

    def __init__(self, model: Model) -> None:
        self._project = model.project
        self._graph = model.graph
        self._reader = model.reader
        self._spelling = model.shared(Spelling)
        self._homes = model.shared(Homes)
        self._prefixes = model.shared(Prefixes)
        self._new_headers = model.shared(NewHeaders)
        self._defined: dict[tuple[Purpose, SourceFile, int], Provision] = {}
        self._made: dict[Edit, tuple[str, SourceFile]] = {}
        """The macro that each definition is for, and its file."""
        self._users: dict[Edit, list[tuple[SourceFile, int]]] = defaultdict(list)
        self._names: dict[tuple[Purpose, str], str] = {}

    def provide(self, purpose: Purpose, file: SourceFile, offset: int) -> Provision:
        if file.scan.is_template:
            raise NoFixError("it is in a generator's template, which may repeat or drop an edit")
        if self._project.config.support_header and not isinstance(file, EmbeddedSource):
            return self._from_support_header(purpose, file, offset)
        provision = self._define(purpose, self._homes.of(file, offset))
        for edit in provision.edits:
            self._users[edit].append((file, offset))
        return provision

    def has_shared_home(self, file: SourceFile, offset: int) -> bool:
        """Whether a definition would serve more than this file."""
        is_elsewhere = self._homes.of(file, offset).file is not file
        return is_elsewhere or bool(self._project.config.support_header)

    def substitutes(self, wanted: Iterable[Edit]) -> dict[Edit, Edit]:
        """For each of these definitions that it is needless to repeat, the one that will do."""
        copies: dict[str, list[Edit]] = defaultdict(list)
        for edit in sorted(self._users.keys() & wanted):
            copies[self._made[edit][0]].append(edit)
        return {old: new for edits in copies.values() for old, new in self._merged(edits)}

    def _merged(self, copies: list[Edit]) -> Iterator[tuple[Edit, Edit]]:
        """Each copy of one definition, with another that all its users see."""
        by_home: dict[SourceFile, list[Edit]] = defaultdict(list)
        for edit in copies:
            by_home[self._made[edit][1]].append(edit)
        homes = sum(home.bit for home in by_home)
        stands_for = {edit: [edit] for edit in copies}
        for edit in copies:
            users = [user for each in stands_for[edit] for user in self._users[each]]
            seen = reduce(and_, (self._graph.reach(file) for file, _ in users), homes)
            near = sorted(other for home in self._graph.members(seen) for other in by_home[home])
            others = (other for other in near if other != edit and other in stands_for)
            if other := next((o for o in others if self._serves(o, users)), None):
                stands_for[other] += stands_for.pop(edit)
        return ((old, new) for new, olds in stands_for.items() for old in olds if old != new)

    def _serves(self, definition: Edit, users: list[tuple[SourceFile, int]]) -> bool:
        home, graph = self._made[definition][1], self._graph
        return home.is_header and all(
            graph.surely_sees(file, offset, home) and not graph.may_see(home, file)
            for file, offset in users
        )

    def name(self, purpose: Purpose, prefix: str) -> str:
        """One that clashes with nothing."""
        if (purpose, prefix) not in self._names:
            word = purpose.upper().replace("FORCE_", "FORCE")
            usual, spare = f"{prefix}_{word}", f"{prefix}_DETAIL_{word}"
            wanted = filter(None, (self._spelling.configured(purpose), usual, spare))
            names = chain(wanted, (f"{spare}_{number}" for number in count(2)))
            self._names[purpose, prefix] = next(n for n in names if self.may_define(n, purpose))
        return self._names[purpose, prefix]

    def may_define(self, name: str, purpose: Purpose) -> bool:
        """Whether the name is free, or its definitions mean the same and give way to another."""
        macros = self._project.macros.named(name)
        if not macros:
            return not self._reader.files_with([name])
        # The two macros of a pair share one guard, and it must keep no other from being defined.
        pair = (name.replace("_END", "_BEGIN"), name.replace("_BEGIN", "_END"))
        return all(
            pair[0] in macro.conditions
            and all(m.name in pair for m in macro.file.macros if pair[0] in m.conditions)
            and self._spelling.fits(name, purpose, macro.file)
            for macro in macros
        )

    def text(self, purpose: Purpose, prefix: str) -> str:
        """For a file that defines all that it needs."""
        return _filled(purpose, partial(self.name, prefix=prefix))

    def _define(self, purpose: Purpose, home: Home) -> Provision:
        key = (purpose, home.file, home.offset)
        if key not in self._defined:
            section, prefix = _DEFINED_WITH.get(purpose, purpose), self._prefixes.of(home.file)
            needed: list[Provision] = []

            def spell(other: Purpose) -> str:
                if _DEFINED_WITH.get(other, other) == section:
                    return self.name(other, prefix)
                own = self._spelling.own_macro(other, home.file, home.offset)
                needed.append(Provision(own) if own else self._define(other, home))
                return needed[-1].spelling

            text = in_style_of(home.file, _filled(section, spell))
            edit = home.add(text, _FIRST_RANK + list(_sections()).index(section))
            self._made[edit] = self.name(section, prefix), home.file
            edits = (*(edit for provision in needed for edit in provision.edits), edit)
            is_silent = "nv_diag_suppress" in text
            self._defined[key] = Provision(spell(purpose), edits, is_silent=is_silent)
        return self._defined[key]

    def _from_support_header(self, purpose: Purpose, file: SourceFile, offset: int) -> Provision:
        project, configured = self._project, self._project.config.support_header or ""
        path = os.path.realpath(os.path.join(project.root, configured))
        if not is_inside(path, project.root):
            raise NoFixError(f"support-header is outside the project: {configured}")
        header = project.load(path)
        if header is None:
            provision = self._in_new_header(purpose, path)
        elif header is file:
            return self._define(purpose, self._homes.top_of(file))
        elif own := self._spelling.own_macro(purpose, header, END_OF_FILE):
            provision = Provision(own)
        else:
            provision = self._define(purpose, self._homes.inside(header))
        if header and self._graph.surely_sees(file, offset, header):
            return provision
        include = self._new_headers.include(file, path)
        return provision._replace(edits=(*provision.edits, include), new_include=path)

    def _in_new_header(self, purpose: Purpose, path: str) -> Provision:
        """It gets every macro, so that every fix creates the same bytes."""
        prefix = self._prefixes.of(self._new_headers.neighbour(os.path.dirname(path)))
        is_house_style = bool(self._spelling.configured("kernel"))
        sections = (s for s in _sections() if s != "kernel" or is_house_style)
        text = "\n\n".join(self.text(section, prefix) for section in sections)
        whole = guarded("linkage macros", f"{prefix}_LINKAGE_H", f"{text}\n")
        edits = self._new_headers.create(path, whole)
        return Provision(self.name(purpose, prefix), edits, is_silent=True)


@cache
def _sections() -> dict[Purpose, Template]:
    text = Path(__file__).with_name("linkage_macros.h.in").read_text(encoding="ascii")
    parts: list[Any] = _SECTION.split(text)[1:]
    return {name: Template(body.rstrip()) for name, body in zip(*[iter(parts)] * 2, strict=True)}


def _filled(section: Purpose, spell: Callable[[Any], str]) -> str:
    template = _sections()[section]
    return template.substitute({name: spell(name) for name in template.get_identifiers()})
