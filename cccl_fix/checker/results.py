"""Whole reports, which serve for as long as no byte of their inputs changes."""

import os
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.checker.rehearsal import Flaw
from cccl_fix.findings import Report
from cccl_fix.store.database import Database
from cccl_fix.store.encoding import encode
from cccl_fix.workspace.disk import ABSENT, Disk, Stamp, digest_of
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.settings import Settings
from cccl_fix.workspace.toolkits import toolkits

RESULT, TRACE, _COMPARISON = "result ", "trace ", "comparison "
REPLAYED = "replayed "
"""The results of replays are kept apart, so that no edit that leaves the tool comes from one."""
_STAMPS = "stamps"
_MOST_KEPT = {RESULT: 64, REPLAYED: 16, TRACE: 6, _COMPARISON: 48}


class Inputs:
    """All that a report depends on, but for what the analysis goes on to look for."""

    def __init__(self, settings: Settings, listing: Listing, disk: Disk) -> None:
        self.settings = settings
        self.listing = listing
        self.disk = disk

    @cached_property
    def digests(self) -> dict[str, bytes]:
        every = ((path, self.disk.digest(path)) for path in self.listing.paths())
        return {path: digest for path, digest in every if digest != ABSENT}

    @cached_property
    def shape(self) -> str:
        """A digest of all but the contents of files."""
        listing = self.listing
        folders = (sorted(listing.submodules), sorted(listing.repositories))
        others = (
            self.settings,
            toolkits(),
            folders,
            sorted(listing.links.items()),
            listing.links_to_ignored,
            sorted(listing.outside_sparse_checkout),
            sorted(listing.unparsed_users),
            listing.git_problem,
        )
        return digest_of(os.fsencode("\0".join([repr(others), *self.digests]))).hex()

    @cached_property
    def key(self) -> str:
        return digest_of(b"".join([self.shape.encode(), *self.digests.values()])).hex()


class Result(Struct, frozen=True):
    report: Report
    """Its sources are left empty, and are read again."""
    probes: dict[str, bytes]
    in_repositories: list[str] | None
    """The files of nested repositories, if an include was looked for there."""

    @classmethod
    def of(cls, report: Report, inputs: Inputs) -> "Result":
        listing = inputs.listing
        nested = listing.in_repositories if listing.has_listed_repositories else None
        bare = replace(report, sources=dict.fromkeys(report.sources, b""))
        return cls(bare, dict(inputs.disk.probes), nested)

    def holds_outside_listing(self, inputs: Inputs) -> bool:
        if (
            self.in_repositories is not None
            and self.in_repositories != inputs.listing.in_repositories
        ):
            return False
        return _still_hold(self.probes, inputs.disk)


class Compared(Struct, frozen=True):
    """What libclang held against some fixes."""

    flaws: list[Flaw]
    probes: dict[str, bytes]


class Results:
    def __init__(self, database: Database, disk: Disk) -> None:
        self._database = database
        self._disk = disk
        self._saved_stamps: dict[str, Stamp] = database.load(_STAMPS) or {}
        disk.stamps = dict(self._saved_stamps)

    def find(self, kind: str, inputs: Inputs) -> Report | None:
        result: Result | None = (
            self._database.load(kind + inputs.key) if self._database.exists else None
        )
        if result is None or not result.holds_outside_listing(inputs):
            return None
        report = with_sources(result.report, self._disk)
        if records := self._stamps():
            self._database.save(records, lambda _: [])
        return report

    def find_comparison(self, key: str) -> Compared | None:
        """The disk has to have the fixes in its overlay."""
        found: Compared | None = (
            self._database.load(_COMPARISON + key) if self._database.exists else None
        )
        return found if found and _still_hold(found.probes, self._disk) else None

    def save_comparison(self, key: str, compared: Compared) -> None:
        if self._database:
            self._database.save({_COMPARISON + key: encode(compared)}, self.unneeded)

    def records(self, kind: str, report: Report, inputs: Inputs) -> dict[str, bytes]:
        return {kind + inputs.key: encode(Result.of(report, inputs)), **self._stamps()}

    @staticmethod
    def unneeded(names: list[str]) -> list[str]:
        """All but the newest of each kind."""
        kinds = (
            [name for name in names if name.startswith(kind)][:-most]
            for kind, most in _MOST_KEPT.items()
        )
        return [name for older in kinds for name in older]

    def _stamps(self) -> dict[str, bytes]:
        disk = self._disk
        stamps = {path: stamp for path, stamp in disk.stamps.items() if path in disk.digests}
        if stamps == self._saved_stamps:
            return {}
        self._saved_stamps = stamps
        return {_STAMPS: encode(stamps)}


def _still_hold(probes: dict[str, bytes], disk: Disk) -> bool:
    return all(disk.state(path) == state for path, state in probes.items())


def with_sources(report: Report, disk: Disk) -> Report:
    return replace(report, sources={path: disk.contents(path) or b"" for path in report.sources})
