"""Blanks the comments and literals in a file's bytes, and collects its words."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from cccl_fix.processes import Worker, core_count

# Every branch starts with a literal, which lets the engine skip ahead at C speed.
COMMENT_OR_LITERAL = re.compile(
    rb"""/(?: /[^\n]*+(?:(?:(?<=\\)|(?<=\\\r))\n[^\n]*+)*+ | \*(?:[^*]++|\*(?!/))*+(?:\*/)? )
       | "(?: (?<=R")([^\s()\\"]{0,16})\(.*?(?:\)\1"|\Z) | (?:[^"\\\n]++|\\\r?.)*+"? )
       | '(?:[^'\\\n]|\\.\w{0,8})'""",
    re.VERBOSE | re.DOTALL,
)
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() or b in b"_$" else 32 for b in range(256))
_SPLICE_IN_WORD = re.compile(rb"\\(?<=[\w$]\\)\r?\n(?=[\w$])")
_SPLICED_WORD = re.compile(rb"(?<![\w$])[\w$]++(?:\\\r?\n[\w$]++)++")
_LAUNCH = re.compile(rb"<<(\s*+)<")
_SLASH = ord("/")
_BYTES_WORTH_A_PROCESS = 1 << 20


class Scan:
    def __init__(self, data: bytes) -> None:
        self.has_include_in_string = False
        self.spliced_words: dict[int, int] = {}
        """Where each word that a backslash continues on the next line starts and really ends."""
        blanked = COMMENT_OR_LITERAL.sub(self._blank, data)
        if data.startswith(BOM_UTF8):
            blanked = b"   " + blanked[3:]
        if b"\\" in blanked:
            if _SPLICE_IN_WORD.search(blanked):
                blanked = _SPLICED_WORD.sub(self._join, blanked)
            blanked = blanked.replace(b"\\\r\n", b"   ").replace(b"\\\n", b"  ")
        words = set(blanked.translate(_WORD_BYTES).split())
        if _LAUNCH.search(blanked):
            blanked = _LAUNCH.sub(rb"<<<\1", blanked)  # As some editors space a launch.
            words.add(b"<<<")
        self.words = b" %s " % b" ".join(words)
        """Each word once, between spaces. A set would take ten times the memory."""
        self.code = blanked.decode("latin-1")

    def _blank(self, match: re.Match[bytes]) -> bytes:
        text = match[0]
        if text[0] == _SLASH:
            return b" " * len(text)
        self.has_include_in_string |= b"include" in text
        return (text[:1] + b" " * (len(text) - 2) + text[:1])[: len(text)]

    def _join(self, word: re.Match[bytes]) -> bytes:
        self.spliced_words[word.start()] = word.end()
        return word[0].translate(None, b"\\\r\n").ljust(len(word[0]))


def scan_all(contents: Sequence[bytes]) -> Iterator[Scan]:
    """In order. Other cores scan the later files while the caller works on the first."""
    total = sum(map(len, contents))
    processes = max(1, min(core_count(), total // _BYTES_WORTH_A_PROCESS))
    shares: list[list[bytes]] = [[] for _ in range(processes)]
    seen = 0
    for data in contents:
        shares[seen * processes // (total + 1)].append(data)
        seen += len(data)
    with ExitStack() as stack:
        workers = [Worker(partial(_scan_share, share)) for share in shares[1:]]
        for worker in workers:
            stack.callback(worker.stop)
        yield from map(Scan, shares[0])
        for worker in workers:
            yield from worker.result()


def _scan_share(contents: list[bytes]) -> list[Scan]:
    return list(map(Scan, contents))
