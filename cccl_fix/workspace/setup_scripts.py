"""The flags of a setup.py that builds one CUDA extension. It is parsed, and never run."""

import ast
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator

from cccl_fix.workspace.build_options import Setting, brings_the_stub_flag, settings_in_flags

_Guards = frozenset[tuple[ast.If, bool]]
"""The `if` statements around a node, each with whether it is in the first arm."""

_EXTENSION = "CUDAExtension"
_VERSION_TEST = re.compile(r"(?i:major|version).* >= \D*(\d+)(?:(?:, |\.)(\d+))?\D*")
_HAS_VERSION = re.compile(r"[\w.]*(?i:version)[\w.]*(?: is not None)?")


def extension_settings(script: bytes, source: str) -> list[Setting] | None:
    """None if the script has no CUDA extension. Nothing is certain if it has several."""
    nodes = _nodes(script) if _EXTENSION.encode() in script else []
    extensions = [g for n, g in nodes if isinstance(n, ast.Name) and n.id == _EXTENSION]
    if not extensions:
        return None
    strings = [(n.value, g) for n, g in nodes if isinstance(n, ast.Constant)]
    texts = [(text, guards) for text, guards in strings if isinstance(text, str)]
    names = {os.path.basename(text) for text, _ in texts}
    if not _makes_one([node for node, _ in nodes]) or names.isdisjoint(
        ("*.cu", os.path.basename(source))
    ):
        return []
    return [
        setting._replace(is_certain=_always_holds(setting, guards - extensions[0]))
        for text, guards in texts
        if text.startswith("-")
        for setting in settings_in_flags(text)
    ]


def _makes_one(nodes: list[ast.AST]) -> bool:
    """A loop, an alias or a helper that is used twice makes several from one mention."""
    mentions = Counter(
        n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    )
    makers = [_EXTENSION]
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(alias)], ast.Name(name)) if name == _EXTENSION:
                makers.append(alias)
            case ast.FunctionDef(name) if _mentions(node, [_EXTENSION]):
                makers.append(name)
    loops = (node for node in nodes if isinstance(node, ast.For | ast.While | ast.ListComp))
    is_repeated = any(_mentions(loop, makers) for loop in loops)
    return not is_repeated and all(mentions[name] <= 1 for name in makers)


def _mentions(node: ast.AST, names: list[str]) -> bool:
    return any(isinstance(each, ast.Name) and each.id in names for each in ast.walk(node))


def _always_holds(setting: Setting, guards: _Guards) -> bool:
    return all(
        setting.option == "shared stubs" and is_first_arm and _tests_version(statement.test)
        for statement, is_first_arm in guards
    )


def _tests_version(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return all(map(_tests_version, test.values))
    text = ast.unparse(test)
    if match := _VERSION_TEST.search(text):
        return brings_the_stub_flag(".".join(filter(None, match.groups())))
    return _HAS_VERSION.fullmatch(text) is not None


def _nodes(script: bytes) -> list[tuple[ast.AST, _Guards]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_walk(ast.parse(script), frozenset()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _walk(node: ast.AST, guards: _Guards) -> Iterator[tuple[ast.AST, _Guards]]:
    """A flag in a conditional expression is left out, as one that a build may lack."""
    yield node, guards
    for child in ast.iter_child_nodes(node):
        if isinstance(node, ast.If):
            yield from _walk(child, guards | {(node, child in node.body)})
        elif not isinstance(node, ast.IfExp):
            yield from _walk(child, guards)
