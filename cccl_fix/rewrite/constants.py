"""The edits that the rules about constants share."""

from cccl_fix.analysis.odr.constants import with_specializations
from cccl_fix.analysis.safety.merging import hazards_of_hiding_in_macro
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import DEVICE_RDC, HOST_RDC
from cccl_fix.preprocess.tokens import Macro
from cccl_fix.rewrite.blocks import can_share
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import NoFixError, Span, line_after, logical_line_start, removal
from cccl_fix.rewrite.placement import (
    lone_specifier,
    specifier_place,
    start_of,
    written_specifier,
)
from cccl_fix.rewrite.portability import compilers_of
from cccl_fix.rewrite.purposes import Purpose
from cccl_fix.rewrite.silencing import Silencing


def replaceable(constant: Declaration, *specifiers: Specifier) -> list[Span]:
    """Where the constant spells these specifiers."""
    if constant.shares_specifiers:
        raise NoFixError("it shares its declaration with another variable")
    spans = []
    for wanted in specifiers:
        if specifier := written_specifier(constant, wanted):
            span = lone_specifier(constant, wanted)
            if span is None:
                raise NoFixError(
                    f"`{specifier.first.text}` makes it {wanted.name.lower()}, among other things"
                )
            spans.append(span)
    return spans


def put_in_place_of(
    builder: FixBuilder, constant: Declaration, purpose: Purpose, *specifiers: Specifier
) -> str:
    """Writes a macro, and takes out the keywords that it must not stand beside."""
    declarations = with_specializations(builder.model, constant)
    spellings = [_put_in_place_of(builder, d, purpose, specifiers) for d in declarations]
    return spellings[0]


def _put_in_place_of(
    builder: FixBuilder, constant: Declaration, purpose: Purpose, specifiers: tuple[Specifier, ...]
) -> str:
    spans = replaceable(constant, *specifiers)
    if constant.generator:
        refuse_other_uses(builder, constant.generator)
    place = specifier_place(constant)
    spelling = builder.macro(purpose, *place)
    if constant.template and specifiers:
        # nvcc warns about a hidden instance that it takes to have internal linkage.
        builder.silence(*start_of(constant))
    if spans:
        builder.replace(spans[0], spelling)
        builder.edits += map(removal, spans[1:])
    else:
        builder.insert(*place, f"{spelling} ")
    return spelling


def use_own_constant_macro(
    builder: FixBuilder, constant: Declaration, is_inline: bool
) -> str | None:
    place = specifier_place(constant)
    spelling = builder.spelling.own_macro("global_constant", *place)
    constexpr = lone_specifier(constant, Specifier.CONSTEXPR)
    if not spelling or not constexpr or constant.shares_specifiers or constant.template:
        return None
    if not is_inline:
        # Such a macro makes it inline on the host, where it must not become an exported symbol.
        hidden = builder.spelling.own_macro("hidden", *place)
        if not hidden or builder.model.shared(Silencing).still_on(*place, is_kernel=False):
            return None
        spelling = f"{hidden} {spelling}"
    builder.edits += map(removal, replaceable(constant, Specifier.STATIC, Specifier.INLINE))
    builder.replace(constexpr, spelling)
    return spelling


def refuse_other_uses(builder: FixBuilder, macro: Macro) -> None:
    """A macro can gain `inline` only if every use is at namespace scope."""
    reader = builder.model.reader
    if any(reader.with_word(queries.is_used_in_function(macro.name), macro.name)):
        raise NoFixError("it is also used inside a function, where `inline` is not allowed")
    for use in reader.written_by(macro):
        if use.owner:
            raise NoFixError(f"it is also used for the member `{use.qualified_name}`")


def inline_macro_under_rdc(builder: FixBuilder, macro: Macro, uses: list[Declaration]) -> None:
    """Puts the #define in the #else of a new one, which adds `inline` and drops `static`."""
    file, directive = macro.file, macro.directive
    start = logical_line_start(file, directive.start)
    compilers = compilers_of(builder.model, file)
    words, tests = ["inline"], can_share(compilers, builder.spelling.rdc_test(file, start) or "")
    if builder.model.project.preprocessor.presence(file, directive.arm).maybe & HOST_RDC:
        # The host pass would make it an exported symbol.
        hidden = builder.spelling.own_macro("hidden", file, start)
        words.append(hidden or '__attribute__((visibility("hidden")))')
        tests += [] if hidden else ["defined(__ELF__)"]
        if any(use.template for use in uses):
            builder.silence(file, start)
        builder.hazards += hazards_of_hiding_in_macro(builder.model, uses)
    for token in macro.body:
        specifiers = builder.model.reader.specifiers_of(token, file)
        if specifiers and specifiers.maybe(Specifier.STATIC) & DEVICE_RDC:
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
    hash_mark = file.written(start, directive.text_start).removesuffix("define")
    nested = hash_mark + "  " * (hash_mark.strip() != hash_mark or not directive.arm)
    lines = (
        f"{hash_mark}if {' && '.join(tests)}",
        f"{nested}define {macro.name} {' '.join(words)}",
        f"{hash_mark}else",
    )
    builder.insert(file, start, "\n".join(lines) + "\n", rank=1)
    if nested != hash_mark:
        builder.insert(file, directive.text_start - len("define"), "  ", rank=2)
    builder.edits.append(line_after(file, directive.end, f"{hash_mark}endif", rank=-1))
