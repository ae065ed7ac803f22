"""The commands of a CMakeLists.txt, as they are written. None is run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#?\[(?P<level>=*+)\[.*?(?:\](?P=level)\]|\Z) | \#[^\n]*+ | [()]
    | (?:"(?:[^"\\]|\\.|(?!))*+"?|[^\s()"\#]|(?!))++""",
    re.VERBOSE | re.DOTALL,
)
_OPENERS = frozenset({"if", "foreach", "while", "function", "macro"})


class Block(NamedTuple):
    """An arm of an `if`, a loop, or the body of a function."""

    keyword: str
    arguments: tuple[str, ...]


class Command(NamedTuple):
    name: str
    """In lower case."""
    arguments: tuple[str, ...]
    """Without their quotes."""
    blocks: tuple[Block, ...]
    """Those around it."""


def read_commands(text: str) -> list[Command]:
    commands = []
    blocks: list[Block] = []
    for name, arguments in _calls(text):
        if name in _OPENERS:
            blocks.append(Block(name, arguments))
        elif name in ("elseif", "else") and blocks:
            blocks[-1] = Block(name, (*blocks[-1].arguments, *arguments))
        elif name.startswith("end") and name.removeprefix("end") in _OPENERS:
            del blocks[-1:]
        else:
            commands.append(Command(name, arguments, tuple(blocks)))
    return commands


def _calls(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    name, depth = "", 0
    arguments: list[str] = []
    for token in (match[0] for match in _TOKEN.finditer(text)):
        if token == "(":
            depth += 1
        elif token == ")":
            if depth == 1:
                yield name, tuple(arguments)
                arguments = []
            depth = max(depth - 1, 0)
        elif token.startswith("#"):
            continue
        elif depth:
            arguments.append(token.replace('"', ""))
        else:
            name = token.lower()
