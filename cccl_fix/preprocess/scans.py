"""What is known of every file without parsing it: its words, includes and macros."""

import os
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from cccl_fix.preprocess.blanking import COMMENT_OR_LITERAL, Blanked, blank
from cccl_fix.preprocess.directives import NAME, Arm, Directive, read_directives
from cccl_fix.workspace.limits import FILE_BYTES, LimitError
from cccl_fix.workspace.positions import line_number, newline_of

QUOTED, CONDITIONAL, IN_BRACES = 1, 2, 4
"""The marks of an #include."""

ATTRIBUTE_WARNING = "-Wattributes"
SUPPRESSION = "cccl-fix"
"""These count as words of a file even in its strings and comments."""

TYPE_NAME = "="
"""Put before a word, it makes one that a file has if it may declare a type of that name."""

NAMESPACE_NAME = ":"
"""The same for a namespace."""
HEADER_NAME = re.compile(rb'\s*(?:/\*.*?\*/\s*)*(<[^>\n]+>|"[^"\n]+")')
INCLUDE_IN_STRING = re.compile(rb'#\s*include\s*\\?[<"]([^>"\\\n]+)')
DEFINITION = re.compile(rf"\s*({NAME})(?:\(([^)]*)\))?", re.ASCII)
_SPLICED_DEFINITION = re.compile(rf"\s*({NAME}) *\(([^)]*)\)", re.ASCII)
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() or b in b"_$" else 32 for b in range(256))
_STRING_WITH_DIRECTIVE = re.compile(rb'"(?:(?<=R")|[^"\n#]*+(?:#|\\\r?\n))')
_CONDITIONALS = frozenset({"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif"})
_CUDA_KEYWORD = re.compile(r"\s*__(global|device|host|constant|shared|forceinline)__\b")
_PRAGMA_OF_NOTE = re.compile(r"\s*(once|GCC\s+visibility|push_macro|pop_macro)\b")
# A template's parameter does not match, since `,`, `>`, `=` or `...` follows it.
_CLASS_HEAD = rb"""\b(?: [\w\s$\x80-\xff]++ | :: | \[\[[^;]*?\]\] | \#.*+ | <[^;{}]*?>(?=\s*::)
    | \((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\([^()]*+\)|(?!))*+\)|(?!))*+\)|(?!))*+\)
    |(?!))*+(?![,>=.])"""
_TYPE_HEADS = {
    **{
        key: re.compile(key + _CLASS_HEAD, re.VERBOSE) for key in b"struct class union enum".split()
    },
    b"using": re.compile(rb"using\b[^;=<:]*+(?!::)"),
    b"typedef": re.compile(rb"typedef\b[^;]{0,2000}+"),
}
_NAMESPACE_HEAD = re.compile(rb"namespace\s([\w\s:]*+)\{")
_STARTS_WITH_CALL = re.compile(r"(?:\s++|#.*+|(?!))*+\w++\s*+\(")
_DIRECTIVE_LINE = re.compile(r"#.*")
_INNERMOST_CALL = re.compile(r"(?:\b\w++\s*+)?\([^()]*+\)")
_LINE_COMMENT = re.compile(rb"//(?<!://)")
_MADE_BY_A_TOOL = re.compile(rb"generated|do not (edit|modify)")
_OPENING_BYTES = 2000
_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)
_LOOKS_LIKE_A_HEADER = re.compile(
    rb'#[ \t]*(?:include[ \t]*[<"]|pragma[ \t]+once|define[ \t]+[A-Z_]{2})|__global__.*\('
)


class MacroLine(Struct, frozen=True, gc=False):
    """A #define or an #undef."""

    name: str
    directive: int
    parameters: str | None
    body: str | None
    """With its literals blanked. None for an #undef."""
    group: str
    """The conditions of the innermost #if group around it."""
    outer_groups: str
    digest: int
    """Of all that its meaning depends on in this file, wherever in the file it stands."""


class Scan(Struct, frozen=True):
    words: bytes = b""
    """Each word once, between spaces. A set would take ten times the memory."""
    includes: tuple[tuple[str, int], ...] = ()
    """The name and the marks of each."""
    include_places: tuple[int, ...] = ()
    """Which of its directives each is."""
    include_conditions: str = ""
    """Those of the #if groups around its includes."""
    include_digests: tuple[int, ...] = ()
    """Of the conditions around each include."""
    is_guarded: bool = False
    is_list: bool = False
    """Its code is nothing but calls, to which an includer's macros give their meaning."""
    is_template: bool = False
    """A generator makes code from it."""
    is_generated: bool = False
    """So its opening says."""
    has_only_block_comments: bool = False
    has_paired_braces: bool = True
    """Braces can be matched in its code as it is, with every #if arm in place."""
    macros: tuple[MacroLine, ...] = ()
    included_in_strings: tuple[str, ...] = ()
    opening: int = 0
    """A digest of its first bytes, which copies of one header share."""
    between_includes: tuple[bytes, ...] = (b"",)
    """The directives that bear on macros and visibility, before, between and after its includes."""
    directives: int = 0
    """A digest of all the rest that the preprocessor and the layout of fixes depend on."""


class UnreadableError(LimitError):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


def scan(data: bytes) -> tuple[Scan, Blanked]:
    """Raises LimitError if the file cannot be read as C++."""
    refuse_unreadable(data)
    blanked = blank(data)
    words = set(blanked.code.translate(_WORD_BYTES).split())
    if b"<<<" in blanked.code:
        words.add(b"<<<")
        if marker := _CONFLICT.search(blanked.code):
            line = line_number(data, marker.start())
            raise UnreadableError("it has merge conflict markers", line)
    words.update(w for w in (ATTRIBUTE_WARNING.encode(), SUPPRESSION.encode()) if w in data)
    code = blanked.code.decode("latin-1")
    directives, arms = read_directives(code)
    words.update(_marked_names(blanked.code, words))
    placed = dict(_includes(data, code, directives))
    includes = tuple(placed.values())
    macros = tuple(_macros(data, code, directives, blanked.spliced_words))
    conditions = {at: _conditions_around(directives[at].arm) for at in placed}
    is_guarded = _is_guarded(code, directives)
    is_list = not is_guarded and _is_list(code)
    in_strings = _included_in_strings(data)
    lines = [data[directive.start : directive.end] for directive in directives]
    is_crlf = b"\r" in data and newline_of(data) != b"\n"
    only_blocks = b"/*" in data and not _LINE_COMMENT.search(data)
    is_generated = _MADE_BY_A_TOOL.search(data[:_OPENING_BYTES].lower()) is not None
    layout = (
        includes,
        in_strings,
        is_crlf,
        is_list,
        blanked.is_template,
        only_blocks,
        is_generated,
    )
    found = Scan(
        words=b" %s " % b" ".join(words),
        includes=includes,
        include_places=tuple(placed),
        include_conditions=" ".join(dict.fromkeys(conditions.values())),
        include_digests=tuple([zlib.crc32(text.encode("latin-1")) for text in conditions.values()]),
        is_guarded=is_guarded,
        is_list=is_list,
        is_template=blanked.is_template,
        is_generated=is_generated,
        has_only_block_comments=only_blocks,
        has_paired_braces=_has_paired_braces(code, arms),
        macros=macros,
        included_in_strings=in_strings,
        opening=zlib.crc32(data[:256]),
        directives=zlib.crc32(b"\n".join([*lines, repr(layout).encode()])),
        between_includes=_between_includes(data, code, directives, lines),
    )
    for arm in arms:
        arm.group.clear()  # No collector runs that would free the cycle.
    return found, blanked


def is_header_without_suffix(data: bytes) -> bool:
    is_text = b"\0" not in data and not data.startswith(b"#!")
    return is_text and _LOOKS_LIKE_A_HEADER.search(data) is not None


def refuse_unreadable(data: bytes) -> None:
    if len(data) > FILE_BYTES:
        raise LimitError(f"it is larger than {FILE_BYTES >> 20} MiB")
    zeros = {data[:8:2].count(0), data[1:8:2].count(0)}
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or zeros == {0, 4}:
        raise LimitError("it is saved as UTF-16, which nvcc does not read; save it as UTF-8")
    if b"\0" in data[:4096]:
        raise LimitError("it is a binary file")
    if b"\n" not in data and b"\r" in data.strip():
        raise LimitError("its lines end in CR alone; save it with LF or CRLF")


def match_definition(
    code: str, directive: Directive, spliced_words: dict[int, int]
) -> re.Match[str] | None:
    """A macro's name and parameters."""
    match = DEFINITION.match(code, directive.text_start, directive.end)
    if match and (end := spliced_words.get(match.start(1))) and code[end : end + 1] == "(":
        return _SPLICED_DEFINITION.match(code, match.start(), directive.end) or match
    return match


def _is_guarded(code: str, directives: list[Directive]) -> bool:
    first = next((directive.arm for directive in directives if directive.arm), None)
    is_once = (
        d.kind == "pragma" and code[d.text_start : d.end].strip() == "once" for d in directives
    )
    return bool(first and first.guards) or any(is_once)


def _has_paired_braces(code: str, arms: list[Arm]) -> bool:
    spans = [(0, len(code)), *[(arm.start, arm.end) for arm in arms if len(arm.group) > 1]]
    return all(code.count("{", *span) == code.count("}", *span) for span in spans)


def _is_list(code: str) -> bool:
    if "{" in code or not _STARTS_WITH_CALL.match(code):
        return False
    code, count = _DIRECTIVE_LINE.sub("", code), 1
    while count:
        code, count = _INNERMOST_CALL.subn("@", code)
    return not code.strip("@;, \t\r\n")


def _conditions_around(arm: Arm | None) -> str:
    around = (each for each in arm.lineage() if not each.is_formality) if arm else ()
    return " ".join(
        f"{rival.condition}{'!' * (rival is each)};" for each in around for rival in each.group
    )


def _includes(
    data: bytes, code: str, directives: list[Directive]
) -> Iterator[tuple[int, tuple[str, int]]]:
    depth = done = 0
    last = max((d.start for d in directives if d.kind == "include"), default=0)
    has_braces = code.find("{", 0, last) >= 0
    for place, directive in enumerate(directives):
        if has_braces:
            span = (done, directive.start)
            depth, done = depth + code.count("{", *span) - code.count("}", *span), directive.end
        if directive.kind == "include" and (
            match := HEADER_NAME.match(data, directive.text_start, directive.end)
        ):
            arm = directive.arm
            while arm and arm.is_formality:
                arm = arm.parent
            marks = QUOTED * (match[1][:1] == b'"') | CONDITIONAL * bool(arm)
            name = os.fsdecode(match[1][1:-1]).replace("\\", "/")
            yield place, (name, marks | IN_BRACES * (depth > 0))


def bears_on_declarations(code: str, directive: Directive) -> bool:
    """An #include aside. A shim that defines CUDA's keywords away does not count."""
    kind, at = directive.kind, directive.text_start
    if kind == "pragma":
        return _PRAGMA_OF_NOTE.match(code, at) is not None
    return (
        not _CUDA_KEYWORD.match(code, at) if kind in ("define", "undef") else kind in _CONDITIONALS
    )


def _between_includes(
    data: bytes, code: str, directives: list[Directive], lines: list[bytes]
) -> tuple[bytes, ...]:
    runs: list[list[bytes]] = [[]]
    for directive, line in zip(directives, lines, strict=True):
        if directive.kind != "include":
            if bears_on_declarations(code, directive):
                runs[-1] += (line, b"\n")
        elif HEADER_NAME.match(data, directive.text_start, directive.end):
            runs.append([])
    return tuple(map(b"".join, runs))


def _marked_names(code: bytes, words: set[bytes]) -> list[bytes]:
    """Each word that stands where the name of a type or a namespace is declared, with its mark."""
    patterns = (pattern for key, pattern in _TYPE_HEADS.items() if key in words)
    heads = {
        TYPE_NAME.encode(): [head for pattern in patterns for head in pattern.findall(code)],
        NAMESPACE_NAME.encode(): _NAMESPACE_HEAD.findall(code),
    }
    return [
        mark + word
        for mark, found in heads.items()
        for word in set(b" ".join(found).translate(_WORD_BYTES).split())
    ]


def _included_in_strings(data: bytes) -> tuple[str, ...]:
    if not _STRING_WITH_DIRECTIVE.search(data):
        return ()
    strings = (text[0] for text in COMMENT_OR_LITERAL.finditer(data) if text[0][:1] == b'"')
    names = {name for text in strings for name in INCLUDE_IN_STRING.findall(text)}
    return tuple(sorted(map(os.fsdecode, names)))


def _macros(
    data: bytes, code: str, directives: list[Directive], spliced_words: dict[int, int]
) -> Iterator[MacroLine]:
    digests: dict[Arm | None, int] = {None: 0}
    conditions: dict[Arm | None, tuple[str, str]] = {None: ("", "")}
    last_group: dict[Arm | None, Arm] = {}
    twins: Counter[int] = Counter()
    includes = 0
    for index, directive in enumerate(directives):
        arm = directive.arm
        includes += directive.kind == "include"
        if arm and arm.directive_start == directive.start:
            earlier = arm.parent if arm is arm.group[0] else last_group[arm.parent]
            digest = zlib.crc32(f"{arm.condition} {arm.guards}".encode("latin-1"), digests[earlier])
            # The same condition means something else when it comes again after a #define.
            twins[digest] += 1
            digests[arm] = zlib.crc32(b"%d" % twins[digest], digest)
            last_group[arm.parent] = arm
            if arm is arm.group[0]:
                group = " ".join([rival.condition for rival in arm.group])
                conditions[arm] = (group, " ".join(conditions[arm.parent]))
            conditions[arm] = conditions[arm.group[0]]
        elif directive.kind in ("define", "undef") and (
            match := match_definition(code, directive, spliced_words)
        ):
            body = code[match.end() : directive.end] if directive.kind == "define" else None
            digest = zlib.crc32(data[directive.start : directive.end], digests[arm] ^ includes)
            yield MacroLine(match[1], index, match[2], body, *conditions[arm], digest)
