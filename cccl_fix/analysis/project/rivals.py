"""The sources that no program can hold both of, since they define the same function."""

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import defines_function
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.tokens import is_name, spell

_Spelling = tuple[tuple[str, ...], ...]
"""The words of a function's name, of its qualifiers, and of each parameter's type."""


def define_one_symbol(model: Model, first: SourceFile, second: SourceFile) -> bool:
    """It is spelled alike in both, and each source means the same by those words."""
    common = model.shared(_defined_in, first) & model.shared(_defined_in, second)
    return any(_own_types(model, first, s) == _own_types(model, second, s) for s in sorted(common))


def _defined_in(model: Model, source: SourceFile) -> set[_Spelling]:
    found = model.reader.ask(source, queries.external_definitions())
    functions = (d for d in found if defines_function(d) and d.type.name and d.presence.usually)
    strong = (d for d in functions if all(t.text.strip("_") != "weak" for t in d.tokens))
    return set(map(_spelling, strong))


def _spelling(function: Declaration) -> _Spelling:
    # Even the result may choose among a template's specializations.
    head = tuple(token.text for token in function.tokens) if function.template else ()
    qualifiers = ("const" if function.is_const_method else "", function.ref_qualifier)
    types = (parameter.type.words for parameter in function.parameters)
    return ((function.qualified_name, *qualifiers), head, *types)


def _own_types(model: Model, source: SourceFile, spelling: _Spelling) -> set[str]:
    """The source's own aliases among the words."""
    words = sorted({word for part in spelling[1:] for word in part if is_name(word)})
    found = (d for word in words for d in model.reader.named(word, "type", within=source.bit))
    return {spell(each.tokens) for each in found if each.kind == "alias"}
