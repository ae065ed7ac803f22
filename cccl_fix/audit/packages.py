"""Tells which Python package a file belongs to."""

import csv
import os
import re
from functools import cache
from importlib.metadata import PathDistribution, distributions
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

_METADATA = ".dist-info"
_REQUIREMENT = re.compile(r"([\w.-]+) *\(?([<>=~][^;)]+)")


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
    return Package(_normalized(name), version, origin)


def required_versions(user: Package, provider: Package) -> str | None:
    """What the metadata of one package asks of another, such as `>=2.27`."""
    location = os.path.dirname(user.origin) if user.origin.endswith(_METADATA) else user.origin
    try:
        found = distributions(name=user.name, path=[location])
        requirements = [line for metadata in found for line in metadata.requires or ()]
    except (OSError, ValueError, BadZipFile):
        return None
    for requirement in filter(None, map(_REQUIREMENT.match, requirements)):
        if _normalized(requirement[1]) == provider.name:
            return requirement[2].replace(" ", "")
    return None


def _normalized(name: str) -> str:
    return re.sub(r"[_.]+", "-", name.lower())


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
