"""What one CMake command sets, for its folder or for a target."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cccl_fix.workspace.build_options import (
    Setting,
    brings_the_stub_flag,
    settings_in_flags,
    standard_named,
)
from cccl_fix.workspace.cmake import Block, Command

_TRUE = frozenset({"ON", "TRUE", "YES", "Y", "1"})
_FOR_CUDA = re.compile(r"\$<\$<(?:COMPILE_LANGUAGE:CUDA|COMPILE_LANG_AND_ID:CUDA,NVIDIA)>:")
_FLAG_VARIABLES = frozenset({"CMAKE_CUDA_FLAGS", "CUDA_NVCC_FLAGS"})
_CUDA_VERSIONS = frozenset({"CMAKE_CUDA_COMPILER_VERSION", "CUDAToolkit_VERSION", "CUDA_VERSION"})


def folder_settings(command: Command) -> Iterator[Setting]:
    """They hold for the targets that follow, also in subfolders."""
    match command.name, command.arguments:
        case "add_compile_options", flags:
            yield from _in_flags(flags)
        case "string" | "list", ("APPEND", variable, *more) if variable in _FLAG_VARIABLES:
            yield from _in_flags(more)
        case "set", (variable, *values) if "PARENT_SCOPE" not in values:
            if variable in _FLAG_VARIABLES:
                yield from _in_flags(values)
            elif variable.startswith("CMAKE_"):
                yield from _of_property(variable.removeprefix("CMAKE_"), "".join(values[:1]))
        case "unset", (variable, *_):
            yield from _of_property(variable.removeprefix("CMAKE_"), "")


def replaces_flags(command: Command) -> bool:
    """Whether it drops the flags that earlier commands gave."""
    variable, *values = command.arguments or ("",)
    is_assignment = command.name in ("set", "unset") and variable in _FLAG_VARIABLES
    return is_assignment and f"${{{variable}}}" not in " ".join(values)


def target_settings(command: Command, target: str) -> Iterator[Setting]:
    match command.name, command.arguments:
        case "set_target_properties" | "set_property", words if target in words:
            for name, value in pairwise(words):
                yield from _of_property(name, value)
        case "target_compile_options", (name, *flags) if name == target:
            own = flags[: flags.index("INTERFACE")] if "INTERFACE" in flags else flags
            yield from _in_flags(own)
        case "target_compile_features", (name, *features) if name == target:
            for language, _, version in (feature.partition("_std_") for feature in features):
                if language in ("cxx", "cuda"):
                    yield from _of_property(f"{language.upper()}_STANDARD", version)


def always_holds(setting: Setting, blocks: Sequence[Block], given: Sequence[Block]) -> bool:
    """Whether a setting in these blocks is made wherever the `given` ones are entered."""
    others = (block for block in blocks if block not in given)
    return all(setting.option == "shared stubs" and _tests_version(block) for block in others)


def _tests_version(block: Block) -> bool:
    match block:
        case Block("if", (variable, "VERSION_GREATER_EQUAL" | "GREATER_EQUAL", version)):
            name = variable.strip("${}").removesuffix("_MAJOR")
            return name in _CUDA_VERSIONS and brings_the_stub_flag(version)
    return False


def _of_property(name: str, value: str) -> Iterator[Setting]:
    if name == "CUDA_SEPARABLE_COMPILATION":
        yield Setting("rdc", int(value.upper() in _TRUE))
    elif name == "CUDA_STANDARD":
        yield Setting("CUDA standard", standard_named(value))
    elif name == "CXX_STANDARD":
        yield Setting("CXX standard", standard_named(value))


def _in_flags(flags: Sequence[str]) -> Iterator[Setting]:
    """Any generator expression but the one for CUDA sources may leave a flag out."""
    text = _FOR_CUDA.sub("", " ".join(flags))
    return (s._replace(is_certain="$<" not in text, is_flag=True) for s in settings_in_flags(text))
