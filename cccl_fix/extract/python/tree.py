"""A parsed Python module: where its nodes stand, and which bindings reach a name."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, TypeVar

import libcst as cst
from libcst import metadata

Node = cst.CSTNode
N = TypeVar("N", bound=Node)


class Tree:
    def __init__(self, data: bytes) -> None:
        module = cst.parse_module(data)
        self.encoding = module.encoding
        self.text = data.decode(self.encoding)
        lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)", self.text)
        self._line_starts = [0, *accumulate(map(len, lines))]
        wrapper = metadata.MetadataWrapper(module, unsafe_skip_copy=True)
        self._nodes: dict[type, list[Any]] = {}
        self.parents = wrapper.resolve(metadata.ParentNodeProvider)
        self._scopes = wrapper.resolve(metadata.ScopeProvider)
        self._ranges = wrapper.resolve(metadata.PositionProvider)

    def nodes(self, kind: type[N]) -> list[N]:
        """In the order of the file."""
        if kind not in self._nodes:
            found = (node for node in self.parents if isinstance(node, kind))
            self._nodes[kind] = sorted(found, key=self.start)
        return self._nodes[kind]

    def start(self, node: Node) -> int:
        """An index in `text`."""
        return self._index(self._ranges[node].start)

    def end(self, node: Node) -> int:
        return self._index(self._ranges[node].end)

    def enclosing(self, node: Node, *kinds: type[Node]) -> Node | None:
        return next((each for each in self._ancestors(node) if isinstance(each, kinds)), None)

    def is_member(self, node: Node) -> bool:
        return isinstance(self.enclosing(node, cst.ClassDef, cst.FunctionDef), cst.ClassDef)

    def assignment_to(self, target: Node) -> Node | None:
        parent = self.parents.get(target)
        if isinstance(parent, cst.AssignTarget):
            return self.parents[parent]
        if isinstance(parent, cst.Element | cst.Tuple | cst.List):
            return self.assignment_to(parent)
        if isinstance(parent, cst.AnnAssign | cst.AugAssign) and parent.target is target:
            return parent if parent.value else None
        return None

    def bindings(self, name: cst.Name) -> list[metadata.Assignment]:
        """The assignments, imports and definitions that can still hold where the name is read."""
        scope = self._scopes.get(name)
        visible = scope[name.value] if scope else ()
        bindings = [each for each in visible if isinstance(each, metadata.Assignment)]
        bindings.sort(key=lambda each: self.start(each.node))
        certain = [each.node for each in bindings if self._always_precedes(each.node, name)]
        return [each for each in bindings if self.can_precede(each.node, name, *certain[-1:])]

    def can_precede(self, node: Node, later: Node, barrier: Node | None = None) -> bool:
        """Whether a run can get from `node` to `later` without passing the barrier."""
        if not self._share_function(node, later) or self.enclosing(node, cst.CompFor):
            return True
        is_past_barrier = barrier is None or self.start(node) >= self.start(barrier)
        if is_past_barrier and self.end(self.assignment_to(node) or node) <= self.start(later):
            return True
        shared = (each for each in self._ancestors(node) if each in self._ancestors(later))
        loop = next((each for each in shared if isinstance(each, cst.For | cst.While)), None)
        return loop is not None and (barrier is None or loop not in self._ancestors(barrier))

    def _always_precedes(self, target: Node, name: Node) -> bool:
        assignment = self.assignment_to(target)
        if assignment is None or self.end(assignment) > self.start(name):
            return False
        block = self.enclosing(assignment, cst.IndentedBlock, cst.SimpleStatementSuite, cst.Module)
        is_in_block = any(each is block for each in self._ancestors(name))
        return is_in_block and self._share_function(target, name)

    def _share_function(self, node: Node, other: Node) -> bool:
        functions = (cst.FunctionDef, cst.Lambda)
        return self.enclosing(node, *functions) is self.enclosing(other, *functions)

    def _ancestors(self, node: Node) -> Iterator[Node]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def _index(self, position: metadata.CodePosition) -> int:
        if position.line > len(self._line_starts):  # LibCST ends the last line if the file does not
            return len(self.text)
        return self._line_starts[position.line - 1] + position.column
