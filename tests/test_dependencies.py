"""A fresh install, such as each run of the action makes, gets versions that are known to work."""

import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [
    r for r in map(Requirement, PROJECT["dependencies"]) if not r.marker or r.marker.evaluate()
]


@pytest.mark.parametrize("requirement", REQUIREMENTS, ids=lambda requirement: requirement.name)
def test_no_major_release_after_the_tested_one_is_admitted(requirement):
    tested = Version(version(requirement.name))
    assert tested in requirement.specifier
    later = [f"{tested.major + 1}.0", f"{tested.major + 1}.0.dev6"]
    assert not list(requirement.specifier.filter(later, prereleases=True))
