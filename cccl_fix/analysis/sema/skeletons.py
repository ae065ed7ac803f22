"""Plans the smallest translation units in which libclang can judge some declarations.

Files that hold those declarations, or the types in their heads, go in whole. Code behind a
switch of the build, such as `#ifdef LIB_CUDA`, is judged in a unit that defines the switch.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise

from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.extract import queries
from cccl_fix.extract.clang import units
from cccl_fix.extract.queries import Sought
from cccl_fix.extract.specifiers import KEYWORDS
from cccl_fix.extract.types import ELABORATORS
from cccl_fix.facts.compiled import Compiled, Question, UnitPlan, Verdicts
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import BUILTIN_TYPES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.switches import switches_for
from cccl_fix.preprocess.tokens import is_name
from cccl_fix.store.index import EVERYWHERE
from cccl_fix.system.interpreter import is_heap_large
from cccl_fix.system.processes import Isolated, WorkerError, core_count

_KEYWORDS = (
    BUILTIN_TYPES | ELABORATORS | {*KEYWORDS, "using", "sizeof", "decltype", "true", "false"}
)
_FULL_UNIT = 300
"""Declarations. clang compares each overload of a name with all before it."""
_ROUNDS_OF_TYPES = 2
"""Where more are needed, libclang finds the declaration invalid, and its text stands in."""


class _Job:
    def __init__(self, declarations: list[Declaration], plan: UnitPlan, key: bytes) -> None:
        self.declarations = declarations
        self.plan = plan
        self.key = key
        self.process: Isolated[Verdicts] | None = None


class Compiler:
    """Asks libclang, and remembers its answers."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._project = reader.project
        self._saved = reader.index.verdicts
        self._verdicts: dict[Declaration, Compiled | None] = {}
        self._jobs: deque[_Job] = deque()
        self._waiting: dict[Declaration, None] = {}
        self._started: set[Declaration] = set()
        self._asked: set[SourceFile] = set()
        """The files of the declarations in the unit that is being planned."""
        self.judged: list[tuple[UnitPlan, Verdicts]] = []
        self.has_failed = False

    def facts(self, declaration: Declaration) -> Compiled | None:
        if declaration not in self._verdicts:
            self.submit([declaration])
            self.start()
        while declaration not in self._verdicts:
            self._finish(self._jobs.popleft())
            self._start_some()
        return self._verdicts[declaration]

    def submit(self, declarations: Iterable[Declaration]) -> None:
        """Adds them to the next unit. A unit costs far more than a question."""
        self._waiting.update((d, None) for d in declarations if d not in self._started)

    def start(self) -> None:
        """Sets libclang to work on other cores."""
        fresh, self._waiting = list(self._waiting), {}
        self._started.update(fresh)
        by_switches: dict[tuple[str, ...], list[Declaration]] = defaultdict(list)
        for each in fresh:
            switches = switches_for(self._project.preprocessor, each.file, each.token.start)
            by_switches[switches].append(each)
        for switches, declarations in by_switches.items():
            for group in self._groups(declarations):
                plan = self._plan(group, switches)
                if self._reader.share != EVERYWHERE:  # No run would use this unit's verdicts.
                    self._verdicts.update(dict.fromkeys(group))
                    continue
                self._jobs.append(_Job(group, plan, units.key_of(self._project, plan)))
                self._start_some()

    def close(self) -> None:
        for job in self._jobs:
            if job.process:
                job.process.stop()

    def _start_some(self) -> None:
        unanswered = (job for job in self._jobs if job.key not in self._saved)
        # Each process copies pages of a large heap, besides what libclang takes.
        count = (core_count() + 1) // 2 if is_heap_large() else core_count()
        for job in islice(unanswered, count):
            job.process = job.process or units.start(self._project, job.plan)

    def _finish(self, job: _Job) -> None:
        self._verdicts.update(dict.fromkeys(job.declarations))
        try:
            verdicts = units.finish(job.process) if job.process else self._saved.pop(job.key)
        except WorkerError as error:
            self.has_failed = True
            for first in {d.file: d for d in reversed(job.declarations)}.values():
                self._reader.note(first, f"libclang {error} on this file's unit")
            return
        self._saved[job.key] = verdicts
        self.judged.append((job.plan, verdicts))
        for declaration, verdict in zip(job.declarations, verdicts, strict=True):
            # Files that share a unit only to save time must not colour one another.
            home = self._project.by_key.get(verdict.first_file) if verdict else None
            if home and self._project.includes.may_see(_outermost_file(declaration), home):
                self._verdicts[declaration] = verdict

    def _groups(self, declarations: Sequence[Declaration]) -> Iterator[list[Declaration]]:
        """As few units as keep two copies of one library apart."""
        by_file: dict[SourceFile, list[Declaration]] = defaultdict(list)
        for declaration in declarations:
            by_file[_outermost_file(declaration)].append(declaration)
        graph = self._project.includes
        groups: list[tuple[list[Declaration], list[int]]] = []
        for file in sorted(by_file, key=lambda f: (not f.is_header, f.path)):
            reach = graph.reach(file)
            rivals = 0
            for copied in graph.members(reach & self._copied):
                rivals |= self._copies[copied]
            open_groups = (g for g in groups if len(g[0]) < _FULL_UNIT)
            group = next((g for g in open_groups if not g[1][0] & rivals & ~reach), None)
            if group is None:
                groups.append(group := ([], [0]))
            group[0].extend(by_file[file])
            group[1][0] |= reach
        return (members for members, _ in groups)

    @cached_property
    def _copies(self) -> dict[SourceFile, int]:
        """For each header, the files that end in the same folder and name and start alike."""
        by_ending: dict[object, list[SourceFile]] = defaultdict(list)
        for file in self._project.files:
            by_ending[tuple(file.path.rsplit("/", 2)[1:]), file.scan.opening].append(file)
        copies = {}
        for same in (same for same in by_ending.values() if same[1:]):
            copies.update(dict.fromkeys(same, sum(file.bit for file in same)))
        return copies

    @cached_property
    def _copied(self) -> int:
        return sum(file.bit for file in self._copies)

    def _plan(self, declarations: list[Declaration], switches: tuple[str, ...]) -> UnitPlan:
        outermost = map(_outermost_file, declarations)
        included = list(dict.fromkeys(f for file in outermost for f in (*file.preceded_by, file)))
        reach = self._project.includes.reach_of(included)
        self._asked = {declaration.file for declaration in declarations}
        needed = self._needed(declarations, reach)
        importing = self._importing(needed, reach)
        concepts = self._concepts(needed, reach)
        texts = [[token.text for token in declaration.tokens] for declaration in needed]
        texts += [list(words) for _, words in concepts]
        files = (*included, *importing, *(d.file for d in needed))
        return UnitPlan(
            included=tuple(file.key for file in included),
            whole=frozenset([*(file.key for file in files), *(key for key, _ in concepts)]),
            standard_templates=tuple(sorted({n for t in texts for n in _standard_templates(t)})),
            questions=tuple(Question(d.file.key, d.token.start, d.name) for d in declarations),
            switches=switches,
        )

    def _needed(self, declarations: list[Declaration], reach: int) -> list[Declaration]:
        """These declarations, what is around them, and the types that their heads name."""
        needed = dict.fromkeys(around for d in declarations for around in d.lineage())
        fresh = list(needed)
        done: set[str] = set()
        for _ in range(_ROUNDS_OF_TYPES):
            for declaration in fresh:
                aliases = [d for d in self._member_aliases(declaration) if d not in needed]
                needed.update(dict.fromkeys(aliases))
                fresh += aliases
            names = {name for declaration in fresh for name in _names_in_head(declaration)} - done
            done |= names
            names = {name for name in names if name not in self._project.macros.events}
            sought: list[tuple[str, Sought]] = [
                (name, "variable" if name.endswith("_v") else "type") for name in sorted(names)
            ]
            named = (d for each in sought for d in self._reader.named(*each, within=reach))
            fresh = [d for d in named if d not in needed]
            needed.update(dict.fromkeys(fresh))
        return list(needed)

    def _concepts(self, declarations: list[Declaration], reach: int) -> list[queries.Concept]:
        """Those that constrain the declarations, and those that these are made of."""
        within = self._reader.files_with(["concept"]) & reach
        words = [word for d in declarations for word in d.constraints] if within else []
        found: list[queries.Concept] = []
        done = set(_KEYWORDS)
        for word in words:
            if is_name(word) and word not in done:
                done.add(word)
                named = self._reader.with_word(queries.concepts_named(word), word, within)
                found += named
                words += (word for _, definition in named for word in definition)
        return found

    def _member_aliases(self, declaration: Declaration) -> Iterator[Declaration]:
        """Those of the classes around it that its head names."""
        owners = [
            d for d in declaration.lineage()[1:] if d.kind == "class" and d.file in self._asked
        ]
        texts = [token.text for token in declaration.tokens] if owners else []
        words = [text for before, text in pairwise(["", *texts]) if before != "::"]
        names = set(filter(is_name, words)) - _KEYWORDS - declaration.template_names
        names -= {declaration.name, *(parameter.name for parameter in declaration.parameters)}
        for name in sorted(names.difference(self._project.macros.events)):
            members = (d for owner in owners for d in self._reader.members(owner, name))
            yield from (member for member in members if member.kind == "alias")

    def _importing(self, declarations: list[Declaration], reach: int) -> list[SourceFile]:
        """The files that bring a template of `std`, which one of these names, into a namespace."""
        asked = (d for d in declarations if d.file in self._asked)
        texts = ([token.text for token in declaration.tokens] for declaration in asked)
        names = {
            name
            for text in texts
            for scope, colons, name in zip(text, text[1:], text[2:], strict=False)
            if colons == "::" and scope != "std" and name in units.standard_names()
        }
        found = (self._reader.with_word(queries.importing(n), n, reach) for n in sorted(names))
        return [self._project.by_key[key] for keys in found for key in keys]


def _outermost_file(declaration: Declaration) -> SourceFile:
    """Its own, or the one that includes that in a scope."""
    return declaration.lineage()[-1].file


def _standard_templates(words: list[str]) -> Iterator[str]:
    texts = ["", "", *words, ""]
    for index in (i for i, text in enumerate(texts) if text == "std"):
        is_nested = texts[index - 1] == "::" and is_name(texts[index - 2])
        following = texts[index + 1 : index + 4]
        if not is_nested and following[::2] == ["::", "<"] and is_name(following[1]):
            yield following[1]


def _names_in_head(declaration: Declaration) -> set[str]:
    if declaration.kind == "namespace":
        return set()
    texts = [token.text for token in declaration.tokens]
    # Neither a qualifier nor a member of a template's instance, as `::type` is.
    words = {
        text
        for index, text in enumerate(texts)
        if texts[index + 1 : index + 2] != ["::"] and texts[index - 2 : index] != [">", "::"]
    }
    words.update(declaration.qualifiers)
    own = {declaration.name, *(parameter.name for parameter in declaration.parameters)}
    return set(filter(is_name, words - _KEYWORDS - own - declaration.template_names))
