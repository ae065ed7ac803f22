"""The attributes that are not known to mean the same once their declaration is inline."""

import re
from collections.abc import Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.preprocess.directives import NAMES

_LIST = re.compile(r"__attribute(?:__)?\s*\(\s*\(((?:[^()]|\([^()]*\))*)|\[\s*\[([^\]]*)")
_NO_NAME = re.compile(r"\([^()]*\)|\w+\s*::")
_UNAFFECTED = frozenset(
    """nodiscard deprecated maybe_unused noreturn unused used warn_unused_result visibility abi_tag
    cold hot pure const nothrow malloc format nonnull returns_nonnull aligned always_inline flatten
    artificial nodebug exclude_from_explicit_instantiation host device global constant
    managed""".split()  # noqa: SIM905
)


def unproven_attributes(model: Model, entity: Entity) -> Iterator[str]:
    """Those that macros give it too, under any of their definitions."""

    def expansions(text: str) -> Iterator[str]:
        named = model.project.macros.named
        return (macro.text for word in NAMES.findall(text) for macro in named(word))

    heads = (" ".join(token.text for token in each.tokens) for each in entity.declarations)
    for text in closure(heads, expansions):
        for gnu, standard in _LIST.findall(text):
            names = (name.strip("_") for name in NAMES.findall(_NO_NAME.sub("", gnu or standard)))
            yield from (name for name in names if name not in _UNAFFECTED)
