"""Discovers the rules in codemods/."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from cccl_fix import codemods
from cccl_fix.rule import Rule


@cache
def all_rules() -> dict[str, Rule]:
    modules = (
        import_module(f"{codemods.__name__}.{m.name}") for m in iter_modules(codemods.__path__)
    )
    rules: list[Rule] = [module.RULE for module in modules if hasattr(module, "RULE")]
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}
