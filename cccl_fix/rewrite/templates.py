"""Tells whether a template such as config.h.in is what every build reads as its header."""

import os
from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.workspace.cmake import Command, read_commands
from cccl_fix.workspace.layout import configured_name, is_cmake, is_header_template

_ONLY_LISTING = frozenset(
    """add_executable add_library install set_source_files_properties source_group
    target_precompile_headers target_sources""".split()  # noqa: SIM905
)
_AUTOCONF = ("configure.ac", "configure.in")


def may_gain_macros(model: Model, path: str) -> bool:
    """Also true of a config.h.in, in which a fix may change nothing else."""
    project = model.project
    return project.is_own(path) or (is_header_template(path) and project.is_asked_about(path))


def is_configured(model: Model, template: SourceFile) -> bool:
    """CMake always makes the header from it, anew after an edit, and nothing else makes one."""
    project, scripts = model.project, model.shared(Scripts)
    header = configured_name(template.name)
    if any(f is not template and configured_name(f.name) == header for f in project.files):
        return False
    if any(project.disk.has_file(os.path.join(project.root, name)) for name in _AUTOCONF):
        return False
    naming = scripts.naming(header, template.name)
    if not all(is_cmake(path) for path, _ in naming):
        return False
    commands = [
        command
        for _, text in naming
        for command in read_commands(text)
        if command.name not in _ONLY_LISTING and any(header in a for a in command.arguments)
    ]
    return bool(commands) and all(_configures(scripts, each, template) for each in commands)


def _configures(scripts: Scripts, command: Command, template: SourceFile) -> bool:
    if command.blocks:
        return False
    header = configured_name(template.name)
    calls = ([os.path.basename(a) for a in call] for call in _configure_calls(scripts, command))
    return list(calls) == [[template.name, header]]


def _configure_calls(scripts: Scripts, command: Command) -> Iterator[list[str]]:
    """The input and output of each `configure_file` that it is, or that its body always runs."""
    if command.name == "configure_file":
        yield list(command.arguments[:2])
        return
    for _, text in scripts.with_word(command.name):
        for name, arguments, blocks in read_commands(text):
            if name == "configure_file" and len(blocks) == 1:
                keyword, head = blocks[0]
                if keyword in ("function", "macro") and head and head[0].lower() == command.name:
                    given = zip(head[1:], command.arguments, strict=False)
                    values = {f"${{{parameter}}}": value for parameter, value in given}
                    yield [values.get(argument, argument) for argument in arguments[:2]]
