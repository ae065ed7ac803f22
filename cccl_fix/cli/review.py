"""`cccl-fix review`: suggestions on a pull request."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from cccl_fix.cli.arguments import (
    add_analysis_arguments,
    add_fail_on,
    new_parser,
    options_from,
    parse_with_paths,
    refuse_compile,
)
from cccl_fix.errors import CcclFixError
from cccl_fix.review.log import inert


def main(argv: list[str]) -> int:
    refuse_compile(argv, "a pull request may be a stranger's")
    arguments = parse_with_paths(_parser(), argv)
    try:
        return _review(arguments)
    except (CcclFixError, OSError) as error:
        # The message may quote a name or a setting from the pull request.
        raise CcclFixError(inert(str(error))) from None


def _review(arguments: Namespace) -> int:
    from cccl_fix.review.bot import Bot
    from cccl_fix.review.client import Client
    from cccl_fix.review.ownership import any_owner
    from cccl_fix.review.target import find_target, find_token

    options = options_from(arguments)
    target = find_target(arguments.api_url, arguments.repo, arguments.pr)
    token = find_token()
    if not token and not arguments.dry_run:
        raise CcclFixError("no token: set GITHUB_TOKEN in the environment, or pass --dry-run")
    if not 0 < arguments.timeout <= 3600:
        raise CcclFixError("--timeout must be above 0 and at most 3600 seconds")
    with closing(Client(target, token, arguments.timeout)) as client, any_owner():
        bot = Bot(client, arguments.paths, options, unsafe=arguments.unsafe_fixes)
        report = bot.analyze()
        if arguments.dry_run:
            bot.show(report)
        else:
            bot.publish(report)
    return 0 if report.passes else 1


def _parser() -> ArgumentParser:
    parser = new_parser(
        "cccl-fix review",
        "Posts one review on a GitHub pull request, with a suggestion for each fault\n"
        "that it brings in. Run it in the checkout, with a token in GITHUB_TOKEN.",
    )
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="what to review (default: the whole checkout)")
    add("--repo", metavar="OWNER/NAME", help="the repository (default: $GITHUB_REPOSITORY)")
    add("--pr", type=int, metavar="NUMBER", help="the pull request (default: the event's)")
    add("--api-url", metavar="URL", help="GitHub's REST API (default: $GITHUB_API_URL)")
    add("--changed-since", metavar="REV", help="compare with REV (default: the base)")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="per request (default: 30)")
    add("--unsafe-fixes", action="store_true", help="also offer the unsafe fixes")
    add("--dry-run", action="store_true", help="print the review as JSON, and post nothing")
    add_fail_on(parser)
    add_analysis_arguments(parser)
    return parser
