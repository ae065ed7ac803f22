"""A variable of the global namespace has no mangled name, so its symbol can meet any other."""

from collections.abc import Iterator

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.project.c_library import C_LIBRARY
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.targets import EVERY


def hazards_of_new_symbol(model: Model, variable: Declaration) -> Iterator[str]:
    """To be shown: the symbol is mangled, or no file uses its name for anything else."""
    if "__COUNTER__" in variable.qualified_name:
        yield f"`__COUNTER__` gives `{variable.name}` another symbol in each source"
    if variable.scope or variable.template:
        return
    graph, name = model.graph, variable.name
    if name in C_LIBRARY:
        yield f"the CUDA runtime or a dependency may call the C function `{name}` by that symbol"
    # In a translation unit that has the variable, the name can mean nothing else.
    together = graph.compiled_with(variable.file)
    for other in model.reader.mentioning(name, within=~together):
        if _needs_symbol(model, other, name):
            yield f"{model.place(other)} uses the name `{name}`, which its symbol would take"
            return


def _needs_symbol(model: Model, user: Declaration, name: str) -> bool:
    if user.name == name and user.kind in ("function", "variable"):
        return _is_unmangled(user)
    if user.kind not in ("function", "variable"):
        return False
    if all(each.parts != (name,) or each.local for each in model.reader.body(user, EVERY).names):
        return False
    reach = model.graph.reach(user.file)
    meant = [d for d in model.lookup.declarations((name,), user) if d.file.bit & reach]
    return any(map(_is_unmangled, meant)) or not meant


def _is_unmangled(declaration: Declaration) -> bool:
    if declaration.is_internal or declaration.owner or declaration.template:
        return False
    if any(each.may(Specifier.EXTERN_C) for each in declaration.lineage()):
        return True
    if declaration.kind == "function":
        return not declaration.scope and declaration.file.suffix in (".c", ".h")
    is_constant = declaration.type.is_const or declaration.may(Specifier.CONSTEXPR)
    is_external = declaration.may(Specifier.EXTERN) or not is_constant
    return declaration.kind == "variable" and not declaration.scope and is_external
