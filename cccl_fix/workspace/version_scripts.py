"""Which symbols a linker's version script surely keeps local."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

_COMMENT = re.compile(r"/\*.*?\*/|#[^\n]*", re.DOTALL)
_TOKEN = re.compile(r'(?:global|local)\s*:(?!:)|extern\s*"[^"]*"|"[^"]*"|[{}]|[^\s;{}"]+')
_LITERAL_START = re.compile(r"[\w:]*")


class VersionScript:
    def __init__(self, text: str) -> None:
        self._hides_the_rest = False
        self._plain: list[str] = []
        self._demangled: list[str] = []
        is_global, language = True, ""
        blocks: list[str] = []
        for token in _TOKEN.findall(_COMMENT.sub(" ", text)):
            if token == "{":
                is_global = is_global or not blocks
                blocks.append(language)
                language = ""
            elif token == "}":
                del blocks[-1:]
            elif token.startswith("extern") and token.endswith('"'):
                language = token
            elif token.rstrip(": \t\n") in ("global", "local") and token.endswith(":"):
                is_global = token.startswith("global")
            elif blocks and is_global:
                patterns = self._demangled if "C++" in blocks[-1] else self._plain
                patterns.append(token.strip('"'))
            elif blocks and token == "*":
                self._hides_the_rest = True

    def hides(self, qualified_name: str, result_words: Collection[str]) -> bool:
        """The demangled name of a template's instance starts with the type of its result."""
        name = qualified_name.rpartition("::")[2]
        may_be_mangled = (p for p in self._plain if "_Z".startswith(_literal_start(p)[:2]))
        if any(may_be_mangled) or any(fnmatchcase(name, pattern) for pattern in self._plain):
            return False
        for start in map(_literal_start, self._demangled):
            first = start.partition(":")[0]
            if qualified_name.startswith(start) or start.startswith(qualified_name):
                return False
            if any(word.startswith(first) for word in result_words):
                return False
        return self._hides_the_rest


def _literal_start(pattern: str) -> str:
    start = _LITERAL_START.match(pattern)
    return start[0] if start else ""
