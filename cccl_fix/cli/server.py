"""`cccl-fix server`: findings and fixes in an editor."""

from cccl_fix.cli.arguments import add_analysis_arguments, new_parser, options_from, refuse_compile

_DESCRIPTION = """\
Runs a language server on standard input and output. An editor starts it, and
gets the findings of each open file as you type, with their fixes."""


def main(argv: list[str]) -> int:
    refuse_compile(argv, "opening a folder in an editor must not do that")
    parser = new_parser("cccl-fix server", _DESCRIPTION)
    add_analysis_arguments(parser)
    options = options_from(parser.parse_args(argv))

    from cccl_fix.server.session import serve

    serve(options)
    return 0
