"""Declarations, by the words in them and by the class that holds them."""

import re
from collections.abc import Iterator

from cccl_fix.extract.outline import Segment
from cccl_fix.extract.parser import Parser
from cccl_fix.extract.query import query, query_about
from cccl_fix.facts.declarations import Declaration, Problem
from cccl_fix.facts.spaces import is_host_code
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import is_name, word_of

KERNEL_WORDS = ("__global__", "global")
"""The keyword, and the attribute that it stands for."""
DEVICE_WORDS = ("__device__", "device", *KERNEL_WORDS)
"""Those by which code can be marked for the device."""
_END_OF_FUNCTION_HEAD = re.compile(r"\)\s*+(?:const\s*+)?(?:noexcept\s*+)?\Z")


@query
def mentioning(parser: Parser, file: SourceFile, word: str, in_head: bool) -> Iterator[Declaration]:
    """Those that have the word, written or through a macro."""
    return parser.all_declarations(parser.segments_with(file, word, in_head=in_head))


@query
def variables_with(parser: Parser, file: SourceFile, word: str) -> Iterator[Declaration]:
    segments = parser.segments_with(file, word)
    found = parser.all_declarations(s for s in segments if not _is_plainly_function(s))
    return (declaration for declaration in found if declaration.kind == "variable")


def _is_plainly_function(segment: Segment) -> bool:
    """Only a lambda, which comes after `[`, has a block after its parameters too."""
    head = segment.view.text[segment.start : segment.body]
    has_block = segment.body < segment.end - 1 and not segment.prefix
    return has_block and "[" not in head and _END_OF_FUNCTION_HEAD.search(head[-80:]) is not None


@query
def kernels(parser: Parser, file: SourceFile) -> Iterator[Declaration]:
    marked = (parser.segments_with(file, word, in_head=True) for word in KERNEL_WORDS)
    for segment in dict.fromkeys(segment for segments in marked for segment in segments):
        functions = (d for d in parser.declarations(segment) if d.kind == "function")
        if not (found := [d for d in functions if d.may(Specifier.KERNEL)]):
            parser.note_unreadable(segment, "__global__")
        yield from found


@query
def host_code_with(parser: Parser, file: SourceFile, word: str) -> Iterator[Declaration]:
    return host_functions(parser, file, word)


def host_functions(parser: Parser, file: SourceFile, word: str) -> Iterator[Declaration]:
    """Those whose bodies may have the word."""
    has_statements = word.startswith(("<<<", "cuda")) and parser.is_included_in_block(file)
    for segment in parser.segments_with(file, word, with_block=not has_statements):
        declarations = parser.declarations(segment)
        if has_statements:
            reason = f"cannot follow `{word}` in a file that is included inside a function"
            parser.problems.append(Problem(segment.last_token().start, reason, word))
        elif not declarations:
            parser.note_unreadable(segment, word)
        for function in filter(is_host_code, declarations):
            is_own_name = word in (function.name, *function.qualifiers)
            delegates = is_own_name and any(token.text == word for token in function.initializer)
            if not is_own_name or delegates or segment.has_in_body(word):
                yield function


@query
def written_by(
    parser: Parser, file: SourceFile, home: str, name: str, ordinal: int
) -> Iterator[Declaration]:
    """The declarations that a macro generates."""
    macro = parser.macros.events[name][parser.project.by_key[home]][ordinal]
    # Expansion leaves no trace of its name, so its own words stand in.
    own = (token.text for token in macro.body if token.text not in (macro.parameters or ()))
    uses = [name, *parser.macros_with(file, name)]
    segments = (
        segment
        for segment in parser.heads_with(file, [*uses, *filter(is_name, own)], [""])
        if segment.is_expanded or any(segment.has_in_head(use) for use in uses)
    )
    return (d for d in parser.all_declarations(segments) if d.generator is macro)


@query
def top_level(parser: Parser, file: SourceFile, prefix: str) -> Iterator[Declaration]:
    """Those outside the file's own classes whose names start with the prefix."""
    found = parser.all_declarations(parser.outline(file).top_level)
    return (declaration for declaration in found if declaration.name.startswith(prefix))


@query_about
def members(parser: Parser, owner: Declaration, name: str) -> Iterator[Declaration]:
    """What a class declares: all of it, or what has this name."""
    scope, outline = parser.segment_of(owner).opens, parser.outline(owner.file)
    if scope is None:
        return
    word = name and word_of(name)
    for segment in outline.members_with(scope, word):
        if not word or segment.prefix or segment.is_macro_call or segment.has_in_head(word):
            yield from (d for d in parser.declarations(segment) if name in ("", d.name))


@query_about
def may_bring_in(parser: Parser, owner: Declaration, name: str) -> Iterator[bool]:
    """Whether a class may have a using-declaration for this member of a base."""
    scope, macros = parser.segment_of(owner).opens, parser.macros_with(owner.file, "using")
    for member in parser.outline(owner.file).members(scope) if scope else ():
        is_using = member.has_in_head("using") or any(t.text == "using" for t in member.prefix)
        is_named = member.prefix or member.has_in_head(word_of(name))
        if (is_using and is_named) or any(map(member.has_in_head, macros)):
            yield True
            return


@query_about
def other_views(parser: Parser, owner: Declaration) -> Iterator[Declaration]:
    """The same class, as the file's other views show it."""
    if len(parser.outline(owner.file).views) > 1:
        segments = parser.segments_with(owner.file, owner.name, in_head=True)
        found = parser.all_declarations(segment for segment in segments if segment.opens)
        yield from (d for d in found if d is not owner and d.token.start == owner.token.start)


@query
def is_included_in_other_scopes(parser: Parser, file: SourceFile) -> Iterator[bool]:
    """Whether an #include gives its declarations a linkage or class that they were not read in."""
    scopes = [] if parser.enclosing(file) else parser.scopes_included_in(file)
    around = (each for scope in scopes if scope for each in scope.lineage())
    if any(each.kind == "class" or not each.name for each in around):
        yield True
