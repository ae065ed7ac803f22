"""Follows the arguments of load_inline, and of run-time compilers, back to string literals."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

import libcst as cst
from msgspec import Struct
from msgspec.structs import replace

from cccl_fix.errors import CcclFixError
from cccl_fix.extract.python import strings
from cccl_fix.extract.python.strings import Filling, Piece, StringSpan
from cccl_fix.extract.python.tree import Node, Tree
from cccl_fix.extract.python.values import Imported, PartOf, Value, Values, constant, last_name

T = TypeVar("T")

_LOAD_INLINE = "torch.utils.cpp_extension.load_inline"
_RUN_TIME_COMPILER = re.compile(
    r"^(cupyx?|pycuda|cuda\.core|jitify)\b|^torch\.cuda\.(_compile_kernel|jiterator)|nvrtc",
    re.IGNORECASE,
)
_KEEPS_THE_CODE = {"textwrap.dedent", "inspect.cleandoc"}
_FILLINGS = {
    "format": strings.FORMAT,
    "format_map": strings.FORMAT,
    "substitute": strings.SUBSTITUTE,
    "safe_substitute": strings.SUBSTITUTE,
}


class Strings(Struct, frozen=True):
    text: str
    encoding: str
    built: list[Piece]
    """Those that reach `cuda_sources`."""
    compiled_at_run_time: frozenset[StringSpan]


def find_strings(data: bytes) -> Strings:
    try:
        tree = Tree(data)
        flow = _Flow(tree)
        built = flow.built()
        return Strings(tree.text, tree.encoding, built, frozenset(flow.compiled_at_run_time()))
    except cst.ParserSyntaxError as error:
        raise CcclFixError(f"not valid Python near line {error.raw_line}") from error
    except (SyntaxError, UnicodeError) as error:
        raise CcclFixError(f"not valid Python: {error}") from error
    except RecursionError as error:
        raise CcclFixError("Python expressions are nested too deeply") from error


class _Flow:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._values = Values(tree)
        self._known: dict[tuple[Value, bool], list[Piece]] = {}

    def built(self) -> list[Piece]:
        return _merged(
            piece
            for call in self._values.calls
            if _LOAD_INLINE in self._callees(call)
            for source in self._values.argument(call, "cuda_sources", self._position(call))
            for piece in self._follow(source)
        )

    def compiled_at_run_time(self) -> Iterator[StringSpan]:
        for call in self._values.calls:
            if any(map(_RUN_TIME_COMPILER.search, {last_name(call.func), *self._callees(call)})):
                for argument in call.args:
                    yield from (s for piece in self._follow(argument.value) for s in piece.spans)

    def _callees(self, call: cst.Call) -> set[str]:
        """The imported functions that get the call's arguments, at once or through a partial."""
        names = self._values.imported_names(call.func)
        for each in (call, *self._values.origins(call.func)):
            if isinstance(each, cst.Call) and each.args and self._is_partial(each):
                names |= self._values.imported_names(each.args[0].value)
        return names

    def _is_partial(self, call: cst.Call) -> bool:
        return "functools.partial" in self._values.imported_names(call.func)

    def _position(self, call: cst.Call) -> int:
        """Where `cuda_sources` stands among the positional arguments."""
        if self._is_partial(call):
            return 3
        partials = (each for each in self._values.origins(call.func) if isinstance(each, cst.Call))
        bound = [argument for partial in partials for argument in partial.args[1:]]
        return 2 - sum(argument.keyword is None for argument in bound)

    def _follow(self, value: Value) -> list[Piece]:
        self._known.clear()  # a result inside a cycle is complete only for one starting point
        return self._pieces(value, False)

    def _pieces(self, value: Value, in_callee: bool) -> list[Piece]:
        """Inside a callee, parameters lead nowhere: they would lead to its other callers too."""
        key = (value, in_callee)
        if key not in self._known:
            self._known[key] = []
            self._known[key] = _merged(self._find_pieces(value, in_callee))
        return self._known[key]

    def _find_pieces(self, value: Value, in_callee: bool) -> list[Piece]:
        match value:
            case Imported() | cst.FunctionDef() | cst.ClassDef():
                return []
            case cst.Param() if in_callee:
                return []
            case PartOf():
                return self._indirect([value.whole], in_callee)
            case cst.BaseString() | cst.BinaryOperation(operator=cst.Add()):
                return self._sum(value, in_callee)
            case cst.BinaryOperation(operator=cst.Modulo()):
                return self._filled(value.left, strings.PERCENT, [value.right], in_callee)
            case cst.AugAssign(operator=cst.AddAssign()):
                return self._series([value.target, value.value], in_callee)
            case cst.AugAssign(operator=cst.ModuloAssign()):
                return self._filled(value.target, strings.PERCENT, [value.value], in_callee)
            case cst.List() | cst.Tuple():
                return self._series(value.elements, in_callee)
            case cst.ListComp() | cst.GeneratorExp():
                return self._pieces(value.elt, in_callee)
            case cst.Call():
                return self._call(value, in_callee)
        sources = self._values.sources(value)
        if sources is None:
            parts = [value.value] if isinstance(value, cst.Attribute) else value.children
            return self._indirect(parts, in_callee)
        pieces = [piece for source in sources for piece in self._pieces(source, in_callee)]
        added = self._values.added_to(value) if isinstance(value, cst.Name) else []
        return _in_series([pieces, *(self._pieces(each, in_callee) for each in added)])

    def _call(self, call: cst.Call, in_callee: bool) -> list[Piece]:
        callees = self._callees(call)
        arguments = [argument.value for argument in call.args]
        returned = self._values.returned(call)
        if _LOAD_INLINE in callees or (returned and all(map(self._is_built_module, returned))):
            return []
        if callees & _KEEPS_THE_CODE or _is_builtin(call.func, "list", "tuple", "str"):
            return self._series(arguments, in_callee)
        if "string.Template" in callees and arguments:
            return self._filled(arguments[0], strings.SUBSTITUTE, [], in_callee)
        if isinstance(call.func, cst.Attribute):
            receiver, method = call.func.value, call.func.attr.value
            if method in ("strip", "lstrip", "rstrip"):
                return self._pieces(receiver, in_callee)
            if method == "join" and len(arguments) == 1:
                return self._series(arguments, in_callee)
            if method == "replace" and arguments:
                filling = strings.replacing(str(constant(arguments[0])))
                return self._filled(receiver, filling, arguments[1:], in_callee)
            if method in _FILLINGS:
                return self._filled(receiver, _FILLINGS[method], arguments, in_callee)
        if returned:
            pieces = [piece for each in returned for piece in self._pieces(each, True)]
            return pieces + self._indirect(arguments, in_callee)
        return self._indirect([call.func, *arguments], in_callee)

    def _is_built_module(self, node: Node) -> bool:
        calls = (each for each in self._values.origins(node) if isinstance(each, cst.Call))
        return any(_LOAD_INLINE in self._callees(call) for call in calls)

    def _series(self, nodes: Iterable[Node], in_callee: bool) -> list[Piece]:
        return _in_series(self._pieces(node, in_callee) for node in nodes)

    def _indirect(self, nodes: Iterable[Node], in_callee: bool) -> list[Piece]:
        pieces = (piece for node in nodes for piece in self._pieces(node, in_callee))
        return [replace(piece, is_indirect=True) for piece in pieces]

    def _filled(
        self, template: Node, filling: Filling, contents: Iterable[Node], in_callee: bool
    ) -> list[Piece]:
        pieces = self._pieces(template, in_callee)
        filled = [replace(piece, fillings=_union(piece.fillings, [filling])) for piece in pieces]
        return filled + self._indirect(contents, in_callee)

    def _sum(self, node: Node, in_callee: bool) -> list[Piece]:
        """Adjacent strings make one piece. So do those around a gap in a declaration."""
        groups: list[list[Piece]] = []
        spans: list[StringSpan] = []
        inserted: list[Node] = []
        for operand in _operands(node):
            if isinstance(operand, cst.SimpleString):
                spans += self._plain_span(operand)
            elif isinstance(operand, cst.FormattedString):
                spans += self._formatted_spans(operand)
                fields = (p for p in operand.parts if isinstance(p, cst.FormattedStringExpression))
                inserted += (field.expression for field in fields)
            elif strings.is_unfinished(strings.joined(strings.characters(self._tree.text, spans))):
                spans.append(self._span(operand, ""))
                inserted.append(operand)
            else:
                groups += [[Piece(tuple(spans))] if spans else [], self._pieces(operand, in_callee)]
                spans = []
        groups.append([Piece(tuple(spans))] if spans else [])
        return _in_series(groups) + self._indirect(inserted, in_callee)

    def _plain_span(self, string: cst.SimpleString) -> list[StringSpan]:
        start, end = self._tree.start(string), self._tree.end(string)
        if self._tree.text[start:end] != string.value:
            raise CcclFixError("LibCST lost the position of a string in this Python file")
        opening = string.prefix + string.quote
        is_text = "b" not in string.prefix
        return (
            [StringSpan(start + len(opening), end - len(string.quote), opening)] if is_text else []
        )

    def _formatted_spans(self, string: cst.FormattedString) -> list[StringSpan]:
        return [
            self._span(part, string.start if isinstance(part, cst.FormattedStringText) else "")
            for part in string.parts
        ]

    def _span(self, node: Node, opening: str) -> StringSpan:
        return StringSpan(self._tree.start(node), self._tree.end(node), opening)


def _is_builtin(node: Node, *names: str) -> bool:
    return isinstance(node, cst.Name) and node.value in names


def _operands(node: Node) -> list[Node]:
    match node:
        case cst.ConcatenatedString() | cst.BinaryOperation(operator=cst.Add()):
            return _operands(node.left) + _operands(node.right)
    return [node]


def _in_series(groups: Iterable[list[Piece]]) -> list[Piece]:
    """Each group comes after all the groups before it."""
    pieces: list[Piece] = []
    for group in groups:
        earlier = [piece.spans for piece in pieces]
        pieces += [replace(piece, before=_union(earlier, piece.before)) for piece in group]
    return pieces


def _merged(pieces: Iterable[Piece]) -> list[Piece]:
    """One piece for all the ways in which a string arrives."""
    merged: dict[tuple[StringSpan, ...], Piece] = {}
    for piece in pieces:
        first = merged.get(piece.spans, piece)
        merged[piece.spans] = Piece(
            piece.spans,
            before=_union(first.before, piece.before),
            fillings=_union(first.fillings, piece.fillings),
            is_indirect=first.is_indirect and piece.is_indirect,
        )
    return list(merged.values())


def _union(first: Iterable[T], second: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys([*first, *second]))
