"""Gives a source the body of a kernel template."""

import os

from cccl_fix.analysis.kernels.instantiation import MissingBody, lone_set_up
from cccl_fix.analysis.kernels.relocation import Relocation
from cccl_fix.analysis.odr.header_definitions import strong_definitions
from cccl_fix.analysis.safety.never_safe import hazards_of_own_instances
from cccl_fix.analysis.sema.entities import Entity, leading
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import spell
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import (
    NoFixError,
    Span,
    above_comments,
    ends_line,
    logical_line_start,
    next_line_start,
    removal,
    starts_line,
)
from cccl_fix.rewrite.include_order import INCLUDE_RANK, include_edit
from cccl_fix.rewrite.slots import top_of

_FOR_CUDA = "#if defined(__CUDACC__) || defined(__HIPCC__)"


def drop_extern_template(builder: FixBuilder, kernel: Entity, instance: Declaration) -> str:
    span = Span(instance.file, instance.tokens[0].start, instance.last_token.end)
    if instance.is_expanded and not _is_all_of_a_macro(span, instance):
        raise NoFixError("a macro writes more than this declaration")
    _refuse_unequal_copies(builder, kernel)
    if not any(body.file.is_header or body.file is instance.file for body in kernel.definitions):
        raise NoFixError("no header has the kernel's body; move it into one first")
    following = span.file.code[span.end : span.end + 1]
    builder.edits.append(removal(span._replace(end=span.end + (following == ";"))))
    builder.hazards += hazards_of_own_instances()
    return "drop the `extern template`"


def _is_all_of_a_macro(use: Span, instance: Declaration) -> bool:
    macro = instance.tokens[0].macro
    if not macro or use.file.code[use.start : use.end].partition("(")[0].strip() != macro.name:
        return False
    return macro.body[0].text == "extern" and all(token.text != ";" for token in macro.body[:-1])


def supply_body(builder: FixBuilder, missing: MissingBody) -> str:
    kernel = missing.kernel
    _refuse_unequal_copies(builder, kernel)
    bodies = [d for d in kernel.declarations if d.is_definition]
    if len(bodies) != 1:
        raise NoFixError("it has no single body in the code read")
    if host := next((source for source in missing.sources if source.suffix != ".cu"), None):
        name = os.path.basename(host.path)
        raise NoFixError(f"a host compiler may build {name}; move the use into a CUDA source")
    builder.hazards += hazards_of_own_instances()
    if bodies[0].file.is_header:
        body, graph = bodies[0], builder.model.graph
        is_read = any(graph.may_see(source, body.file) for source in missing.sources)
        if is_read and body.file.conditions_at(body.token.start):
            raise NoFixError("its body is behind a macro that the source does not define")
        return _include(builder, bodies[0].file, missing.sources)
    declared = leading(kernel, builder.model.graph)
    if len(declared) != 1 or not declared[0].file.is_header:
        raise NoFixError("no single header declares it; put its body in one")
    return _move(builder, bodies[0], declared[0])


def _refuse_unequal_copies(builder: FixBuilder, kernel: Entity) -> None:
    model = builder.model
    homes = {d.file for d in kernel.declarations if d.is_definition and d.file.is_header}
    for special in kernel.specializations:
        if special.is_definition and special.file not in homes:
            raise NoFixError(
                f"other sources would miss the specialization at {model.place(special)}"
            )
    if function := lone_set_up(model, kernel):
        place = model.place(function)
        raise NoFixError(f"{place} configures it, and would miss the other sources' copies")


def _include(builder: FixBuilder, header: SourceFile, sources: list[SourceFile]) -> str:
    model, name = builder.model, os.path.basename(header.path)
    for file in model.graph.members(model.graph.reach(header)):
        if all(model.graph.may_see(source, file) for source in sources):
            continue
        kernels = (d for d in model.kernels.declared_in(file.bit) if d.is_definition)
        plain = [d for d in kernels if not (d.template or d.is_internal or d.may(Specifier.INLINE))]
        if once := plain or [each.declaration for each in strong_definitions(model, file)]:
            raise NoFixError(f"{name} has its body, but would define `{once[0].name}` again")
    builder.edits += (include_edit(model, s, header.path) for s in sources)
    return "include the header that has its body"


def _move(builder: FixBuilder, body: Declaration, declaration: Declaration) -> str:
    model, header = builder.model, declaration.file
    relocation = Relocation(model, body, declaration)
    if obstacle := next(relocation.obstacles(), None):
        raise NoFixError(f"its body cannot move into the header: {obstacle}")
    if declaration.parent and declaration.parent.kind == "class":
        raise NoFixError("only a class declares it; put its body in a header")
    includers = model.graph.members(model.graph.seen_by(header))
    is_for_host_too = header.suffix != ".cuh" or any(
        not file.is_header and file.suffix != ".cu" for file in includers
    )
    for include in relocation.includes():
        line = f"#include <{include.name}>"
        # A host compiler may not find a header that is no standard one, or may choke on it.
        if is_for_host_too and not include.is_system:
            line = f"{_FOR_CUDA}\n{line}\n#endif"
        builder.edits.append(top_of(model, header).add(line, INCLUDE_RANK))
    source, start = body.file, body.tokens[0].start
    comments = source.written(above_comments(source, start), start) * starts_line(source, start)
    text, end = comments + _unqualified_text(body), declaration.last_token
    # The new text follows the old directly, so that a visibility pragma encloses both.
    if is_for_host_too:
        if not ends_line(header, end.end):
            raise NoFixError("other code follows its declaration on the same line")
        builder.insert(header, end.end, f"\n\n{_FOR_CUDA}\n{text}\n#endif")
    elif not comments.strip() and spell(declaration.tokens) == spell(body.tokens):
        block = body.file.written(body.tokens[-1].end, body.last_token.end)
        builder.replace(Span(header, end.start, end.end), block)
    else:
        builder.insert(header, end.end, f"\n\n{text}")
    _cut(builder, body)
    return "move its body into the header"


def _unqualified_text(body: Declaration) -> str:
    at = body.tokens.index(body.token)
    qualifier = body.tokens[at - 2 * len(body.qualifiers)]
    file = body.file
    head = file.written(body.tokens[0].start, qualifier.start).removesuffix("::")
    return head + file.written(body.token.start, body.last_token.end)


def _cut(builder: FixBuilder, body: Declaration) -> None:
    """With its comments, a pair of visibility macros that holds nothing else, and a blank line."""
    file, start, end = body.file, body.tokens[0].start, body.last_token.end
    if not starts_line(file, start) or not ends_line(file, end):
        builder.replace(Span(file, start, end), "")
        return

    def above(offset: int) -> int:
        return logical_line_start(file, max(offset - 1, 0))

    def past(offset: int) -> int:
        return next_line_start(file, offset) or len(file.data)

    def says(line_start: int, pragma: str) -> bool:
        macros = builder.model.project.macros.named(
            file.code[line_start : past(line_start)].strip()
        )
        return any(pragma in spell(macro.body) for macro in macros)

    start, end = above_comments(file, start), past(end)
    if says(above(start), "visibility push") and says(end, "visibility pop"):
        start, end = above(start), past(end)
    if not file.data[end : past(end)].strip():
        end = past(end)
    # With a line on either side, it conflicts with a fix that would put a pair around the gap.
    kept = file.written(above(start), start) + file.written(end, past(end))
    builder.replace(Span(file, above(start), past(end)), kept)
