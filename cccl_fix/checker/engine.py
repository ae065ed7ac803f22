"""Works out a report with as little work as the saved facts allow."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cccl_fix.checker.replay import Trace, replay
from cccl_fix.checker.results import REPLAYED, RESULT, TRACE, Inputs, Results
from cccl_fix.extract.scanner import Scanner
from cccl_fix.findings import Report
from cccl_fix.preprocess.contents import Contents
from cccl_fix.preprocess.project import Project
from cccl_fix.rewrite.stamps import stamped
from cccl_fix.store.database import Database
from cccl_fix.store.encoding import encode
from cccl_fix.store.saved import SavedFacts
from cccl_fix.store.units import SavedUnits
from cccl_fix.system.interpreter import Dismantler
from cccl_fix.workspace.disk import Disk

if TYPE_CHECKING:
    from cccl_fix.analysis.model import Model

T = TypeVar("T")


class _Draft(NamedTuple):
    """The last analysis of text that is being typed."""

    shape: str
    trace: Trace
    contents: dict[str, Contents]


class Engine:
    def __init__(self, database: Database, results: Results, disk: Disk) -> None:
        self._database = database
        self._results = results
        self._facts = SavedFacts(database)
        self.units = SavedUnits(database)
        self._scanner = Scanner(disk, self._facts.manifest.contents)
        self._draft: _Draft | None = None
        self._project: Project | None = None
        self._model: Model | None = None
        self._dismantler = Dismantler()
        self._crosses_sources = True
        """Once it is off it stays so, since a rehearsal has to judge as the report did."""

    def project(self, inputs: Inputs) -> Project:
        """It takes over the files of the one before, which is of no use afterwards."""
        self.free_analysis()
        inputs.disk.probes.clear()
        self._scanner.restart()
        self._project = Project(inputs.settings, inputs.disk, inputs.listing, self._scanner)
        return self._project

    def report(
        self, inputs: Inputs, progress: Callable[[str], None], *, may_replay: bool
    ) -> Report:
        disk, earlier = inputs.disk, self._facts.manifest.contents
        project = self.project(inputs)
        trace: Trace | None = self._database.load(TRACE + inputs.shape) if may_replay else None
        if trace and (report := replay(trace, inputs, project, earlier)):
            disk.probes |= trace.result.probes
            self._save(self._results.records(REPLAYED, report, inputs))
            return report
        progress(f"Analyzing {len(project.files):,} files")
        model, report = self._analyze(project)
        self._keep(model, report, inputs)
        return report

    def draft(self, inputs: Inputs) -> Report:
        """Nothing of it is saved, and what it says of fixes may date from an earlier draft."""
        project, last = self.project(inputs), self._draft
        if last and last.shape == inputs.shape:
            report = replay(last.trace, inputs, project, last.contents, may_outdate_fixes=True)
            if report:
                return report
        model, report = self._analyze(project)
        if _is_repeatable(model):
            self._draft = _Draft(inputs.shape, _trace(model, report, inputs), project.contents)
        return report

    def ask(self, inputs: Inputs, question: "Callable[[Model], T]") -> T:
        return self._put(self.project(inputs), question)[1]

    def free_analysis(self) -> None:
        """Its facts stay. Freeing it after a fork would copy its pages, only to empty them."""
        if project := self._project:
            hubs = self._model.hubs() if self._model else []
            self._project = self._model = None
            self._dismantler.free([*hubs, *project.hubs()])

    def _analyze(self, project: Project) -> "tuple[Model, Report]":
        from cccl_fix.checker.triage import make_report

        return self._put(project, lambda model: stamped(make_report(model, self._facts.stale)))

    def _put(self, project: Project, question: "Callable[[Model], T]") -> "tuple[Model, T]":
        from cccl_fix.analysis.dataflow.fixpoint import TooManyStepsError
        from cccl_fix.analysis.model import Model

        while True:
            index = self._facts.index_of(project)
            index.units = self.units
            self._model = model = Model(index, crosses_sources=self._crosses_sources)
            with suppress(TooManyStepsError), closing(model):
                return model, question(model)
            self._crosses_sources = False
            self._dismantler.free(model.hubs())

    def _keep(self, model: "Model", report: Report, inputs: Inputs) -> None:
        if not self._database:
            return
        records = {}
        if _is_repeatable(model):
            records = self._results.records(RESULT, report, inputs)
            if not inputs.disk.overlay:
                records[TRACE + inputs.shape] = encode(_trace(model, report, inputs))
        if inputs.disk.overlay:
            self._save(records)
        else:
            self._save(records | self._facts.records(), self._facts.unneeded)

    def _save(
        self, records: dict[str, bytes], unneeded: Callable[[list[str]], list[str]] = lambda _: []
    ) -> None:
        self._database.save(records, lambda names: Results.unneeded(names) + unneeded(names))


def _is_repeatable(model: "Model") -> bool:
    """A crash or a time-out may not happen again."""
    return not (model.compiler.has_failed or model.units.has_failed or model.units.is_rehearsed)


def _trace(model: "Model", report: Report, inputs: Inputs) -> Trace:
    reader, judged = model.reader, model.compiler.judged
    return Trace.of(
        report, inputs, reader.index, reader.words_consulted, judged, model.units.files_read
    )
