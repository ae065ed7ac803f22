"""Defines the macros that a fix needs and the project lacks."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from itertools import chain, count
from operator import and_
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.extract.embedded import EmbeddedSource
from cccl_fix.findings import Edit
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile
from cccl_fix.preprocess.scans import ATTRIBUTE_WARNING
from cccl_fix.rewrite.blocks import (
    HIDING,
    ORDER,
    PLAIN,
    PRAGMAS,
    SELF_CONTAINED,
    USES,
    block,
    is_as_written,
)
from cccl_fix.rewrite.directives import in_style_of
from cccl_fix.rewrite.edits import NoFixError
from cccl_fix.rewrite.include_order import include_edit, include_in_order
from cccl_fix.rewrite.includes import can_include, has_read, may_come_first
from cccl_fix.rewrite.new_headers import NewHeaders, guarded
from cccl_fix.rewrite.portability import compilers_of, may_meet_nvrtc
from cccl_fix.rewrite.prefixes import LAST_RESORT, private_prefix
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.silencing import NVCC_WARNING, Silencing, turning_off
from cccl_fix.rewrite.slots import Slot, among_macros, top_of
from cccl_fix.rewrite.spelling import Spelling
from cccl_fix.rewrite.style import (
    NOTE_ON_GUARDS,
    NOTE_ON_PLAIN,
    Style,
    note_on_copies,
    note_on_home,
    style_of,
)
from cccl_fix.rewrite.templates import may_gain_macros
from cccl_fix.workspace.layout import is_inside

_FIRST_RANK = -100


class Provision(NamedTuple):
    """What to write, and the edits that make it available."""

    spelling: str
    edits: tuple[Edit, ...] = ()
    new_include: str = ""
    """The path of the header that the edits include."""
    turns_off: tuple[str, ...] = ()
    """The warnings that its definition does."""
    note: str = ""
    """For the summary."""
    silencer: Edit | None = None
    """It turns nvcc's warning off beside the new definition, for the uses that draw it."""


class MacroWriter:
    """Each definition is an edit of its own, so that the fixes which need it share it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._project = model.project
        self._graph = model.graph
        self._reader = model.reader
        self._spelling = model.shared(Spelling)
        self._new_headers = model.shared(NewHeaders)
        self._defined: dict[tuple[Purpose, SourceFile, int, bool], Provision] = {}
        self._made: dict[Edit, tuple[str, SourceFile]] = {}
        """The macro that each definition is for, and its file."""
        self._users: dict[Edit, list[tuple[SourceFile, int]]] = defaultdict(list)
        """Of each definition that is made in the file that needs it."""
        self._created: dict[Edit, set[Purpose]] = {}
        """What each text of a new support header defines."""
        self._hiding: dict[Edit, tuple[Slot, str, list[Purpose]]] = {}
        """Each block for hiding that has no guard, with its place, its prefix and its macros."""
        self._names: dict[tuple[Purpose, str], str] = {}

    def provide(self, purpose: Purpose, file: SourceFile, offset: int, *, alone: bool) -> Provision:
        """For a file that sees no macro of the project's for the purpose."""
        if file.scan.is_template:
            raise NoFixError("it is in a generator's template, which may repeat or drop an edit")
        style = style_of(self._model, file)
        if isinstance(file, EmbeddedSource):
            return self._define(purpose, Slot(file), style.prefix)
        if self._project.config.support_header:
            return self._from_support_header(purpose, file, offset)
        home = self.reachable_home(file, offset)
        if home and (provision := self._from_home(purpose, file, offset, home, style)):
            return provision
        is_directive, guard = alone and purpose in PRAGMAS, self._guard(file)
        text = f"#pragma {PRAGMAS[purpose]}" if is_directive else PLAIN.get(purpose)
        if text and not guard:
            return Provision(text, note=NOTE_ON_PLAIN)
        if text and alone and (is_directive or not style.wants_macros):
            lines = f"{guard}\n{text.replace('#', '#  ')}\n#endif"
            return Provision(in_style_of(file, lines), note=NOTE_ON_GUARDS)
        provision = self._define(purpose, top_of(self._model, file), style.prefix)
        for edit in provision.edits:
            self._users[edit].append((file, offset))
        return provision._replace(note=note_on_copies(self._private(style.prefix)))

    def needs_guard(self, file: SourceFile, offset: int) -> bool:
        """Whether no macro stands for the attribute there, and it may not be written bare."""
        return self.is_written_out(file, offset) and bool(self._guard(file))

    def is_written_out(self, file: SourceFile, offset: int) -> bool:
        """Whether no macro would be supplied for the attribute there."""
        if isinstance(file, EmbeddedSource) or self._project.config.support_header:
            return False
        style, home = style_of(self._model, file), self.reachable_home(file, offset)
        if style.wants_macros and not style.home:
            return False
        return not home or not (
            self._own_at("hidden", home, file) or self._may_add("hidden", home, style)
        )

    def _guard(self, file: SourceFile) -> str:
        style = style_of(self._model, file)
        if style.is_for_windows or style.wants_macros:
            return "#ifdef __ELF__"
        is_for_nvrtc = style_of(self._model, file).is_for_nvrtc and file.is_header
        return "#ifndef __CUDACC_RTC__" if is_for_nvrtc or may_meet_nvrtc(self._model, file) else ""

    def reachable_home(self, file: SourceFile, offset: int) -> SourceFile | None:
        """The header for its library's macros, if the file has read it there or can include it."""
        model, graph = self._model, self._graph
        home = None if isinstance(file, EmbeddedSource) else style_of(model, file).home
        if home is None:
            return None
        header = home.header
        if header is file:
            return header if among_macros(model, header).offset <= offset else None
        if has_read(model, file, offset, header) and not graph.may_see(header, file):
            return header
        is_early = top_of(model, file).offset <= offset
        return (
            header
            if is_early and model.shared(can_include, file, home, style_of(model, file).prefix)
            else None
        )

    def keeps_meaning(self, name: str, home: SourceFile, file: SourceFile) -> bool:
        """Whether nothing that is compiled with the file redefines a macro of the home's."""
        graph = self._graph
        others = graph.compiled_with(file) & ~graph.reach(home)
        events = self._project.macros.events.get(name, {})
        rivals = (macro for header in events if header.bit & others for macro in events[header])
        return all(macro.is_definition and name in macro.conditions for macro in rivals)

    def _from_home(
        self, purpose: Purpose, file: SourceFile, offset: int, home: SourceFile, style: Style
    ) -> Provision | None:
        if own := self._own_at(purpose, home, file):
            return self._with_include(Provision(own), file, offset, home.path)
        if not self._may_add(purpose, home, style):
            return None
        slot = among_macros(self._model, home)
        # Another project may have the prefix of last resort too.
        is_only = not style.wants_macros and style.prefix != LAST_RESORT
        provision = self._define(purpose, slot, style.prefix, is_only=is_only)
        note = note_on_home(
            self._private(style.prefix), os.path.relpath(home.path, self._project.root)
        )
        return self._with_include(provision._replace(note=note), file, offset, home.path)

    def is_allowed_definition(self, edit: Edit) -> bool:
        return edit in self._made and may_gain_macros(self._model, edit.path)

    def joined(self, wanted: set[Edit]) -> dict[Edit, Edit]:
        """One block in place of all that these edits add to a home for hiding."""
        blocks: dict[str, list[Edit]] = defaultdict(list)
        for edit in self._hiding.keys() & wanted:
            blocks[edit.path].append(edit)
        found: dict[Edit, Edit] = {}
        for edits in blocks.values():
            slot, prefix, _ = self._hiding[edits[0]]
            used = [each for each in HIDING if any(each in self._hiding[e][2] for e in edits)]
            spell, compilers = partial(self.name, prefix=prefix), compilers_of(self._model)
            silences = any("silence" in self._hiding[edit][2] for edit in edits)
            text = block(used, spell, compilers, is_guarded=False, silences=silences)
            found |= dict.fromkeys(edits, _added(slot, used[0], text))
        return found

    def _own_at(self, purpose: Purpose, home: SourceFile, file: SourceFile) -> str | None:
        own = self._spelling.own_macro(purpose, home, END_OF_FILE) if home is not file else None
        return own if own and self.keeps_meaning(own, home, file) else None

    def _may_add(self, purpose: Purpose, home: SourceFile, style: Style) -> bool:
        return may_gain_macros(self._model, home.path) and not (style.is_plain and purpose in PLAIN)

    def _with_include(
        self, provision: Provision, file: SourceFile, offset: int, path: str
    ) -> Provision:
        header = self._project.load(path)
        if header and (header is file or has_read(self._model, file, offset, header)):
            return provision
        if header:
            drawn = self._model.shared(Silencing).still_on(header, END_OF_FILE, is_kernel=False)
            if not drawn and not provision.edits:
                provision = provision._replace(turns_off=(NVCC_WARNING,))
        prefix = style_of(self._model, file).prefix
        is_home = header and not self._project.config.support_header
        is_free = header and is_home and self._model.shared(may_come_first, file, header, prefix)
        add = include_in_order if is_free else include_edit
        edits = (*provision.edits, add(self._model, file, path))
        return provision._replace(edits=edits, new_include=path)

    def substitutes(self, wanted: set[Edit]) -> dict[Edit, Edit]:
        """For each of these definitions that it is needless to repeat, the one that will do."""
        copies: dict[str, list[Edit]] = defaultdict(list)
        for edit in sorted(self._users.keys() & wanted):
            copies[self._made[edit][0]].append(edit)
        found = {old: new for edits in copies.values() for old, new in self._merged(edits)}
        if created := sorted(self._created.keys() & wanted):
            purposes = {purpose for edit in created for purpose in self._created[edit]}
            found |= dict.fromkeys(created, self._new_header(purposes, created[0].path))
        return found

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
            usual, spare = f"{self._private(prefix)}_{word}", f"{prefix}_DETAIL_{word}"
            wanted = filter(None, (self._spelling.configured(purpose), usual, spare))
            names = chain(wanted, (f"{spare}_{number}" for number in count(2)))
            self._names[purpose, prefix] = next(n for n in names if self.may_define(n, purpose))
        return self._names[purpose, prefix]

    def _private(self, prefix: str) -> str:
        return self._model.shared(private_prefix, prefix)

    def may_define(self, name: str, purpose: Purpose) -> bool:
        """Whether the name is free, or its definitions mean the same and give way to another."""
        macros = self._project.macros.named(name)
        if not macros:
            return not self._reader.files_with([name])
        # An equal definition may follow any other.
        macros = [m for m in macros if not is_as_written(m, purpose, compilers_of(self._model))]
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
        spell, compilers = partial(self.name, prefix=prefix), compilers_of(self._model)
        return block(_together(purpose), spell, compilers, is_guarded=True)

    def _define(
        self, purpose: Purpose, slot: Slot, prefix: str, *, is_only: bool = False
    ) -> Provision:
        """`is_only` says that fixes give no other file a copy where this one is in reach."""
        key = (purpose, slot.file, slot.offset, is_only)
        if key not in self._defined:
            together, needed = _together(purpose), Provision("")
            names = {each: self.name(each, prefix) for each in together}
            has_copies = not is_only or any(map(self._project.macros.named, names.values()))
            is_guarded = has_copies or purpose not in SELF_CONTAINED
            if inner := USES.get(purpose):
                own = self._spelling.own_macro(inner, slot.file, slot.offset)
                needed = (
                    Provision(own) if own else self._define(inner, slot, prefix, is_only=is_only)
                )
                names[inner] = needed.spelling
            compilers = compilers_of(self._model, None if purpose in PLAIN else slot.file)
            # Any copy may be the one that counts, so each turns the warnings off.
            spell = names.__getitem__
            text = block(together, spell, compilers, is_guarded=is_guarded, silences=is_guarded)
            edit = _added(slot, together[0], text)
            self._made[edit] = names[together[0]], slot.file
            provision = Provision(
                names[purpose], (*needed.edits, edit), turns_off=_warnings_in(text)
            )
            if purpose in HIDING and not is_guarded:
                self._hiding[edit] = slot, prefix, together
                provision = provision._replace(silencer=self._silencer(slot, prefix))
            self._defined[key] = provision
        return self._defined[key]

    def _silencer(self, slot: Slot, prefix: str) -> Edit:
        lines = in_style_of(slot.file, turning_off([NVCC_WARNING]))
        edit = slot.add(lines, _FIRST_RANK + len(ORDER))
        self._made[edit] = "", slot.file
        self._hiding[edit] = slot, prefix, ["silence"]
        return edit

    def _from_support_header(self, purpose: Purpose, file: SourceFile, offset: int) -> Provision:
        project, configured = self._project, self._project.config.support_header or ""
        path = os.path.realpath(os.path.join(project.root, configured))
        if not is_inside(path, project.root):
            raise NoFixError(f"support-header is outside the project: {configured}")
        header, prefix = project.load(path), self._prefix_at(path)
        if header is None:
            edits = (self._new_header({_together(purpose)[0]}, path),)
            warnings = _warnings_in(self.text(purpose, prefix))
            provision = Provision(self.name(purpose, prefix), edits, turns_off=warnings)
        elif header is file:
            provision = self._define(purpose, top_of(self._model, file), prefix)
        elif own := self._spelling.own_macro(purpose, header, END_OF_FILE):
            provision = Provision(own)
        else:
            provision = self._define(purpose, among_macros(self._model, header), prefix)
        return self._with_include(provision, file, offset, path)

    def _prefix_at(self, path: str) -> str:
        return style_of(self._model, self._new_headers.neighbour(os.path.dirname(path))).prefix

    def _new_header(self, purposes: set[Purpose], path: str) -> Edit:
        """With these macros, and those that they use."""
        prefix = self._prefix_at(path)
        used = purposes | {USES[purpose] for purpose in purposes & USES.keys()}
        text = "\n\n".join(self.text(each, prefix) for each in ORDER if each in used)
        whole = guarded("linkage macros", f"{prefix}_LINKAGE_H", f"{text}\n")
        (edit,) = self._new_headers.create(path, whole)
        self._created[edit] = purposes
        return edit


def _together(purpose: Purpose) -> list[Purpose]:
    return list(PRAGMAS) if purpose in PRAGMAS else [purpose]


def _added(slot: Slot, purpose: Purpose, text: str) -> Edit:
    return slot.add(in_style_of(slot.file, text), _FIRST_RANK + ORDER.index(purpose))


def _warnings_in(text: str) -> tuple[str, ...]:
    return tuple(warning for warning in (NVCC_WARNING, ATTRIBUTE_WARNING) if warning in text)
