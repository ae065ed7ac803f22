"""The edits that the rules about constants share."""

from cccl_fix.analysis.constants import in_device_memory, stays_internal
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import NoFixError, Span, line_after, logical_line_start, removal
from cccl_fix.rewrite.placement import lone_specifier, specifier_place, written_specifier
from cccl_fix.source.targets import DEVICE_RDC, HOST_RDC
from cccl_fix.source.tokens import Macro


def replaceable(constant: Declaration, *traits: Trait) -> list[Span]:
    """Where the constant spells these traits."""
    if constant.shares_specifiers:
        raise NoFixError("it shares its declaration with another variable")
    spans = []
    for trait in traits:
        if specifier := written_specifier(constant, trait):
            span = lone_specifier(constant, trait)
            if span is None:
                raise NoFixError(
                    f"`{specifier.first.text}` makes it {trait.name.lower()}, among other things"
                )
            spans.append(span)
    return spans


def put_in_place_of(builder: FixBuilder, constant: Declaration, suffix: str, *traits: Trait) -> str:
    """Writes a generated macro, and takes out the keywords that it must not stand beside."""
    spans = replaceable(constant, *traits)
    if constant.generator:
        refuse_other_uses(builder, constant.generator)
    place = specifier_place(constant)
    spelling = builder.generated(suffix, *place)
    if spans:
        builder.replace(spans[0], spelling)
        builder.edits += map(removal, spans[1:])
    else:
        builder.insert(*place, f"{spelling} ")
    return spelling


def refuse_other_uses(builder: FixBuilder, macro: Macro) -> None:
    """A macro can gain `inline` only if every use is at namespace scope."""
    reader = builder.model.reader
    for segment in reader.segments_mentioning(macro.name):
        if segment.has_in_body(macro.name) and not segment.opens:
            raise NoFixError("it is also used inside a function, where `inline` is not allowed")
    for use in reader.written_by(macro):
        if use.owner:
            raise NoFixError(f"it is also used for the member `{use.qualified_name}`")


def inline_macro_under_rdc(builder: FixBuilder, macro: Macro, uses: list[Declaration]) -> None:
    """Puts the #define in the #else of a new one, which adds `inline` and drops `static`."""
    file, directive = macro.file, macro.directive
    start = logical_line_start(file, directive.start)
    words = ["inline"]
    if any(in_device_memory(use) & HOST_RDC for use in uses):
        # The host pass registers it, so it would become an exported symbol.
        words.append(builder.macro("hidden", file, start))
        if any(stays_internal(builder.model, use) for use in uses):
            builder.hazards.append("nvcc warns about the attribute on a use that stays internal")
    for token in macro.body:
        traits = builder.model.reader.specifier_macros.traits(token, file)
        if traits and traits.maybe(Trait.STATIC) & DEVICE_RDC:
            raise NoFixError(f"`{token.text}` makes it static")
    body = file.code[macro.body_start : directive.end].split()
    if '"' in "".join(body):
        body = (
            file.written(macro.body[0].start, macro.body[-1].end)
            .replace("\\\r\n", " ")
            .replace("\\\n", " ")
            .split()
        )
    words += [word for word in body if word != "static"]
    rdc = (
        builder.spelling.rdc_test(file, start)
        or "(defined(__CUDACC_RDC__) || defined(__CLANG_RDC__))"
    )
    hash_mark = file.written(start, directive.text_start).removesuffix("define")
    nested = hash_mark + "  " * (hash_mark.strip() != hash_mark or not directive.arm)
    lines = (
        f"{hash_mark}if {rdc} && defined(__cpp_inline_variables) && !defined(_NVHPC_CUDA)",
        f"{nested}define {macro.name} {' '.join(words)}",
        f"{hash_mark}else",
    )
    builder.insert(file, start, "\n".join(lines) + "\n", rank=1)
    if nested != hash_mark:
        builder.insert(file, directive.text_start - len("define"), "  ", rank=2)
    builder.edits.append(line_after(file, directive.end, f"{hash_mark}endif", rank=-1))
