"""Whether a C compiler may read a declaration. That none does today shows nothing."""

import re
from enum import Enum, auto

from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import PLAIN_CXX

_MAY_BE_C = frozenset({"", ".h", ".inc", ".inl", ".c"})
_TESTS_FOR_CXX = re.compile(r"!?\s*(defined\b)?[\s(]*__cplusplus[\s)]*(\|\|.*)?")


class Language(Enum):
    CXX = auto()
    """Something shows that no C compiler reads it."""
    ALSO_C = auto()
    """A C source includes its file, or the file provides for one."""
    UNKNOWN = auto()


def language_of(model: Model, declaration: Declaration) -> Language:
    file = declaration.file
    if _is_written_in_cxx(declaration) or _is_kept_from_c(declaration):
        return Language.CXX
    if _is_for_c(model, file):
        return Language.ALSO_C
    if file.suffix not in _MAY_BE_C or _is_device_function(model, declaration):
        return Language.CXX
    return Language.CXX if model.shared(_needs_cxx, file) else Language.UNKNOWN


def _is_written_in_cxx(declaration: Declaration) -> bool:
    if declaration.is_templated or declaration.template or declaration.qualifiers:
        return True
    return declaration.may(Specifier.CONSTEXPR) or _is_always_in_namespace(declaration)


def _is_always_in_namespace(definition: Declaration) -> bool:
    """A header for both languages opens its namespace under `#ifdef __cplusplus`, or by a macro."""
    file, at = definition.file, definition.token.start
    written = (d for d in definition.lineage()[1:] if d.name and not d.tokens[0].macro)
    return any(
        d.file.conditions_at(d.token.start) <= file.conditions_at(at)
        and (file.tests_language_at(at) or not d.file.tests_language_at(d.token.start))
        for d in written
    )


def _is_kept_from_c(declaration: Declaration) -> bool:
    """By `#ifdef __cplusplus`, or by a test for nvcc."""
    arm = declaration.file.arm_at(declaration.token.start)
    around = arm.lineage() if arm else ()
    is_for_cxx = any(each.is_formality and not each.guards for each in around)
    return is_for_cxx or not declaration.presence.maybe & PLAIN_CXX


def _is_for_c(model: Model, file: SourceFile) -> bool:
    provides = any(_TESTS_FOR_CXX.fullmatch(arm.condition) for arm in file.arms)
    return provides or any(f.suffix == ".c" for f in model.graph.members(model.graph.seen_by(file)))


def _is_device_function(model: Model, declaration: Declaration) -> bool:
    """A macro that says `__device__`, or that replaces it, may say nothing to a C compiler."""
    if declaration.kind != "function" or not declaration.has_keyword("__device__"):
        return False
    seen = model.graph.members(model.graph.reach(declaration.file))
    return all("__device__" not in file.macro_names for file in seen)


def _needs_cxx(model: Model, file: SourceFile) -> bool:
    """Itself, or a header that it always includes."""
    graph = model.graph
    return any(
        model.reader.ask(other, queries.needs_cxx())
        for other in (file, *graph.targets(file))
        if other is file or graph.surely_includes(file, frozenset(), other)
    )
