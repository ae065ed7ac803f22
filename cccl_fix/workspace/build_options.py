"""The few options of a build that bear on a finding, and what a build file does to each."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from cccl_fix.workspace.linking import Linking

Option = Literal["rdc", "shared stubs", "CUDA standard", "CXX standard"]

_RDC = re.compile(r"(?<![\w-])(?:(?:-rdc|--relocatable-device-code)[= ](\w*)|-dc\b|--device-c\b)")
_STATIC_STUBS = re.compile(r"-static-global-template-stub[= ](\w*)")
_STANDARD = re.compile(r"-std[= ](?:c|gnu)\+\+(\w*)")
_VERSIONS_WITH_THE_STUB_FLAG = frozenset({"12.8", "12.8.0", "12.9", "13", "13.0", "13.0.0"})


class Setting(NamedTuple):
    option: Option
    value: int
    """0 stands for off, and for a value that is not written out."""
    is_certain: bool = True
    """Whether every build of the target has it."""
    is_flag: bool = False
    """As opposed to a property of CMake's."""


def settings_in_flags(flags: str) -> Iterator[Setting]:
    for match in _RDC.finditer(flags):
        yield Setting("rdc", int(match[1] in (None, "true")))
    for match in _STATIC_STUBS.finditer(flags):
        yield Setting("shared stubs", int(match[1] == "false"))
    for match in _STANDARD.finditer(flags):
        yield Setting("CUDA standard", standard_named(match[1]))


def standard_named(text: str) -> int:
    """C++98 counts as 3."""
    if not re.fullmatch("[0-9]{2}", text):
        return 0
    return 3 if text == "98" else int(text)


def brings_the_stub_flag(version: str) -> bool:
    """Older compilers reject that flag, so a build tests for one of these versions first."""
    return version in _VERSIONS_WITH_THE_STUB_FLAG


def least(settings: Iterable[Setting], option: Option) -> int:
    """The lowest value that the option may have, or 0. The order of commands is not followed."""
    own = [setting for setting in settings if setting.option == option]
    return min(setting.value for setting in own) if any(s.is_certain for s in own) else 0


def linking_of(settings: list[Setting]) -> Linking:
    if least(settings, "rdc"):
        return Linking.RDC
    return Linking.SHARED_STUBS if least(settings, "shared stubs") else Linking.WHOLE_PROGRAM
