"""Parses a function's body with tree-sitter, and lowers the tree to facts."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile

import tree_sitter_cpp
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser

from cccl_fix.extract.control import ConditionStack
from cccl_fix.extract.nodes import (
    JUMPS,
    NAME_NODES,
    declared_names,
    falls_through,
    is_anonymous_union,
    is_in_try,
)
from cccl_fix.extract.simplify import PlainText
from cccl_fix.extract.types import read_type
from cccl_fix.facts import code
from cccl_fix.facts.code import Body, Call, Computed, Expression, Local, Name
from cccl_fix.facts.declarations import Parameter
from cccl_fix.facts.types import BUILTIN_TYPES, WrittenType
from cccl_fix.preprocess.tokens import Token
from cccl_fix.workspace.limits import COPY_CHAIN, LimitError

_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"})
_LEAVES = frozenset({"number_literal", "string_literal", "primitive_type", "true", "false", "null"})
_SHORT_CIRCUITS = frozenset({"&&", "||", "and", "or"})
_NOTHING = Computed()
_ASSERTION = re.compile(r"^(?!.*RETURN).*(CHECK|ASSERT|EXPECT|ENFORCE|VERIFY|(^|_)LOG(_|$))")
"""Such a macro skips nothing in silence. It is still doubted where it is given lasting state."""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def read_body(tokens: list[Token], parameters: Sequence[Parameter]) -> Body:
    """`tokens` are a block, with macros expanded."""
    try:
        body = _Lowering(PlainText(tokens), parameters).read()
    except RecursionError:
        raise LimitError("an expression or a chain of branches is too long") from None
    if len(body.locals) > COPY_CHAIN and _longest_chain(body) > COPY_CHAIN:
        raise LimitError("a chain of assignments is too long")
    return body


def _longest_chain(body: Body) -> int:
    copies = [(local, value) for local in body.locals for value in local.values]
    copies += [
        (a.target.local, a.value)
        for a in body.assignments
        if isinstance(a.target, Name) and a.target.local
    ]
    lengths: dict[Local, int] = {}
    for local, value in copies:
        if (source := code.variable_of(value)) and source.local:
            lengths.setdefault(local, lengths.get(source.local, 0) + 1)
    return max(lengths.values(), default=0)


class _Lowering:
    def __init__(self, text: PlainText, parameters: Sequence[Parameter]) -> None:
        self._text = text
        tokens = text.tokens
        uses = {(token.start, token.end) for token in tokens if token.macro}
        self._body = body = Body(macro_uses=sorted(uses))
        body.parameters[:] = [
            Local(parameter.name, parameter.token or text.tokens[0], parameter.type, position=index)
            for index, parameter in enumerate(parameters)
        ]
        self._visible = {local.name: local for local in body.parameters}
        self._in_block: dict[tuple[int, str], list[Local]] = {}
        self._rivals: dict[Local, list[Local]] = {}
        """Those of one name in one block, as the arms of an #if declare. A use is of any."""
        self._classes: dict[tuple[str, ...], code.Choice] = {}
        """The methods of each local class, which an object of it may run."""
        self._returns, self._return_conditions = body.returns, body.return_conditions
        self._control = ConditionStack(body.conditions)
        self._thrown: list[Expression] = []
        self._read: set[Token] = set()
        """The first token of each name that was called or declared, and each `<<<`."""

    def read(self) -> Body:
        root = _parser().parse(self._text.source).root_node
        for child in root.named_children:
            block = child.child_by_field_name("body") if child.start_byte == 0 else None
            self._lower(block or child)
        if root.has_error:
            self._note_lost_calls()
        return self._body

    def _note_lost_calls(self) -> None:
        text, tokens = self._text, self._text.tokens
        called = [
            next(token for token in tokens[start:end] if token.text == parts[-1])
            for piece, parts in text.names.items()
            for start, end in [text.ranges[piece]]
            if end < len(tokens) and tokens[end].text == "(" and tokens[start] not in self._read
        ]
        launches = [token for token in tokens if token.text == "<<<" and token not in self._read]
        self._body.unread[:] = called + launches

    def _lower(self, node: Node | None) -> Expression:
        if node is None:
            return _NOTHING
        kind = node.type
        if kind in _LEAVES:
            return _NOTHING
        if handler := _HANDLERS.get(kind):
            return handler(self, node)
        return Computed([self._lower(child) for child in node.named_children])

    def _field(self, node: Node, name: str) -> Expression:
        return self._lower(node.child_by_field_name(name))

    def _tokens(self, node: Node) -> list[Token]:
        return self._text.tokens_between(node.start_byte, node.end_byte)

    def _ends(self, node: Node) -> tuple[Token, Token]:
        tokens = self._text.tokens
        start, end = self._text.range_between(node.start_byte, node.end_byte)
        return tokens[min(start, len(tokens) - 1)], tokens[end - 1]

    def _written_name(self, node: Node | None) -> Name | None:
        piece = self._text.piece_at(node.start_byte) if node else 0
        if piece not in self._text.names:
            return None
        start, end = self._text.ranges[piece]
        return Name(self._text.names[piece], self._text.tokens[start:end])

    def _name(self, node: Node) -> Expression:
        name = self._written_name(node)
        if not name:
            return _NOTHING
        is_plain = len(name.parts) == 1 and name.tokens[0].text != "::"
        if is_plain and (local := self._visible.get(name.parts[0])):
            names = [Name(name.parts, name.tokens, e) for e in self._rivals.get(local, [local])]
            return code.Choice([*names]) if names[1:] else names[0]
        self._body.names.append(name)
        return name

    def _this(self, node: Node) -> Expression:
        return Name(("this",), self._tokens(node))

    def _block(self, node: Node) -> Expression:
        visible = self._visible
        self._visible = dict(visible)
        last = self._inner(node)  # It is the value of `({ ... })`.
        self._visible = visible
        return last if self._text.source.endswith(b"( ", 0, node.start_byte) else _NOTHING

    def _statement(self, node: Node) -> Expression:
        """A macro that is not defined may return, as `RETURN_IF(done);` does."""
        value = self._inner(node)
        if isinstance(value, Call) and value.word.isupper():
            given = _variables_in(value.arguments)
            if not _ASSERTION.search(value.word) or not all(map(_is_automatic, given.operands)):
                self._control.may_leave(given)
        return value

    def _try(self, node: Node) -> Expression:
        """A call, and whatever it is given, may decide whether it throws."""
        block, *handlers = node.named_children
        visible, thrown = self._visible, len(self._thrown)
        self._visible = dict(visible)
        with self._control.statement():
            self._control.land()
            for child in block.named_children:
                calls = len(self._body.calls)
                self._lower(child)
                made = self._body.calls[calls:]
                given = _variables_in([each for call in made for each in code.operands(call)])
                self._control.may_leave(Computed([given, *made]))
            for handler in handlers:
                self._control.land()
                locals_ = len(self._body.locals)
                self._field(handler, "parameters")
                for caught in self._body.locals[locals_:]:
                    caught.values.extend(self._thrown[thrown:])
                self._field(handler, "body")
        self._control.land()
        self._visible = visible
        return _NOTHING

    def _throw(self, node: Node) -> Expression:
        self._thrown.append(self._inner(node))
        if is_in_try(node):
            self._control.jump()
        return _NOTHING

    def _label(self, node: Node) -> Expression:
        self._control.land()
        return Computed([self._lower(child) for child in node.named_children[1:]])

    def _loop(self, node: Node) -> Expression:
        visible = self._visible
        self._visible = dict(visible)
        self._field(node, "initializer")
        test = self._field(node, "condition")
        with self._control.statement(takes_breaks=True):
            self._control.enter(test)
            self._field(node, "update")
            self._field(node, "body")
        self._visible = visible
        return _NOTHING

    def _switch(self, node: Node) -> Expression:
        body, visible = node.child_by_field_name("body"), self._visible
        self._visible = dict(visible)
        test = self._field(node, "condition")
        with self._control.statement(takes_breaks=True):
            start, is_open = self._control.enter(test), False
            for case in body.named_children if body else ():
                self._control.enter_case(test, start, is_fallen_into=is_open)
                self._lower(case)
                is_open = falls_through(case)
        self._visible = visible
        return _NOTHING

    def _branch(self, node: Node) -> Expression:
        condition = node.child_by_field_name("condition")
        start, _ = self._text.range_between(node.start_byte, node.end_byte)
        is_constant = self._text.tokens[start + 1].text == "constexpr"
        visible = self._visible
        self._visible = dict(visible)
        test = self._constant(condition) if is_constant else self._lower(condition)
        is_result = not node.child_by_field_name("consequence")  # As in `a ?: b`.
        values = [test] if is_result else []
        with self._control.statement() as before:
            for branch in (child for child in node.named_children if child != condition):
                self._control.current = before
                self._control.enter(test)
                values.append(self._lower(branch))
        self._visible = visible
        return code.Choice([*values, Computed([test])])

    def _jump(self, node: Node) -> Expression:
        if node.type == "goto_statement":
            self._control.jump()
        else:
            self._control.leave(is_break=True)
        return _NOTHING

    def _constant(self, node: Node | None) -> Expression:
        """What the compiler evaluates makes no call or access at run time."""
        body = self._body
        accesses, calls, operations = len(body.accesses), len(body.calls), len(body.operations)
        value = self._lower(node)
        if not any(isinstance(part, code.Lambda) for part in code.walk(value)):
            del body.accesses[accesses:], body.calls[calls:], body.operations[operations:]
        return value

    def _case(self, node: Node) -> Expression:
        label = node.child_by_field_name("value")
        self._constant(label)
        return Computed([self._lower(child) for child in node.named_children if child != label])

    def _return(self, node: Node) -> Expression:
        values = [self._lower(child) for child in node.named_children]
        self._returns.append(values[0] if values else _NOTHING)
        self._return_conditions.append(self._control.current)
        self._control.leave()
        return _NOTHING

    def _inner(self, node: Node) -> Expression:
        values = [self._lower(child) for child in node.named_children]
        return values[-1] if values else _NOTHING

    def _fold(self, node: Node) -> Expression:
        """A pack alone is both operands of the operator."""
        values = [self._lower(child) for child in node.named_children]
        operator = self._operator(node)
        if values and operator.text != ",":
            operands = [values[0], values[-1]]
            self._body.operations.append(Computed(operands, [operator], self._control.current))
        return code.Choice(values)

    def _comma(self, node: Node) -> Expression:
        left, right = self._field(node, "left"), self._field(node, "right")
        return code.Choice([right, Computed([left])])

    def _binary(self, node: Node) -> Expression:
        chain: list[Node] = []
        left: Node | None = node
        while left is not None and left.type == "binary_expression":
            chain.append(left)
            left = left.child_by_field_name("left")
        found = Computed([self._lower(left)], [], self._control.current)
        with self._control.statement():
            tested = 0
            for link in reversed(chain):
                found.operators.append(self._operator(link))
                if found.operators[-1].text in _SHORT_CIRCUITS:
                    self._control.enter(Computed(found.operands[tested:]))
                    tested = len(found.operands)
                found.operands.append(self._field(link, "right"))
        self._body.operations.append(found)
        # tree-sitter reads `(T)&k` as a bitwise and.
        if found.operators[-1].text == "&" and left and left.type.startswith("paren"):
            return code.Choice([code.Cast(found.operands[-1], WrittenType()), found])
        return found

    def _unary(self, node: Node) -> Expression:
        operand = self._field(node, "argument")
        found = Computed([operand], [self._operator(node)], self._control.current)
        self._body.operations.append(found)
        return found

    def _operator(self, node: Node) -> Token:
        """`>>` is two tokens, since it may close two lists of template arguments."""
        first, last = self._ends(node.child_by_field_name("operator") or node)
        return first if first is last else Token(first.text + last.text, first.start, last.end)

    def _cast(self, node: Node) -> Expression:
        written = node.child_by_field_name("type")
        return _cast_to(self._tokens(written) if written else [], self._field(node, "value"))

    def _pointer(self, node: Node) -> Expression:
        operand = self._field(node, "argument")
        if node.children[0].type == "*":
            return code.Cast(operand)
        self._body.accesses.append(address := code.Address(operand))
        return address

    def _member(self, node: Node) -> Expression:
        base = self._field(node, "argument")
        name = self._written_name(node.child_by_field_name("field"))
        return code.Member(base, name, self._operator(node).text == "->") if name else base

    def _element(self, node: Node) -> Expression:
        element = code.Element(self._field(node, "argument"), self._field(node, "indices"))
        self._body.accesses.append(element)
        return element

    def _assignment(self, node: Node) -> Expression:
        target, value = self._field(node, "left"), self._field(node, "right")
        self._assign(node, target, value)
        return value if self._operator(node).text == "=" else target

    def _update(self, node: Node) -> Expression:
        operand = self._field(node, "argument")
        # tree-sitter reads `!n++` as `(!n)++`.
        is_misread = node.children[0].type == "unary_expression" and isinstance(operand, Computed)
        target = operand
        while is_misread and isinstance(target, Computed) and len(target.operands) == 1:
            target = target.operands[0]
        self._assign(node, target, _NOTHING)
        return Computed([operand], [self._operator(node)], self._control.current)

    def _assign(self, node: Node, target: Expression, value: Expression) -> None:
        assignment = code.Assignment(target, value, self._operator(node), self._control.current)
        self._body.assignments.append(assignment)

    def _construction(self, node: Node | None, type_node: Node | None = None) -> Expression:
        found = code.Braces([], [])
        children = node.named_children if node else []
        for child in children:
            is_pair = child.type == "initializer_pair"
            found.designators.append(self._tokens(child)[1].text if is_pair else "")
            found.items.append(self._field(child, "value") if is_pair else self._lower(child))
        name = self._written_name(type_node)
        if not name:
            return found
        spans = [self._ends(child) for child in children]
        last = self._ends(node)[1] if node else name.tokens[-1]
        call = Call(
            name, found.items, spans, name.tokens[0], last, self._control.current, None, found
        )
        self._body.calls.append(call)
        return call

    def _typed_construction(self, node: Node) -> Expression:
        items = node.child_by_field_name("value") or node.child_by_field_name("arguments")
        self._field(node, "declarator")  # The length of an array.
        made = self._construction(items, node.child_by_field_name("type"))
        if placement := node.child_by_field_name("placement"):
            target = code.Cast(self._inner(placement))
            self._body.assignments.append(
                code.Assignment(target, made, None, self._control.current)
            )
        return made

    def _call(self, node: Node) -> Expression:
        function = node.child_by_field_name("function")
        launch = None
        if function and function.type == "call_expression":
            function, launch = self._split_launch(function)
        listed = node.child_by_field_name("arguments")
        nodes = listed.named_children if listed else []
        if function and not launch and (bound := self._through_member_pointer(function)):
            callee: Expression = bound[0]
            nodes = [*bound[1], *nodes]
        else:
            callee = self._lower(function)
        arguments = [self._lower(argument) for argument in nodes]
        if isinstance(callee, Name) and callee.parts[-1] in _CASTS and arguments:
            return _cast_to(callee.template_arguments or [], arguments[0])
        if launch:
            written = ["".join([t.text for t in self._tokens(argument)]) for argument in nodes]
            launch.written_arguments.extend(written)
        spans = [self._ends(argument) for argument in nodes]
        call = Call(callee, arguments, spans, *self._ends(node), self._control.current, launch)
        self._read.update(call.name.tokens[:1] if call.name else ())
        self._body.calls.append(call)
        return call

    def _through_member_pointer(self, callee: Node) -> tuple[Name, list[Node]] | None:
        """`(x.*p)(a)` is read as `std::invoke(p, x, a)`. The plain text has `(x, p)(a)`."""
        inner = callee.named_children if callee.type == "parenthesized_expression" else []
        if len(inner) != 1 or inner[0].type != "comma_expression" or inner[0].child_count != 3:
            return None
        holder, operator, pointer = inner[0].children
        tokens = self._tokens(operator)
        return (Name(("std", "invoke"), tokens), [pointer, holder]) if tokens[1:] else None

    def _split_launch(self, node: Node) -> tuple[Node | None, code.Launch | None]:
        listed = node.child_by_field_name("arguments")
        if not listed or not listed.named_children or self._ends(listed)[0].text != "<<<":
            return node, None
        opening, closing = self._ends(listed)
        self._read.add(opening)
        inner = listed.named_children[0].child_by_field_name("arguments")
        configuration = [self._lower(child) for child in inner.named_children] if inner else []
        launch = code.Launch(opening, closing, configuration, [])
        return node.child_by_field_name("function"), launch

    def _declaration(self, node: Node) -> Expression:
        first, _ = self._text.range_between(node.start_byte, node.end_byte)
        if self._text.tokens[first - 1].text == "extern":  # It names a variable from outside.
            return _NOTHING
        type_node = node.child_by_field_name("type")
        if type_node and type_node.type in ("struct_specifier", "class_specifier"):
            self._field(type_node, "body")
        declarators = node.children_by_field_name("declarator")
        values: list[Expression] = []
        start = (node.children[2] if node.type == "for_range_loop" else node).start_byte
        members = type_node.child_by_field_name("body") if type_node else None
        for declarator in declarators:
            specifiers = self._text.tokens_between(start, declarators[0].start_byte)
            if members:  # What a class declares inside says nothing of its object.
                specifiers = self._text.tokens_between(start, members.start_byte)
                specifiers += self._text.tokens_between(members.end_byte, declarators[0].start_byte)
            values += self._declare(node, declarator, specifiers, type_node)
        return Computed(values)

    def _declare(
        self, node: Node, declarator: Node, specifiers: list[Token], type_node: Node | None
    ) -> list[Expression]:
        value = declarator.child_by_field_name("value") or node.child_by_field_name("value")
        value = value or node.child_by_field_name("default_value")
        if declarator.type == "init_declarator":
            declarator = declarator.child_by_field_name("declarator") or declarator
        is_object = declarator.type == "identifier"
        words = [token.text for token in specifiers]
        is_static = "static" in words or "thread_local" in words
        values: list[Expression] = []
        with self._control.statement():
            initialization = self._control.enter(None) if is_static else None
            if value and value.type in ("initializer_list", "argument_list"):
                values.append(self._construction(value, type_node if is_object else None))
            elif value:
                values.append(self._constant(value) if "constexpr" in words else self._lower(value))
            elif is_object and type_node and node.type == "declaration":
                values.append(self._construction(None, type_node))
        if self._classes and type_node and "static" in words:
            is_class = type_node.type in ("struct_specifier", "class_specifier")
            name = self._written_name(type_node.child_by_field_name("name") or type_node)
            if methods := self._classes.get(name.parts if name else ("",) * (not is_class)):
                values.append(methods)
        if declarator.type == "reference_declarator" and values and isinstance(values[0], Name):
            self._body.accesses.append(code.Address(values[0]))
        written = read_type(specifiers + self._tokens(declarator), named=True)[0]
        names = declared_names(declarator)
        is_binding = any(n.parent and n.parent.type.startswith("structured") for n in names)
        if is_binding:
            is_reference = declarator.type == "reference_declarator"
            written = replace(written, is_array=False, is_reference=is_reference)
        for index, name in enumerate(filter(None, map(self._written_name, names))):
            local = Local(
                name.parts[-1],
                name.tokens[0],
                written,
                list(values),
                is_static=is_static,
                is_constexpr="constexpr" in words,
                is_closure_input=node.type.endswith(("parameter_declaration", "field_declaration")),
                binds=index if is_binding else None,
                is_union="union" in words,
                initialization=initialization,
            )
            self._read.add(local.token)
            self._visible[local.name] = local
            self._body.locals.append(local)
            if node.type == "declaration" and node.parent:
                self._rivals[local] = self._in_block.setdefault((node.parent.id, local.name), [])
                self._rivals[local].append(local)
        return values

    def _range_loop(self, node: Node) -> Expression:
        visible = self._visible
        self._visible = dict(visible)
        element = code.Element(self._field(node, "right"), _NOTHING, is_loop=True)
        self._body.accesses.append(element)
        count = len(self._body.locals)
        self._declaration(node)
        for local in self._body.locals[count:]:
            local.values.append(element)
        with self._control.statement(takes_breaks=True):
            self._control.enter(element.base)
            self._field(node, "body")
        self._visible = visible
        return _NOTHING

    def _closure(self, node: Node) -> Expression:
        """A lambda, or a method of a local class."""
        body, visible = self._body, self._visible
        outer = self._returns, self._return_conditions
        self._visible = dict(visible)
        self._field(node, "captures")
        declarator = node.child_by_field_name("declarator")
        while declarator and declarator.type in ("pointer_declarator", "reference_declarator"):
            declarator = declarator.named_children[-1]
        listed = declarator.child_by_field_name("parameters") if declarator else None
        count, calls, accesses = len(body.locals), len(body.calls), len(body.accesses)
        names = len(body.names)
        self._lower(listed)
        parameters = body.locals[count:]
        self._returns, self._return_conditions = [], []
        with self._control.function() as condition:
            for child in node.named_children:
                if child.type == "field_initializer_list":
                    self._lower(child)
            self._field(node, "body")
        head = takewhile(lambda token: token.text != "{", self._tokens(node))
        is_device = any(token.text == "__device__" for token in head)
        inside = (self._returns, body.calls[calls:], body.accesses[accesses:])
        conditions = (condition, self._return_conditions)
        method = self._written_name(declarator and declarator.child_by_field_name("declarator"))
        name = method.parts[-1] if method else ""
        closure = code.Lambda(parameters, *inside, is_device, *conditions, body.names[names:], name)
        body.lambdas.append(closure)
        self._visible = visible
        self._returns, self._return_conditions = outer
        return closure

    def _capture(self, node: Node) -> Expression:
        value = self._field(node, "right")
        if name := self._written_name(node.child_by_field_name("left")):
            word = name.parts[0]
            written = WrittenType(is_reference=node.children[0].type == "&")
            self._visible[word] = Local(word, name.tokens[0], written, [value])
            self._body.locals.append(self._visible[word])
        return _NOTHING

    def _local_class(self, node: Node) -> Expression:
        visible = self._visible
        self._visible = dict(visible)
        members = sorted(node.named_children, key=lambda c: c.type != "field_declaration")
        methods = code.Choice([self._lower(member) for member in members])
        name = self._written_name(node.parent and node.parent.child_by_field_name("name"))
        self._classes[name.parts if name else ()] = methods
        self._body.aliases.update({name.parts[-1]: WrittenType()} if name else {})
        if is_anonymous_union(node.parent):
            fields = [w for w, local in self._visible.items() if visible.get(w) is not local]
            storage = (replace(self._visible[word], is_closure_input=False) for word in fields)
            visible.update(dict.fromkeys(fields, next(storage)) if fields else {})
        self._visible = visible
        return _NOTHING

    def _alias(self, node: Node) -> Expression:
        tokens = self._tokens(node)[:-1]
        if node.type == "alias_declaration" and len(tokens) > 3:
            self._add_alias(tokens[1].text, read_type(tokens[3:], named=False)[0])
        elif (read := read_type(tokens, named=True))[1]:
            self._add_alias(read[1].text, read[0])
        return _NOTHING

    def _add_alias(self, name: str, written: WrittenType) -> None:
        """One that another block or arm gives to another class may be any."""
        names = {written.name, self._body.aliases.get(name, written).name}
        is_open = len(names) > 1 and not all(BUILTIN_TYPES.issuperset(each) for each in names)
        self._body.aliases[name] = WrittenType(("auto",)) if is_open else written


def _cast_to(tokens: list[Token], value: Expression) -> code.Cast:
    return code.Cast(value, read_type(tokens, named=False)[0])


def _is_automatic(value: Expression) -> bool:
    name = code.variable_of(value)
    local = name.local if name else None
    if local is None or local.is_static:
        return False
    return not local.type.is_reference or local.type.is_const


def _variables_in(values: list[Expression]) -> Computed:
    """Less what is called, so that a check of some other call's status adds nothing."""
    found: list[Expression] = []
    for value in values:
        if isinstance(value, Computed):
            found += _variables_in(value.operands).operands
        elif code.variable_of(value):
            found.append(value)
    return Computed(found)


_HANDLERS: dict[str, Callable[[_Lowering, Node], Expression]] = {
    **dict.fromkeys(NAME_NODES, _Lowering._name),
    **dict.fromkeys(JUMPS, _Lowering._jump),
    **dict.fromkeys(("if_statement", "conditional_expression"), _Lowering._branch),
    **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _Lowering._loop),
    **dict.fromkeys(
        ("parenthesized_expression", "parameter_pack_expansion"),
        _Lowering._inner,
    ),
    **dict.fromkeys(
        ("declaration", "field_declaration", "parameter_declaration"), _Lowering._declaration
    ),
    **dict.fromkeys(
        ("optional_parameter_declaration", "variadic_parameter_declaration"), _Lowering._declaration
    ),
    **dict.fromkeys(("lambda_expression", "function_definition"), _Lowering._closure),
    **dict.fromkeys(
        ("compound_literal_expression", "new_expression"), _Lowering._typed_construction
    ),
    **dict.fromkeys(("alias_declaration", "type_definition"), _Lowering._alias),
    "assignment_expression": _Lowering._assignment,
    "binary_expression": _Lowering._binary,
    "call_expression": _Lowering._call,
    "case_statement": _Lowering._case,
    "cast_expression": _Lowering._cast,
    "comma_expression": _Lowering._comma,
    "field_declaration_list": _Lowering._local_class,
    "field_expression": _Lowering._member,
    "for_range_loop": _Lowering._range_loop,
    "initializer_list": _Lowering._construction,
    "lambda_capture_initializer": _Lowering._capture,
    "pointer_expression": _Lowering._pointer,
    "return_statement": _Lowering._return,
    "subscript_expression": _Lowering._element,
    "switch_statement": _Lowering._switch,
    "compound_statement": _Lowering._block,
    "expression_statement": _Lowering._statement,
    "fold_expression": _Lowering._fold,
    "labeled_statement": _Lowering._label,
    "throw_statement": _Lowering._throw,
    "try_statement": _Lowering._try,
    "this": _Lowering._this,
    "unary_expression": _Lowering._unary,
    "update_expression": _Lowering._update,
}
