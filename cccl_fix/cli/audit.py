"""`cccl-fix audit PATH...`: the same faults, seen in built libraries."""

import sys
from argparse import ArgumentParser

from cccl_fix.cli.arguments import (
    add_analysis_arguments,
    add_fail_on,
    new_parser,
    options_from,
    parse_with_paths,
)
from cccl_fix.cli.streams import write_result
from cccl_fix.errors import CcclFixError
from cccl_fix.report.terminal import terminal_of

_DESCRIPTION = """\
Reads ELF libraries and executables, also in folders and wheels, and says what is
broken now, what collides and what is only exported. A file is broken if it needs
a function that the installed CUDA library lacks. Two files collide if one uses
the other's copy of a kernel, or of the code that sets it up or launches it.
The audit needs no source, GPU or toolkit, and never loads what it reads."""


def main(argv: list[str]) -> int:
    parser = _parser()
    arguments = parse_with_paths(parser, argv)
    if not arguments.paths:
        parser.error("name at least one library, folder or wheel")

    from cccl_fix.audit import audit, json, text
    from cccl_fix.cli.progress import terminal_progress

    with terminal_progress() as progress:
        result = audit(
            arguments.paths,
            source=arguments.source,
            options=options_from(arguments),
            thorough=arguments.thorough,
            progress=progress,
        )
    if arguments.format == "json":
        write_result(json.render(result))
    else:
        write_result(text.render(result, terminal_of(sys.stdout), everything=arguments.all))
    if result.errors:
        raise CcclFixError("; ".join(result.errors))
    return int(not result.passes(arguments.fail_on or "warning"))


def _parser() -> ArgumentParser:
    parser = new_parser("cccl-fix audit", _DESCRIPTION)
    parser.usage = "cccl-fix audit [--source DIR] [OPTION...] PATH..."
    parser.epilog = "exit status: 0 if there is nothing to report, 1 if there is, 2 on failure"
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", help="binaries in load order, folders and wheels")
    add("--all", action="store_true", help="list every finding in a folder or a wheel")
    add("--source", metavar="DIR", help="show each symbol's line and fix in this source tree")
    add("--thorough", action="store_true", help="read every exported function's code (slower)")
    add("--format", choices=("text", "json"), default="text", help="(default: %(default)s)")
    add_fail_on(parser)
    add_analysis_arguments(parser)
    return parser
