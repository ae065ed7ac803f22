"""The macros that a build defines in order to reach some code."""

import re
from collections.abc import Iterator

from cccl_fix.preprocess.directives import NAME
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.preprocessor import Preprocessor
from cccl_fix.preprocess.targets import HOST

_TEST = re.compile(rf"[\s(]*(!?)[\s(]*(?:defined\b[\s(]*)?({NAME})[\s)]*", re.ASCII)


def switches_for(preprocessor: Preprocessor, file: SourceFile, offset: int) -> tuple[str, ...]:
    """None for code that the usual host pass compiles, or that takes more than a definition."""
    presence = preprocessor.presence_at(file, offset)
    if presence.usually & HOST or not presence.maybe & HOST:
        return ()
    found: set[str] = set()
    for arm in file.conditions_at(offset):
        for tested in arm.group[: arm.group.index(arm) + 1]:
            at, wanted = tested.directive_start, tested is arm
            if bool(preprocessor.truth(tested.condition or "1", file, at).usually & HOST) != wanted:
                for name in _names_to_define(tested.condition, makes_true=wanted):
                    truth = preprocessor.truth(f"defined({name})", file, at)
                    found.update([name] if truth.maybe & ~truth.usually & HOST else [])
    return tuple(sorted(found))


def _names_to_define(condition: str, *, makes_true: bool) -> Iterator[str]:
    """From the first of the alternatives that has any."""
    either, both = ("||", "&&") if makes_true else ("&&", "||")
    for option in condition.split(either):
        tests = filter(None, map(_TEST.fullmatch, option.split(both)))
        if names := [test[2] for test in tests if bool(test[1]) != makes_true]:
            yield from names
            return
