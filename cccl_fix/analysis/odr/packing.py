"""Where a `#pragma pack` of another file changes the layout of a header's classes."""

import re
from collections.abc import Iterator, Sequence

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration, Mark
from cccl_fix.preprocess.files import END_OF_FILE, SourceFile

_PRAGMA = r"\bpack\s*\("
_ARGUMENTS = re.compile(rf"{_PRAGMA}([^)]*)")


def packer_of(model: Model, declaration: Declaration) -> SourceFile | None:
    """A file whose pragma may be in force over a class in some translation units only."""
    if declaration.kind != "class":
        return None
    return model.shared(_packer_of_file, declaration.file)


def _packer_of_file(model: Model, header: SourceFile) -> SourceFile | None:
    graph = model.graph
    files = model.shared(_files_with_pragma)
    others = files & graph.compiled_with(header) & ~graph.reach(header) if files else 0
    return next((file for file in graph.members(others) if _packs(model, file, header)), None)


def _files_with_pragma(model: Model) -> int:
    reader = model.reader
    macros = reader.index.parser.shared(queries.macros_with_pragma, _PRAGMA)
    written = reader.files_with(["pack"]) & reader.files_with(["pragma"])
    return written | reader.files_with(["_Pragma", *macros])


def _packs(model: Model, file: SourceFile, header: SourceFile) -> bool:
    graph, pragmas = model.graph, model.reader.ask(file, queries.pragmas(_PRAGMA))
    if not pragmas:
        return False
    leading = (i for i in graph.of[file] if i.target and graph.may_see(i.target, header))
    places = [graph.place(include).start for include in leading]
    # What a header leaves in force holds for all that its includer reads next.
    places += [END_OF_FILE] if file.is_header else []
    return any(_is_packed_at(place, pragmas) for place in places)


def _is_packed_at(offset: int, pragmas: Sequence[Mark]) -> bool:
    stack = [False]
    for arguments in _arguments_before(offset, pragmas):
        if "pop" in arguments:
            stack = stack[:-1] or [False]
        elif "push" in arguments:
            stack.append(stack[-1] or len(arguments) > 1)
        else:
            stack[-1] = bool(arguments)
    return stack[-1]


def _arguments_before(offset: int, pragmas: Sequence[Mark]) -> Iterator[list[str]]:
    texts = (pragma.text for pragma in pragmas if pragma.extent.end <= offset)
    return (re.findall(r"\w+", found) for text in texts for found in _ARGUMENTS.findall(text))
