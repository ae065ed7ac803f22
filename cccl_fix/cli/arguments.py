"""The options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from typing import TYPE_CHECKING, NoReturn

from cccl_fix.errors import CcclFixError
from cccl_fix.workspace.limits import COMPILE_SECONDS

if TYPE_CHECKING:
    from cccl_fix.options import Options


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CcclFixError(f"{message} (see `{self.prog} --help`)")


def new_parser(prog: str, description: str) -> ArgumentParser:
    """A parser whose errors are CcclFixErrors. The description keeps its line breaks."""
    return _Parser(
        prog=prog,
        description=description,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def parse_with_paths(parser: ArgumentParser, argv: list[str]) -> Namespace:
    """Parses options that stand anywhere among the positional argument `paths`."""
    # Before Python 3.12.8, parse_intermixed_args reads what follows `--` as options.
    end = argv.index("--") if "--" in argv else len(argv)
    namespace = parser.parse_intermixed_args(argv[:end])
    namespace.paths = [*(namespace.paths or ()), *argv[end + 1 :]]
    return namespace


def add_analysis_arguments(parser: ArgumentParser) -> None:
    rules = parser.add_argument_group("rules")
    for flag, purpose in (
        ("--select", "run only these rules, separated by commas"),
        ("--extend-select", "run these rules too"),
        ("--ignore", "do not run these rules"),
    ):
        rules.add_argument(flag, metavar="RULES", type=_rule_names, action="extend", help=purpose)
    rules.add_argument(
        "--force-inline",
        action="store_true",
        help="force-inline the functions that take kernel pointers, as well as hiding them",
    )
    rules.add_argument(
        "--check-sources",
        action="store_true",
        help="also report exposed symbols that no header declares",
    )

    inputs = parser.add_argument_group("what is read")
    inputs.add_argument(
        "-I",
        dest="include_dirs",
        metavar="DIR",
        action="append",
        help="look for includes here too",
    )
    inputs.add_argument(
        "-D", dest="defines", metavar="NAME[=VALUE]", action="append", help="define a macro"
    )
    inputs.add_argument(
        "-p",
        dest="build_dir",
        metavar="BUILD_DIR",
        help="read compile_commands.json there, and leave out what that build rules out",
    )
    inputs.add_argument(
        "--exclude", metavar="GLOB", action="append", help="do not report or rewrite these files"
    )
    inputs.add_argument(
        "--cuda-headers",
        metavar="DIR|none",
        help="CUDA's headers, with which libclang settles doubts (default: look for them)",
    )
    inputs.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def add_fail_on(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        metavar="SEVERITY",
        choices=("warning", "error"),
        help="`warning` (the default), or `error` to let warnings pass",
    )


def add_compile(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--compile",
        action="store_true",
        help="with -p: prove the fixes by running a few of the build's commands",
    )
    parser.add_argument(
        "--compile-timeout",
        metavar="SECONDS",
        type=float,
        default=COMPILE_SECONDS,
        help="the time limit for each of those commands (default: %(default)g)",
    )


def refuse_compile(argv: list[str], why: str) -> None:
    if "--compile" in argv:
        raise CcclFixError(f"--compile runs the commands of compile_commands.json, and {why}")


def options_from(namespace: Namespace) -> "Options":
    """The options that only some commands have are taken where they are there."""
    from cccl_fix.options import Options

    return Options(
        select=None if namespace.select is None else tuple(namespace.select),
        extend_select=tuple(namespace.extend_select or ()),
        ignore=tuple(namespace.ignore or ()),
        include_dirs=tuple(namespace.include_dirs or ()),
        defines=tuple(namespace.defines or ()),
        build_dir=namespace.build_dir,
        exclude=tuple(namespace.exclude or ()),
        force_inline=namespace.force_inline,
        check_sources=namespace.check_sources,
        cuda_headers=False if namespace.cuda_headers == "none" else namespace.cuda_headers,
        fail_on=getattr(namespace, "fail_on", None),
        changed_since=getattr(namespace, "changed_since", None),
        use_cache=not namespace.no_cache,
    )


def _rule_names(text: str) -> list[str]:
    # An empty list, as an unset shell variable gives, would select no rule and pass.
    if names := text.replace(",", " ").split():
        return names
    raise ArgumentTypeError("expected a rule name")
