"""Makes a class's set-up and launches use one address of a kernel, in every source."""

from cccl_fix.analysis.kernels.fix_groups import Split
from cccl_fix.analysis.kernels.names import why_ambiguous
from cccl_fix.analysis.safety.never_safe import hazards_of_one_address
from cccl_fix.facts import code
from cccl_fix.facts.code import Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.edits import NoFixError, Span, above_comments, indentation, starts_line
from cccl_fix.rewrite.placement import extent_of


def keep_one_address(builder: FixBuilder, split: Split) -> str:
    """The address goes in a static that is not const, so that no compiler folds it."""
    model, kernel = builder.model, split.kernel
    owner = model.lookup.class_of(split.function)
    if split.function.kind == "variable":
        raise NoFixError(
            "a variable's initializer runs once for the program; configure in a method"
        )
    if owner is None:
        raise NoFixError("a function of its sequence cannot be `static`")
    methods = [d for d in model.reader.members(owner) if d.kind == "function"]
    uses = [
        (method, definition, name)
        for method in methods
        for definition in model.lookup.entity(method).definitions
        for name in model.reader.body(definition).names
        if kernel in model.kernels.named_by(name, definition)
    ]
    if len(uses) < 2:
        raise NoFixError("its class does not name the kernel for the launch")
    spellings = {_spelling(builder, name, definition, owner) for _, definition, name in uses}
    if len({tuple(t.text for t in name.unqualified) for _, _, name in uses}) > 1:
        raise NoFixError("its class names several instances of the kernel")
    if reason := why_ambiguous(uses[0][2], [kernel], None):
        raise NoFixError(reason)
    if any(parameter.has_default for parameter in kernel.first.parameters):
        raise NoFixError("a launch through an address cannot use the kernel's default arguments")
    accessor = f"{kernel.first.name}_address"
    if model.lookup.members([owner], accessor):
        raise NoFixError(f"its class has a member `{accessor}` already")
    for _, definition, name in uses:
        builder.replace(_with_ampersand(builder, name, definition), f"{accessor}()")
    _define(builder, uses[0][0], accessor, max(sorted(spellings), key=len))
    builder.hazards += hazards_of_one_address()
    return f"keep the kernel's address in `{accessor}()`"


def _spelling(builder: FixBuilder, name: Name, function: Declaration, owner: Declaration) -> str:
    if function.generator or any(token.macro for token in name.tokens):
        raise NoFixError("a macro writes the kernel's name")
    body = builder.model.reader.body(function)
    local = {v.name for v in (*body.locals, *body.parameters)} | set(body.aliases)
    local |= function.template_names - owner.template_names
    if word := next((token.text for token in name.tokens if token.text in local), None):
        raise NoFixError(f"the kernel's name uses `{word}`, which the class does not see")
    return " ".join(function.file.code[name.tokens[0].start : name.tokens[-1].end].split())


def _with_ampersand(builder: FixBuilder, name: Name, function: Declaration) -> Span:
    file, start = function.file, name.tokens[0].start
    before = file.code[function.token.start : start].rstrip()
    if before.endswith("&") and not before.endswith("&&"):
        start = function.token.start + len(before) - 1
    elif any(
        isinstance(access, code.Address) and access.of is name
        for access in builder.model.reader.body(function).accesses
    ) and before.endswith("("):
        raise NoFixError("the kernel's address is taken in a way that a call cannot replace")
    return Span(file, start, name.tokens[-1].end)


def _define(builder: FixBuilder, before: Declaration, accessor: str, kernel: str) -> None:
    file, start, _, in_macro = extent_of(before)
    if in_macro or file.conditions_at(start) - file.conditions_at(before.lineage()[1].token.start):
        raise NoFixError("its first use stands in a macro or under an #if")
    hidden = builder.macro("hidden", file, start)
    lines = [
        f"{hidden} static auto {accessor}() {{",
        f"  static auto address = &{kernel};",
        "  return address;",
        "}",
    ]
    builder.silence(file, start)
    if starts_line(file, start):
        text = "".join(f"{indentation(file, start)}{line}\n" for line in lines)
        builder.insert(file, above_comments(file, start), f"{text}\n", rank=-15)
    else:
        builder.insert(file, start, " ".join([*map(str.strip, lines), ""]), rank=-15)
