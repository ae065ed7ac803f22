"""Whether each source that includes a header has it define another specialization or overload."""

from collections.abc import Iterator
from itertools import combinations

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import is_name


def is_selected_by_sources(model: Model, definition: Declaration) -> bool:
    """Its symbol depends on a macro that is left to each source, and no two give it one value."""
    sharing, header = model.shared(Sharing), definition.file
    sources = sharing.sources(header)
    given = {macro.name for source in sources for macro in source.macros} | _demanded(header)
    selecting = sorted(given.intersection(_words_of_symbol(model, definition))) if given else []
    if not selecting:
        return False

    def values(source: SourceFile) -> list[tuple[str, str]]:
        return sorted((m.name, m.text.strip()) for m in source.macros if m.name in selecting)

    # A source that does not define a macro which the header demands gets it from its build.
    known = [s for s in sources if values(s) or _demanded(header).isdisjoint(selecting)]
    pairs = combinations(known, 2)
    return not any(values(a) == values(b) and sharing.may_be_linked(a, b) for a, b in pairs)


def _demanded(header: SourceFile) -> set[str]:
    """The macros that an #error tests for, and that the header does not define."""
    arms = (d.arm for d in header.directives if d.kind == "error" and d.arm)
    return {name for arm in arms for name in arm.group[0].names} - header.macro_names


def _words_of_symbol(model: Model, definition: Declaration) -> list[str]:
    """Those in its template arguments and parameters, through constants, aliases and macros."""
    reader, reach = model.reader, model.graph.reach(definition.file)
    head = definition.tokens[: len(definition.tokens) - len(definition.initializer)]
    texts = [token.text for token in head]
    # A return type and a default argument are no part of the symbol.
    start = texts.index((*definition.qualifiers, definition.token.text)[0])
    end = texts.index("(", start) if "(" in texts[start:] else len(texts)
    words = [*texts[start:end], *(token.macro.name for token in head[start:end] if token.macro)]
    words += (word for parameter in definition.parameters for word in parameter.type.words)

    def made_of(word: str) -> Iterator[str]:
        for macro in model.project.macros.named(word):
            yield from (token.text for token in macro.body if is_name(token.text))
        for found in reader.named(word, within=reach):
            if found.kind in ("variable", "alias") and found is not definition:
                for each in reader.ask(found.file, queries.ingredients(found)):
                    yield from (token.text for token in each.written)

    generator = definition.generator.name if definition.generator else ""
    return closure((word for word in words if is_name(word) and word != generator), made_of)
