"""`cccl-fix [PATH...]`: report, print a patch, or apply the fixes."""

import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import TYPE_CHECKING

from cccl_fix.cli.arguments import (
    add_analysis_arguments,
    add_compile,
    add_fail_on,
    new_parser,
    options_from,
    parse_with_paths,
)
from cccl_fix.cli.streams import write_message, write_result
from cccl_fix.report.terminal import printable, terminal_of
from cccl_fix.system.signals import interruptible
from cccl_fix.version import VERSION

if TYPE_CHECKING:
    from cccl_fix.api import Progress
    from cccl_fix.findings import Outcome, Report

_FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "rdjson")
_FORMATS_WITH_EDITS = ("json", "sarif", "rdjson")
_USAGE = """\
cccl-fix [--diff | --apply] [OPTION...] [PATH...]
       cccl-fix explain|review|migrate|audit|server ..."""
_DESCRIPTION = """\
Finds and fixes linkage faults in C++/CUDA headers, such as a kernel that two
shared libraries both export (symbol interposition), or a definition that breaks
the one-definition rule (ODR). If you have an error message, start with
`cccl-fix explain MESSAGE`."""
_EPILOG = """\
other commands, each with its own --help:
  explain [RULE|ERROR]  describe a rule, or name the rules behind an error
  review                suggest the fixes on a pull request
  migrate [PATH...]     make a branch with one verified commit per rule
  audit PATH...         find the same faults in libraries, folders and wheels
  server                show findings and fixes in an editor

exit status: 0 if nothing is left to report, 1 if something is, 2 on failure"""


def main(argv: list[str]) -> int:
    parser = _parser()
    arguments = parse_with_paths(parser, argv)
    if arguments.diff and arguments.format != "text":
        parser.error(
            f"--diff prints a patch, so it cannot be used with --format {arguments.format}"
        )

    from cccl_fix.cli.progress import terminal_progress

    with terminal_progress() as progress:
        report, outcome = (_run_with_proof if arguments.compile else _run)(arguments, progress)
    if outcome and arguments.diff:
        _print_patch(outcome)
        fails = (f for f in outcome.fixed if report.fail_on in ("warning", f.severity))
        return int(any(fails) or not report.passes)
    _print_report(report, outcome, arguments.format)
    return int(not report.passes)


def _run(arguments: Namespace, progress: "Progress | None") -> "tuple[Report, Outcome | None]":
    from cccl_fix import api

    paths, options = arguments.paths or ["."], options_from(arguments)
    has_edits = arguments.format in _FORMATS_WITH_EDITS
    if not arguments.diff and not arguments.apply:
        return (api.check if has_edits else api.overview)(paths, options, progress=progress), None
    outcome = api.fix(
        paths,
        options,
        unsafe=arguments.unsafe_fixes,
        write=arguments.apply,
        rehearse=has_edits,
        progress=progress,
    )
    return outcome.remaining, outcome


def _run_with_proof(
    arguments: Namespace, progress: "Progress | None"
) -> "tuple[Report, Outcome | None]":
    from cccl_fix import proof

    paths, options = arguments.paths or ["."], options_from(arguments)
    limit, tell = arguments.compile_timeout, progress or _log_compiles
    with interruptible():
        if not arguments.diff and not arguments.apply:
            return proof.check(paths, options, time_limit=limit, progress=tell), None
        outcome = proof.fix(
            paths,
            options,
            unsafe=arguments.unsafe_fixes,
            write=arguments.apply,
            time_limit=limit,
            progress=tell,
        )
    return outcome.remaining, outcome


def _log_compiles(stage: str) -> None:
    """They take minutes, which is long for a log with no line in it."""
    if stage.startswith("Compiling"):
        write_message(f"cccl-fix: {printable(stage)}\n")


def _parser() -> ArgumentParser:
    parser = new_parser("cccl-fix", _DESCRIPTION)
    parser.usage = _USAGE
    parser.epilog = _EPILOG
    parser.add_argument(
        "paths", metavar="PATH", nargs="*", help="files or folders to report and fix (default: .)"
    )
    parser.add_argument("--version", action="version", version=f"cccl-fix {VERSION}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--diff", action="store_true", help="print a patch for `git apply`; write nothing"
    )
    mode.add_argument(
        "--apply", action="store_true", help="write the safe fixes, and report what is left"
    )
    parser.add_argument(
        "--unsafe-fixes",
        action="store_true",
        help="with --diff or --apply: also make fixes that can change behaviour or break a link",
    )
    parser.add_argument(
        "--format",
        metavar="FORMAT",
        choices=_FORMATS,
        default="text",
        help="%(choices)s (default: %(default)s)",
    )
    parser.add_argument(
        "--changed-since", metavar="REV", help="report only findings that are new since REV"
    )
    add_compile(parser)
    add_fail_on(parser)
    add_analysis_arguments(parser)
    return parser


def _print_patch(outcome: "Outcome") -> None:
    from cccl_fix.report import diff, summary

    folder = diff.folder_to_apply_in(outcome.changes, outcome.remaining.root)
    write_result(diff.unified_diff(outcome.changes, diff.patch_base(folder)))
    write_message(summary.of_patch(outcome, folder, terminal_of(sys.stderr)))


def _print_report(report: "Report", applied: "Outcome | None", format_name: str) -> None:
    from cccl_fix.report import summary

    renderer = import_module(f"cccl_fix.report.{format_name}")
    if format_name == "text":
        write_result(renderer.render(report, terminal_of(sys.stdout), applied))
        return
    write_result(renderer.render(report).encode("utf-8", "backslashreplace"))
    if applied or format_name == "concise" or report.summary.compiled:
        write_message(summary.of_report(report, terminal_of(sys.stderr), applied))
