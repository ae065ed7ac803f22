"""Discovers the rules in codemods/."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from cccl_fix import codemods
from cccl_fix.findings import UNANALYZED, UNUSED_SUPPRESSION
from cccl_fix.rule import Rule
from cccl_fix.workspace.config import Config, unknown_name


@cache
def all_rules() -> dict[str, Rule]:
    modules = (
        import_module(f"{codemods.__name__}.{m.name}") for m in iter_modules(codemods.__path__)
    )
    rules: list[Rule] = [module.RULE for module in modules if hasattr(module, "RULE")]
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}


def selected_rules(config: Config) -> frozenset[str]:
    """With the names under which unanalyzed code and unused suppressions are reported."""
    rules = all_rules()
    known = [*rules, UNANALYZED, UNUSED_SUPPRESSION]
    for name in (*(config.select or ()), *config.extend_select, *config.ignore):
        if name not in known:
            raise unknown_name("rule", name, known)
    defaults = [name for name, rule in rules.items() if rule.on_by_default]
    chosen = defaults if config.select is None else config.select
    return frozenset({*chosen, *config.extend_select, *known[-2:]}.difference(config.ignore))
