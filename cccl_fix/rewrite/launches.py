"""Turns a `<<<>>>` launch into a call of a launcher."""

from cccl_fix.analysis.kernels.launchers import Launcher, own_launcher
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts import code
from cccl_fix.facts.code import Call, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.types import BUILTIN_TYPES
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.resolution import nearest
from cccl_fix.preprocess.tokens import is_name, split_at_commas
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import Span, span_of
from cccl_fix.rewrite.launcher import generated_launcher


def through_launcher(
    builder: FixBuilder, call: Call, kernels: list[Entity], function: Declaration
) -> str:
    """Gives the launcher's name."""
    assert call.launch
    file, start, _ = span_of(function.file, call.first, call.launch.opening)
    opening = span_of(function.file, call.launch.opening)
    last = span_of(function.file, call.launch.closing)
    # The three may be spaced, as in `>> >`.
    closing = Span(file, file.code.rindex(">", 0, file.code.rindex(">", 0, last.start)), last.end)
    own = own_launcher(builder.model, function, start) if file is function.file else None
    casts = _conversions(call, kernels) if own else None
    if own and casts is not None:
        return _use_own(builder, own, call, casts, start, opening, closing)
    spelling = generated_launcher(builder, file, start)
    builder.insert(file, start, f"{spelling}(")
    builder.replace(opening._replace(start=len(file.data[: opening.start].rstrip(b" "))), ", ")
    builder.replace(closing, ")")
    return spelling


def _use_own(
    builder: FixBuilder,
    own: Launcher,
    call: Call,
    casts: list[str],
    start: int,
    opening: Span,
    closing: Span,
) -> str:
    assert call.launch
    file = opening.file
    spelling = _spelling(builder.model, own, file)
    kernel = file.written(start, opening.start).strip()
    defaults = ", 0" * (4 - len(call.launch.configuration))
    builder.replace(Span(file, start, opening.end), f"{spelling}(")
    parenthesis = file.code.index("(", closing.end) + 1
    builder.replace(closing._replace(end=parenthesis), f"{defaults}).{own.method.name}({kernel}, ")
    for tokens, cast in zip(call.argument_ends, casts, strict=True):
        if cast:
            builder.insert(file, tokens[0].start, f"static_cast<{cast}>(")
            builder.insert(file, tokens[-1].end, ")")
    return spelling


def _conversions(call: Call, kernels: list[Entity]) -> list[str] | None:
    """The cast that each argument needs, since such a launcher copies arguments as they are.

    None if a parameter's type cannot be spelled at the launch.
    """
    if len(kernels) != 1 or not isinstance(call.callee, Name):
        return None
    kernel = kernels[0].first
    given = split_at_commas(call.callee.template_arguments or [])
    values = {
        p.name: [t.text for t in tokens]
        for p, tokens in zip(kernel.template_parameters, given, strict=False)
    }
    if len(kernel.parameters) != len(call.arguments):
        return None
    casts = []
    for parameter, argument in zip(kernel.parameters, call.arguments, strict=True):
        written = parameter.type
        words = [part for word in written.words for part in values.get(word, [word])]
        is_const = written.base_is_const and bool(written.pointers)
        passed = argument.local.type if isinstance(argument, Name) and argument.local else None
        if (
            passed
            and [word for word in passed.words if word != "&"] == words
            and not passed.is_pack
        ):
            casts.append("")
        elif (
            written.is_pack
            or written.name == ("auto",)
            or written.pointers > 1
            or not all(_is_spellable(w, values) for w in written.words)
        ):
            return None
        else:
            spelled = (
                "".join(f" {w}" if is_name(w) else w for w in words)
                .strip()
                .replace(":: ", "::")
                .replace("< ", "<")
            )
            casts.append(spelled.replace("*", " const*") if is_const else spelled)
    return casts


def _is_spellable(word: str, values: dict[str, list[str]]) -> bool:
    return word in values or word in BUILTIN_TYPES or word in ("*", "size_t")


def _spelling(model: Model, launcher: Launcher, file: SourceFile) -> str:
    """As the nearest code writes it, since a macro may stand for its namespace."""
    owner, method = launcher
    written: dict[SourceFile, str] = {}
    for function in model.reader.host_code_with(owner.name):
        for call in model.reader.body(function).calls:
            match call.callee:
                case code.Member(code.Call(code.Name(parts, tokens))) if parts[-1] == owner.name:
                    is_absolute = tokens[0].text == "::" or parts[:1] == owner.scope[:1]
                    if is_absolute and call.word == method.name and not tokens[-1].macro:
                        text = function.file.code[tokens[0].start : tokens[-1].end]
                        written.setdefault(function.file, "".join(text.split()))
    if written:
        spelling = written[nearest(file.path, list(written))]
        macros = model.project.macros.named(spelling.split("::")[0])
        if not macros or any(model.graph.may_see(file, macro.file) for macro in macros):
            return spelling
    return f"::{owner.qualified_name}"
