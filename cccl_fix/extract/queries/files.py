"""What a file says as a whole: who may compile it, and how it is laid out."""

import re
from collections.abc import Iterator

from cccl_fix.extract.extents import lines_of, mark
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query
from cccl_fix.extract.words import find_word
from cccl_fix.facts.declarations import Mark
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import NVCC, PLAIN_CXX

_ONLY_NVCC = ("<<<", "threadIdx", "blockIdx", "__syncthreads")
_ONLY_CXX = re.compile(
    r"\b(?:namespace|class)\s+\w|\btemplate\s*<|(?<![\w\[])\w+::\w|<<<|\bthreadIdx\b"
)
_CXX_HEADER = re.compile(r"""\s*(?:<\w+>|[<"][^>"]*\.(?:cuh|hpp|hxx)[>"])""")
_CODE = re.compile(r"\S")
_FIRST_RELEASE_NAME = re.compile(rb"_12_0\b")
_OF_THE_DRIVER = re.compile(
    r"\b(?:CU[a-z]\w*|CU_[A-Z]\w*|cu[A-Z]\w*|CUDA_\w+|CUDAAPI|cuuint\w+|cudaError_enum)\b"
)
_CUDA_13 = re.compile(r"\b13(0[0-9]0)?\b")


@query
def needs_nvcc(parser: Parser, file: SourceFile) -> Iterator[bool]:
    """Whether a plain compiler would meet a launch, device code or an #error in it."""
    preprocessor = parser.preprocessor
    errors = (d for d in file.directives if d.kind == "error") if file.mentions("error") else ()
    # Other #errors guard against a wrong order of includes, or an old compiler.
    offsets = [d.start for d in errors if not preprocessor.presence(file, d.arm).usually & NVCC]
    for word in filter(file.mentions, _ONLY_NVCC):
        ends = find_word(file.code, word, 0, len(file.code))
        offsets += [end for end in ends if not file.is_in_directive(end)]
    if any(preprocessor.presence_at(file, at).usually & PLAIN_CXX for at in offsets):
        yield True


@query
def needs_cxx(_: Parser, file: SourceFile) -> Iterator[bool]:
    """Whether a C compiler would meet C++ in it, whatever macros it is given."""
    offsets = [m.start() for m in _ONLY_CXX.finditer(file.code)]
    offsets = [at for at in offsets if not file.is_in_directive(at)]
    includes = (directive for directive in file.directives if directive.kind == "include")
    offsets += [d.start for d in includes if _CXX_HEADER.match(file.written(d.text_start, d.end))]
    if any(not file.conditions_at(at) and not file.tests_language_at(at) for at in offsets):
        yield True


@query
def has_blocks(_: Parser, file: SourceFile) -> Iterator[bool]:
    """Whether it has braces outside directives, as a header of mere macros has not."""
    if not all(file.is_in_directive(brace.start()) for brace in re.finditer("{", file.code)):
        yield True


@query
def has_declarations(_: Parser, file: SourceFile) -> Iterator[bool]:
    if not all(file.is_in_directive(mark.start()) for mark in re.finditer("[;{]", file.code)):
        yield True


@query
def uses_in_code(_: Parser, file: SourceFile, word: str) -> Iterator[bool]:
    """As opposed to in directives only."""
    if not all(map(file.is_in_directive, find_word(file.code, word, 0, len(file.code)))):
        yield True


@query
def has_cuda_12_0_names(_: Parser, file: SourceFile) -> Iterator[bool]:
    if _FIRST_RELEASE_NAME.search(file.code.encode("latin-1") + b"".join(file.strings())):
        yield True


@query
def driver_words(_: Parser, file: SourceFile) -> list[str]:
    """Those that are spelled as the names in cuda.h are."""
    return sorted(set(_OF_THE_DRIVER.findall(file.code)))


@query
def arms_about_cuda_13(_: Parser, file: SourceFile) -> Iterator[int]:
    """By their places among the file's arms."""
    for index, arm in enumerate(file.arms):
        if any(_CUDA_13.search(other.condition) for other in arm.group):
            yield index


@query
def landmarks(_: Parser, file: SourceFile) -> Iterator[Mark | int]:
    """All but declarations that decides where a fix puts a line.

    That is each directive, where the code starts, and how many directives its end lies past.
    """
    ends = (0, *(directive.end for directive in file.directives))
    gaps = zip(ends, (*(d.start for d in file.directives), len(file.code)), strict=True)
    with_code = [i for i, gap in enumerate(gaps) if _CODE.search(file.code, *gap)]
    yield from (lines_of(file, directive.start, directive.end) for directive in file.directives)
    yield from with_code[:1] + with_code[-1:]
    if first := _CODE.search(file.code):
        yield mark(file, 0, first.start())
