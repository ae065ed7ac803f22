"""Tells which Python package a file belongs to."""

import csv
import os
import re
from functools import cache
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import NamedTuple

_METADATA = ".dist-info"


class Package(NamedTuple):
    name: str
    version: str
    origin: str
    """Its wheel, or its folder of metadata. Two origins of one name are never used together."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}".rstrip()


def package_at(origin: str) -> Package:
    """The name of a wheel, and of a folder of metadata, starts with `NAME-VERSION`."""
    name, version, *_ = *Path(origin).stem.split("-"), ""
    return Package(re.sub(r"[_.]+", "-", name.lower()), version, origin)


class InstalledPackages:
    def __init__(self) -> None:
        self._installed_in = cache(_installed_in)

    def owner_of(self, path: str) -> Package | None:
        absolute = os.path.abspath(path)
        owners = (self._installed_in(folder).get(absolute) for folder in Path(absolute).parents)
        return next(filter(None, owners), None)


def _installed_in(folder: Path) -> dict[str, Package]:
    owners: dict[str, Package] = {}
    for metadata in sorted(folder.glob(f"*{_METADATA}")):
        try:
            rows = list(
                csv.reader((PathDistribution(metadata).read_text("RECORD") or "").split("\n"))
            )
        except (OSError, ValueError, csv.Error):
            continue  # Its files are still audited, under their paths alone.
        paths = (os.path.normpath(f"{folder}/{row[0]}") for row in rows if row)
        owners |= dict.fromkeys(paths, package_at(str(metadata)))
    return owners
