"""The places where a name is written as an object is, and not as a mere value."""

import re
from collections.abc import Iterator

from cccl_fix.extract.outline import Segment
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.prefilter import statement_start
from cccl_fix.extract.queries.declarations import DEVICE_WORDS
from cccl_fix.extract.query import query
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import BUILTIN_TYPES
from cccl_fix.preprocess.directives import NAMES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import is_name

_TEMPLATE_ARGUMENTS = re.compile(r"<(?:[^<>;]|<(?:[^<>;]|<[^<>;]*>)*>)*>")
_INITIALIZERS = re.compile(r"\)[\w\s]*(?<!:):(?!:)")
_QUALIFIERS = re.compile(r"(?:\w*::)+$")
_NUMBER = r"(?:\b\d[\w.]*|(?:threadIdx|blockIdx|blockDim|gridDim)\.[xyz])"
_OPERATOR = r"\s*[-+*/%^|&<>=!]{1,2}\s*"
_NUMBER_BEFORE = re.compile(rf"[(\[,;=?:]\s*{_NUMBER}{_OPERATOR}$")
_NUMBER_AFTER = re.compile(rf"{_OPERATOR}{_NUMBER}\s*[)\],;?:]")
_NUMBER_DECLARED = re.compile(r"\b(?:auto|bool|int|long|unsigned|float|double|size_t)\s+\w+\s*=$")
_ENDS_ARGUMENTS = re.compile(r">\s*(?:[>,({;]|::)")
_STARTS_OPERAND = tuple("([{,;=?:")
_ENDS_OPERAND = tuple(")]},;?:")
_NUMBERS = BUILTIN_TYPES | {"size_t"}
_ARITHMETIC = frozenset("+ - * / % == != <= >= < > << | ^".split())  # noqa: SIM905
_MEMBER = re.compile(r"::(\w++)\s*+([,)(.;])")
_OWNER_BACKWARDS = re.compile(r"(?:>[^<>;()]*<)?(\w++)(?:::\w*)*\s*([(,&]?)")
_DEFAULT = re.compile(r"=\s*+&?(?:\w*+::|(?!))*+([A-Za-z_]\w*+)\s*+[,);]")
_POINTER_VALUE = re.compile(r"\*[\w\s]++(?:\[[^\];]*+\]\s*+|(?!))*+(?=[={]([^;]*+))")
_STATIC_ARRAY = re.compile(r"static\s[^;=(){}\[]{1,200}?\b(\w++)\s*+\[")
_INDIRECT = re.compile(r"[*&]\s*(?:const\s+)?\w*\s*$")


@query
def members_as_objects(_: Parser, file: SourceFile) -> list[tuple[str, str]]:
    """Each `Class::member` that is an argument, is called, or has its address or a field taken."""
    found = set()
    for member in _MEMBER.finditer(file.code):
        start = member.start()
        owner = _OWNER_BACKWARDS.match(file.code[max(start - 80, 0) : start][::-1])
        is_argument = owner and owner[2] and member[2] != ";"
        if owner and (is_argument or owner[2] == "&" or member[2] in "(."):
            found.add((owner[1][::-1], member[1]))
    return sorted(found)


@query
def names_in_defaults(_: Parser, file: SourceFile) -> list[str]:
    """Those that may be all of the default value of a pointer or a reference."""
    code, matches = file.code, _DEFAULT.finditer(file.code)
    return sorted(
        {m[1] for m in matches if _INDIRECT.search(code, max(m.start() - 60, 0), m.start())}
    )


@query
def names_in_pointers(parser: Parser, file: SourceFile) -> list[str]:
    """Those in the initializers of what may be pointers in device memory."""
    code, words, found = file.code, parser.shared(_memory_words), set()
    for match in _POINTER_VALUE.finditer(code):
        head = code[statement_start(code, match.start(), 0) : match.start()]
        if not words.isdisjoint(NAMES.findall(head)):
            found.update(NAMES.findall(match[1]))
    return sorted(found)


def _memory_words(parser: Parser) -> set[str]:
    spaces = ("__device__", "__constant__")
    return {*spaces, *parser.macros.leading_to(spaces)}


@query
def device_code_with_object(
    parser: Parser, file: SourceFile, name: str, is_scalar: bool
) -> Iterator[tuple[Declaration, bool]]:
    """Each function that has device code, and whether a macro or a qualifier may hide the name."""
    for segment, by_macro in _segments(parser, file, name, is_scalar):
        if not _may_have_device_code(parser, segment):
            continue
        text, span = segment.view.text, (_start_of_code(segment), segment.end)
        for function in parser.declarations(segment):
            is_code = function.kind == "function" and function.is_definition
            if not is_code or _is_always_evaluated(function):
                continue
            if device_targets(function) or _may_have_device_lambda(parser, segment):
                is_qualified = re.compile(rf"::\s*{re.escape(name)}\b").search(text, *span)
                yield function, by_macro or is_qualified is not None


@query
def statics_before_device_lambdas(
    parser: Parser, file: SourceFile
) -> Iterator[tuple[Declaration, int]]:
    """The functions that may have a static array and a device lambda, and where that starts."""
    marks = {"__device__", *parser.macros_with(file, "__device__")}
    for name in sorted(set(_STATIC_ARRAY.findall(file.code))):
        for segment in parser.segments_with(file, name):
            is_wanted = not segment.opens and segment.has_in_body("static")
            if is_wanted and _may_have_device_lambda(parser, segment):
                starts = [token.start for token in segment.body_tokens() if token.text in marks]
                functions = (d for d in parser.declarations(segment) if d.kind == "function")
                yield from ((function, start) for function in functions for start in starts[:1])


@query
def has_object_use(parser: Parser, file: SourceFile, name: str) -> Iterator[bool]:
    """Whether any use of a scalar is other than plainly one of its value."""
    if parser.macros_with(file, name):
        yield True
        return
    for segment in parser.segments_with(file, name):
        texts = [
            "",
            "",
            "",
            *(t.text for t in segment.head_tokens() + segment.body_tokens()),
            "",
            "",
        ]
        uses = (index for index, text in enumerate(texts) if text == name)
        if not all(_is_value(texts, index) for index in uses):
            yield True
            return


def _is_value(texts: list[str], at: int) -> bool:
    start = at
    while texts[start - 1] == "::":
        start -= 2 if is_name(texts[start - 2]) else 1
    earlier, before, after, later = *texts[start - 2 : start], *texts[at + 1 : at + 3]
    is_declared = after in ("=", "{") and is_name(before)
    is_copied = before == "=" and after == ";" and texts[start - 3] in _NUMBERS
    is_with_number = before != "&" and (
        (before in _ARITHMETIC and earlier[:1].isdigit())
        or (after in _ARITHMETIC and later[:1].isdigit())
    )
    is_template_argument = before in ("<", ",") and after == ">" and later in ("(", "::", "{", ";")
    return is_declared or is_copied or is_with_number or is_template_argument


def macros_with_object(parser: Parser, name: str, is_scalar: bool) -> set[str]:
    users = parser.macros.using(name)
    found = {m.name for m in users if _has_object_syntax(name, is_scalar, m.text, 0, len(m.text))}
    return found | parser.macros.leading_to(found)


def _segments(
    parser: Parser, file: SourceFile, name: str, is_scalar: bool
) -> Iterator[tuple[Segment, bool]]:
    by_macro = bool(parser.used_in(file, parser.shared(macros_with_object, name, is_scalar)))
    if by_macro or _has_object_syntax(name, is_scalar, file.code, 0, len(file.code)):
        words = (name, *parser.macros_with(file, name))
        for segment in parser.outline(file).segments_with(words):
            is_written = not _is_parameter(name, segment) and _has_object_syntax(
                name, is_scalar, segment.view.text, _start_of_code(segment), segment.end
            )
            if by_macro or is_written:
                yield segment, by_macro


def _is_always_evaluated(function: Declaration) -> bool:
    """By the compiler, as a constexpr function is that has no input."""
    has_object = (function.owner or function.qualifiers) and not function.may(Specifier.STATIC)
    return function.may(Specifier.CONSTEXPR) and not function.parameters and not has_object


def _start_of_code(segment: Segment) -> int:
    """A constructor's starts with its member initializers."""
    initializers = _INITIALIZERS.search(segment.view.text, segment.start, segment.body)
    return initializers.end() if initializers else segment.body


def _device_words(parser: Parser) -> set[str]:
    return {*DEVICE_WORDS, *parser.macros.leading_to(DEVICE_WORDS)}


def _may_have_device_code(parser: Parser, segment: Segment) -> bool:
    words = parser.shared(_device_words)
    head = NAMES.findall(segment.view.text, segment.start, segment.body)
    is_marked = segment.is_expanded or not words.isdisjoint(head)
    is_pasted = not parser.macros.expanding_to("##").isdisjoint(head)
    return is_marked or is_pasted or _may_have_device_lambda(parser, segment)


def _may_have_device_lambda(parser: Parser, segment: Segment) -> bool:
    macros = parser.macros_with(segment.view.file, "__device__")
    return any(map(segment.has_in_body, ("__device__", *macros)))


def _is_parameter(name: str, segment: Segment) -> bool:
    """Whether the head declares a parameter of this name, and the body never qualifies it."""
    text = segment.view.text
    pattern = rf"[\w>*&]\s+[*&]*{re.escape(name)}\s*[,)]"
    start = _start_of_code(segment)
    head, body = text[segment.start : start], text[start : segment.end]
    return name in head and f"::{name}" not in body and re.search(pattern, head) is not None


def _has_object_syntax(name: str, is_scalar: bool, text: str, start: int, limit: int) -> bool:
    """Any mention counts, but that of a scalar which is plainly only read."""
    for end in find_word(text, name, start, limit):
        if not is_scalar:
            return True
        before = text[max(end - len(name) - 80, 0) : end - len(name)].rstrip()
        if before.endswith("::"):
            before = _QUALIFIERS.sub("", before).rstrip()
        arguments = _TEMPLATE_ARGUMENTS.match(text, end)
        last = arguments.end() if arguments else end
        after = text[last : last + 40].lstrip()
        if not _is_plainly_read(before, after):
            return True
    return False


def _is_plainly_read(before: str, after: str) -> bool:
    if after.startswith((".", "[", "(")) or (
        before.endswith("&") and not _NUMBER_BEFORE.search(before)
    ):
        return False
    is_declared = after.startswith(("=", "{")) and not after.startswith("==")
    is_template_argument = before.endswith(("<", ",")) and _ENDS_ARGUMENTS.match(after)
    if is_declared or is_template_argument:
        return True
    # An operator between two numbers is built in.
    if after.startswith(_ENDS_OPERAND):
        return bool(_NUMBER_BEFORE.search(before) or _NUMBER_DECLARED.search(before))
    return before.endswith(_STARTS_OPERAND) and _NUMBER_AFTER.match(after) is not None
