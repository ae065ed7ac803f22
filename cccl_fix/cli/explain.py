"""`cccl-fix explain [RULE]`."""

import sys

from cccl_fix.cli.arguments import new_parser
from cccl_fix.cli.streams import write_result
from cccl_fix.report.terminal import terminal_of


def main(argv: list[str]) -> int:
    parser = new_parser("cccl-fix explain", "Lists the rules, or describes one.")
    parser.add_argument("rule", metavar="RULE", nargs="?", help="the rule to describe")
    name = parser.parse_args(argv).rule

    from cccl_fix.report import manual
    from cccl_fix.workspace.config import unknown_name

    pages, terminal = manual.pages(), terminal_of(sys.stdout)
    if name is None:
        write_result(manual.render_index(terminal))
    elif name in pages:
        write_result(manual.render_page(pages[name], terminal))
    else:
        raise unknown_name("rule", name, pages)
    return 0
