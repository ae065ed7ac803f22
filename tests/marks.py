"""Divides a test's cases between the quick set and `scripts/test --all`."""

import pytest


def seeds(count):
    """The first is in the quick set."""
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 0)) for seed in range(count)]
