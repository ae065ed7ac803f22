"""Adds an #include, where it can among those of its kind."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.libraries import Libraries, Library
from cccl_fix.findings import Edit
from cccl_fix.preprocess.directives import Directive
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.includes import Include
from cccl_fix.rewrite.directives import above, below, opening_directives
from cccl_fix.rewrite.edits import above_comments, edit, line_after
from cccl_fix.rewrite.slots import top_of

INCLUDE_RANK = -200


class _Line(NamedTuple):
    name: str
    """With its quotes."""
    directive: Directive


def include_edit(model: Model, file: SourceFile, path: str) -> Edit:
    """Below the file's last opening include of the project's own, on which the header may rely."""
    graph, owner = model.graph, model.project.roles.owner
    line = f"#include {model.shared(Libraries).header_name(file, path)}"
    top = top_of(model, file)
    own = (i for i in graph.of.get(file, ()) if i.target and owner(i.target.path) == owner(path))
    ends = {graph.place(include).directive.end for include in own}
    anchors = [d.end for d in opening_directives(file) if d.end in ends and d.end < top.offset]
    return (
        line_after(file, anchors[-1], line, INCLUDE_RANK)
        if anchors
        else top.add(line, INCLUDE_RANK)
    )


def include_in_order(model: Model, file: SourceFile, path: str) -> Edit:
    """For a header that may come first. It goes where the file, or else its library, has such."""
    libraries, lines = model.shared(Libraries), _last_includes(model, file)
    if not lines:
        return include_edit(model, file, path)
    name = libraries.header_name(file, path)
    text, kind = f"#include {name}", _kind(name)
    if kin := [line for line in lines if _kind(line.name) == kind]:
        names = [line.name for line in kin]
        if names != sorted(names) or names[-1] < name:
            return line_after(file, kin[-1].directive.end, text, INCLUDE_RANK)
        start = above_comments(file, next(x.directive.start for x in kin if x.name >= name))
        return edit(file, start, start, f"{text}\n", INCLUDE_RANK)
    order = model.shared(_order_of_kinds, libraries.holding(file))
    others = {_kind(line.name) for line in lines}
    if sum(order[kind, other] - order[other, kind] for other in others) > 0:
        return above(file, lines[0].directive, text, INCLUDE_RANK)
    return below(file, lines[-1].directive, text, INCLUDE_RANK)


def _last_includes(model: Model, file: SourceFile) -> list[_Line]:
    """The opening includes that no other directive follows."""
    graph, top = model.graph, top_of(model, file).offset
    names = {graph.place(i).directive.start: _spelled(i) for i in graph.of.get(file, ())}
    lines: list[_Line] = []
    for directive in (each for each in file.directives if each.end <= top):
        if directive.start in names:
            lines.append(_Line(names[directive.start], directive))
        else:
            lines.clear()
    return lines


def _spelled(include: Include) -> str:
    return f'"{include.name}"' if include.is_quoted else f"<{include.name}>"


def _kind(name: str) -> str:
    """Such as `<thrust/`. Names in quotes are of one kind, and so are those with no folder."""
    return name[: name.index("/") + 1] if name[0] == "<" and "/" in name else name[0]


def _order_of_kinds(model: Model, library: Library) -> Counter[tuple[str, str]]:
    """How many of its files start to include the one kind before the other."""
    order: Counter[tuple[str, str]] = Counter()
    for file in model.graph.members(model.shared(Libraries).files_of(library)):
        kinds = (_kind(_spelled(include)) for include in model.graph.of[file])
        order.update(combinations(dict.fromkeys(kinds), 2))
    return order
