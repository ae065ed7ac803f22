"""`cccl-fix explain [RULE | ERROR | -]`."""

import os
import stat
import sys
from contextlib import suppress
from difflib import get_close_matches

from cccl_fix.cli.arguments import new_parser
from cccl_fix.cli.streams import write_result
from cccl_fix.errors import CcclFixError
from cccl_fix.report.terminal import terminal_of

_DESCRIPTION = """\
Describes a rule, or names the rules that can cause an error. With nothing to
explain, it lists the rules.

  cccl-fix explain exposed-kernel
  cccl-fix explain cudaErrorInvalidDeviceFunction
  cccl-fix explain 98
  make 2>&1 | cccl-fix explain"""
_MOST_BYTES = 64 << 20


def main(argv: list[str]) -> int:
    parser = new_parser("cccl-fix explain", _DESCRIPTION)
    parser.add_argument(
        "words",
        metavar="RULE|ERROR",
        nargs="*",
        help="a rule's name; an error's name, number or text; or - for a log on standard input",
    )
    asked = " ".join(parser.parse_args(argv).words)
    is_log = asked == "-" or (not asked and _has_input())

    from cccl_fix.report import manual, symptoms
    from cccl_fix.workspace.config import unknown_name

    text = _log() if is_log else asked
    pages, terminal = manual.pages(), terminal_of(sys.stdout)
    if not text and asked != "-":
        write_result(manual.render_index(terminal))
    elif text in pages:
        write_result(manual.render_page(pages[text], terminal))
    elif matches := symptoms.matches_in(text):
        write_result(symptoms.render(matches, terminal))
    elif not is_log and get_close_matches(text, pages):
        raise unknown_name("rule", text, pages)
    else:
        write_result("No rule is known to cause this. `cccl-fix explain` lists the rules.\n")
        return 1
    return 0


def _has_input() -> bool:
    """A pipe or a file. A terminal, and the socket of a job runner, may never end."""
    with suppress(OSError, ValueError, AttributeError):
        mode = os.fstat(sys.stdin.fileno()).st_mode
        return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
    return False


def _log() -> str:
    data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise CcclFixError(
            f"the log has more than {_MOST_BYTES >> 20} MiB; give it the errors only"
        )
    return data.decode("utf-8", "replace")
