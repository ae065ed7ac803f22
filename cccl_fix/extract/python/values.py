"""What the expressions of one Python module can stand for."""

import builtins
from collections import defaultdict

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import ImportAssignment
from msgspec import Struct

from cccl_fix.extract.python.tree import Node, Tree


class Imported(Struct, frozen=True):
    """Something from another module, by its full name."""

    name: str


class PartOf(Struct, frozen=True):
    """Some unknown part of an expression's value."""

    whole: Node


Value = Node | Imported | PartOf


def last_name(node: Node) -> str:
    """The `c` of `a.b.c`."""
    name = node.attr if isinstance(node, cst.Attribute) else node
    return name.value if isinstance(name, cst.Name) else ""


def constant(node: Node) -> str | bytes | int | None:
    return node.evaluated_value if isinstance(node, cst.SimpleString | cst.Integer) else None


class Values:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._origins: dict[Value, list[Value]] = {}
        self.calls = tree.nodes(cst.Call)
        self._star_modules = [
            get_full_name_for_node(node.module)
            for node in tree.nodes(cst.ImportFrom)
            if node.module and isinstance(node.names, cst.ImportStar)
        ]
        self._additions: dict[str, list[tuple[cst.Name, Node]]] = defaultdict(list)
        for name in tree.nodes(cst.Name):
            if addition := self._addition(name):
                self._additions[name.value].append((name, addition))
        self._members: dict[str, list[Node]] = defaultdict(list)
        for node in tree.parents:
            if isinstance(node, cst.FunctionDef) and tree.is_member(node):
                self._members[node.name.value].append(node)
            elif tree.assignment_to(node) and (
                isinstance(node, cst.Attribute) or tree.is_member(node)
            ):
                self._members[last_name(node)].append(node)

    def sources(self, node: Value) -> list[Value] | None:
        """Where the value is copied from, one step back. None if it is made here."""
        match node:
            case cst.Name():
                return self._named(node)
            case cst.Attribute():
                return self._attribute(node) or None
            case cst.Param():
                return self._passed(node)
            case cst.IfExp():
                return [node.body, node.orelse]
            case cst.BooleanOperation():
                return [node.left, node.right]
            case cst.NamedExpr() | cst.StarredElement() | cst.Element():
                return [node.value]
            case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=index))]):
                return self._items(node.value, constant(index))
        return None

    def origins(self, start: Value) -> list[Value]:
        """The expressions, imports and definitions that can have made the value."""
        if start not in self._origins:
            found = self._origins[start] = []  # so that a value that depends on itself ends here
            reached = [start]
            for node in reached:
                sources = self.sources(node)
                if sources is None:
                    found.append(node)
                reached.extend(source for source in sources or () if source not in reached)
        return self._origins[start][:]

    def imported_names(self, node: Node) -> set[str]:
        return {origin.name for origin in self.origins(node) if isinstance(origin, Imported)}

    def argument(self, call: cst.Call, keyword: str, position: int | None) -> list[Value]:
        found: list[Value] = []
        for index, each in enumerate(call.args):
            if each.star == "**":
                found += self._items(each.value, keyword)
            elif each.star:
                if position is not None and position >= index:
                    found += self._items(each.value, position - index)
                position = None
            elif (each.keyword.value == keyword) if each.keyword else (index == position):
                found.append(each.value)
        return found

    def returned(self, call: cst.Call) -> list[Node]:
        """What the call can return, if the function is the module's own."""
        functions = [each for each in self.origins(call.func) if isinstance(each, cst.FunctionDef)]
        return [
            statement.value
            for statement in (self._tree.nodes(cst.Return) if functions else ())
            if statement.value and self._tree.enclosing(statement, cst.FunctionDef) in functions
        ]

    def added_to(self, name: cst.Name) -> list[Node]:
        """What is put into the list or dict of this name before it is read here."""
        return [
            addition
            for use, addition in self._additions[name.value]
            if self._tree.can_precede(addition, name)
            and set(self._tree.bindings(use)).intersection(self._tree.bindings(name))
        ]

    def _addition(self, container: cst.Name) -> Node | None:
        parent = self._tree.parents[container]
        match parent, self._tree.parents.get(parent), self._tree.assignment_to(parent):
            case cst.Attribute(), cst.Call(args=[*_, last]) as call, _ if call.func is parent:
                return last.value if last_name(parent) in ("append", "extend", "insert") else None
            case cst.Subscript(), _, cst.Assign(value=value):
                return value
        return None

    def _named(self, name: cst.Name) -> list[Value]:
        found: list[Value] = []
        bindings = self._tree.bindings(name)
        for binding in bindings:
            if isinstance(binding, ImportAssignment):
                found += [Imported(n.name) for n in binding.get_qualified_names_for(name.value)]
            else:
                found += self._bound(binding.node)
        if not bindings and not hasattr(builtins, name.value):
            found += [Imported(f"{module}.{name.value}") for module in self._star_modules]
        return found

    def _attribute(self, node: cst.Attribute) -> list[Value]:
        """The member of the class that is named, else each member of that name."""
        name = node.attr.value
        owners = self.origins(node.value)
        if modules := [owner.name for owner in owners if isinstance(owner, Imported)]:
            return [Imported(f"{module}.{name}") for module in modules]
        if last_name(node.value) in ("self", "cls"):
            owners.append(self._tree.enclosing(node, cst.ClassDef) or node)
        members = self._members[name]
        own = [each for each in members if self._tree.enclosing(each, cst.ClassDef) in owners]
        return [value for member in own or members for value in self._bound(member)]

    def _bound(self, target: Node) -> list[Value]:
        """What binding the target gives it. An augmented assignment stands for its result."""
        if isinstance(target, cst.Param | cst.FunctionDef | cst.ClassDef):
            return [target]
        match parent := self._tree.parents[target]:
            case cst.AssignTarget():
                return [cst.ensure_type(self._tree.parents[parent], cst.Assign).value]
            case cst.AnnAssign(value=value) | cst.NamedExpr(value=value) if value:
                return [value]
            case cst.AugAssign():
                return [parent]
            case cst.For() | cst.CompFor():
                return self._items(parent.iter, None)
            case cst.Element():
                pattern = self._tree.parents[parent]
                assert isinstance(pattern, cst.Tuple | cst.List)
                key = None if _has_star(pattern) else pattern.elements.index(parent)
                return [item for whole in self._bound(pattern) for item in self._items(whole, key)]
        return []

    def _items(self, container: Value, key: object) -> list[Value]:
        """The item of a list or dict under a key, or each item if the key is None."""
        found: list[Value] = []
        for origin in self.origins(container):
            match origin:
                case cst.List() | cst.Tuple():
                    takes_all = key is None or _has_star(origin)
                    found += [e for i, e in enumerate(origin.elements) if takes_all or i == key]
                case cst.Dict():
                    for entry in origin.elements:
                        if not isinstance(entry, cst.DictElement):
                            found.append(PartOf(entry.value))
                        elif key is None or constant(entry.key) in (key, None):
                            found.append(entry.value)
                case cst.Call(func=cst.Name(value="dict")) if isinstance(key, str):
                    found += self.argument(origin, key, None)
                case _:
                    found.append(PartOf(origin) if isinstance(origin, Node) else origin)
        if isinstance(container, cst.Name):
            found += map(PartOf, self.added_to(container))
        return found

    def _passed(self, parameter: cst.Param) -> list[Value]:
        """The default, and the arguments of the calls in this module."""
        found: list[Value] = [parameter.default] if parameter.default else []
        function = self._tree.enclosing(parameter, cst.FunctionDef, cst.Lambda)
        if not isinstance(function, cst.FunctionDef):
            return found
        positional = [*function.params.posonly_params, *function.params.params]
        callee: Node | None = function
        if self._tree.is_member(function):
            if all(last_name(each.decorator) != "staticmethod" for each in function.decorators):
                positional = positional[1:]
            if function.name.value == "__init__":
                callee = self._tree.enclosing(function, cst.ClassDef)
        assert isinstance(callee, cst.FunctionDef | cst.ClassDef)
        position = positional.index(parameter) if parameter in positional else None
        for call in self.calls:
            if last_name(call.func) == callee.name.value and callee in self.origins(call.func):
                found += self.argument(call, parameter.name.value, position)
        return found


def _has_star(sequence: cst.List | cst.Tuple) -> bool:
    return any(isinstance(element, cst.StarredElement) for element in sequence.elements)
