"""`cccl-fix migrate [PATH...]`: a branch with one verified commit per rule."""

import shlex
import sys
from argparse import ArgumentParser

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

_DESCRIPTION = """\
Makes a branch with one commit per rule, and prints a report in Markdown for its
pull request. Your own branch stays as it is, and you end up back on it."""


def main(argv: list[str]) -> int:
    from cccl_fix.migrate import migrate, report
    from cccl_fix.migrate.checkout import state_folder
    from cccl_fix.migrate.run import DEFAULT_BRANCH
    from cccl_fix.report.paths import relative
    from cccl_fix.report.summary import mostly_passed_over

    arguments = parse_with_paths(_parser(DEFAULT_BRANCH), argv)
    with interruptible():
        migration = migrate(
            arguments.paths or ["."],
            options_from(arguments),
            branch=arguments.branch,
            verify=arguments.verify,
            unsafe=arguments.unsafe_fixes,
            compile=arguments.compile,
            time_limit=arguments.compile_timeout,
            progress=lambda stage: write_message(f"cccl-fix: {printable(stage)}\n"),
        )
    markdown = report.render(migration).encode("utf-8", "replace")
    saved = state_folder(migration.top) / "report.md"
    if migration.branch:  # Otherwise the report of an earlier run may still be wanted.
        saved.write_bytes(markdown)
    write_result(markdown)

    terminal = terminal_of(sys.stderr)
    for lead in (*mostly_passed_over(migration.remaining), report.headline(migration)):
        write_message(terminal.paragraph(lead))
    if migration.branch:
        note = f"The report is also in {relative(str(saved))}."
        step = f"`git switch {shlex.quote(migration.branch)}`, rebuild and test, then merge it."
        write_message(terminal.paragraph(note, "note: ", "bold cyan"))
        write_message(terminal.paragraph(step, "next: ", "bold green"))
    return int(not migration.remaining.passes)


def _parser(default_branch: str) -> ArgumentParser:
    parser = new_parser("cccl-fix migrate", _DESCRIPTION)
    parser.usage = "cccl-fix migrate [--verify COMMAND] [OPTION...] [PATH...]"
    parser.epilog = "exit status: 0 if nothing is left to fix, 1 if something is, 2 on failure"
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", help="files or folders to fix (default: .)")
    add("--branch", default=default_branch, help="the branch to make (default: %(default)s)")
    add(
        "--verify",
        metavar="COMMAND",
        help="build with this shell command, and leave out the fixes that make it fail",
    )
    add(
        "--unsafe-fixes",
        action="store_true",
        help="also make fixes that can change behaviour or break a link",
    )
    add_compile(parser)
    add_fail_on(parser)
    add_analysis_arguments(parser)
    return parser
