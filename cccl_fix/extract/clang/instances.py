"""Lists what each definition of a whole unit refers to. This runs in a worker."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

from cccl_fix.extract.clang import cursors, libclang
from cccl_fix.extract.clang.cursors import Cursor, identity, kind_of, lineage
from cccl_fix.extract.clang.implicit_calls import ImplicitCalls
from cccl_fix.extract.clang.odr_uses import is_odr_use
from cccl_fix.facts.units import Definition, Range, Reference, Symbol, WholeUnit
from cccl_fix.system.processes import CRASHED, WorkerError

_DETAILED_PREPROCESSING, _KEEP_GOING = 0x1, 0x200
_ERROR = 3
_FUNCTIONS = frozenset(
    {"FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION"}
)
_VARIABLES = frozenset({"VAR_DECL", "UNEXPOSED_DECL"})
"""An instance of a variable template has no kind of its own."""
_SCOPES = frozenset(
    {"NAMESPACE", "LINKAGE_SPEC", "FRIEND_DECL", "CLASS_DECL", "STRUCT_DECL", "UNION_DECL"}
    | {"CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"}
)
_TEMPLATES = frozenset(
    {"FUNCTION_TEMPLATE", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"}
)
_DECLARATIONS = _FUNCTIONS | _VARIABLES | _SCOPES | _TEMPLATES
_NAMES = frozenset({"DECL_REF_EXPR", "MEMBER_REF_EXPR"})
_MAKING_OBJECTS = frozenset({"CALL_EXPR", "VAR_DECL", "INIT_LIST_EXPR"})
_OF_INTEREST = _NAMES | _MAKING_OBJECTS | {"CXX_DELETE_EXPR", "CXX_FOR_RANGE_STMT"}


def read(
    main: str,
    arguments: list[str],
    contents: dict[str, bytes],
    own: frozenset[str],
    *,
    with_odr_uses: bool,
) -> WholeUnit:
    """`own` are the paths of the project's files."""
    cindex = libclang.load()
    cursors.read_any_bytes()
    try:
        parsed = cindex.TranslationUnit.from_source(
            os.fsencode(main),
            [os.fsencode(argument) for argument in arguments],
            unsaved_files=[(os.fsencode(path), data) for path, data in contents.items()],
            options=_DETAILED_PREPROCESSING | _KEEP_GOING,
            # With this, the unit's children include the bodies that it instantiated.
            index=cindex.Index.create(excludeDecls=True),
        )
        return _Reader(own, with_odr_uses).unit(parsed)
    except (cindex.TranslationUnitLoadError, MemoryError):
        raise WorkerError(CRASHED) from None


def hides(path: str, arguments: list[str]) -> bool:
    """Whether these arguments draw no complaint, and keep a file from libclang."""
    cindex = libclang.load()
    probe = ("/probe.cpp", f'#if __has_include("{path}")\n#error\n#endif\n')
    try:
        return not cindex.TranslationUnit.from_source(probe[0], arguments, [probe]).diagnostics
    except cindex.TranslationUnitLoadError:
        return False


class _Found:
    def __init__(self) -> None:
        self.calls: set[Reference] = set()
        self.named: set[Reference] = set()
        self.odr_uses: set[Reference] = set()

    def frozen(self) -> Definition:
        return Definition(frozenset(self.calls), frozenset(self.named), frozenset(self.odr_uses))


class _Reader:
    def __init__(self, own: frozenset[str], with_odr_uses: bool) -> None:
        self._own = own
        self._with_odr_uses = with_odr_uses
        self._place = cursors.place_finder()
        self._implicit = ImplicitCalls()
        self._symbols: dict[int, Symbol] = {}
        self._templates: set[Symbol] = set()
        self._met: set[int] = set()
        self._waiting: deque[Cursor] = deque()
        self._closures: dict[int, Symbol] = {}
        """For the class of each lambda in an initializer, the variable."""
        self._found: dict[Symbol, _Found] = defaultdict(_Found)
        self._bodies: dict[str, set[tuple[int, int, Symbol]]] = defaultdict(set)

    def unit(self, parsed: Any) -> WholeUnit:
        every = self._definitions(cursors.children(parsed.cursor))
        self._wait_for(every)
        while self._waiting:
            self._read(self._waiting.popleft())
        errors = set(self._errors(parsed))
        in_bodies = {error: self._function_at(error) for error in errors}
        skipped = (self._range(each) for each in cursors.skipped_ranges(parsed))
        included = (os.path.normpath(each.include.name) for each in parsed.get_includes())
        return WholeUnit(
            files=self._own,
            definitions={symbol: found.frozen() for symbol, found in self._found.items()},
            templates=frozenset(self._templates),
            body_errors=frozenset(filter(None, in_bodies.values())),
            other_errors=frozenset(error for error in errors if not in_bodies[error]),
            skipped=frozenset(each for each in skipped if each.file in self._own),
            open_macros=frozenset(),
            outside={path: b"" for path in included if path not in self._own},
        )

    def _wait_for(self, definitions: Iterable[Cursor]) -> None:
        """Variables go first, so that the lambdas in their initializers find them."""
        for definition in definitions:
            if identity(definition) not in self._met:
                self._met.add(identity(definition))
                if kind_of(definition) in _FUNCTIONS:
                    self._waiting.append(definition)
                elif self._symbol(definition).file and cursors.initializer_of(definition):
                    self._waiting.appendleft(definition)

    def _definitions(self, declarations: Iterable[Cursor]) -> Iterator[Cursor]:
        """Those in the project's files, less the templates themselves, which it only notes."""
        for cursor in declarations:
            kind = kind_of(cursor)
            if kind not in _DECLARATIONS or self._place(cursor.location)[0] not in self._own:
                continue
            if kind in _SCOPES:
                yield from self._definitions(cursors.children(cursor))
            elif any(kind_of(around) in _TEMPLATES for around in lineage(cursor)):
                if kind not in _VARIABLES:
                    self._templates.add(self._symbol(cursor))
                    self._note_body(self._symbol(cursor), cursor)
            elif kind in _VARIABLES or cursor.is_definition():
                yield cursor

    def _read(self, definition: Cursor) -> None:
        symbol = self._holder(definition)
        found = self._found[symbol]
        if kind_of(definition) in _FUNCTIONS:
            nodes = cursors.descendants(definition)
            self._note_body(symbol, definition)
        else:
            value = cursors.initializer_of(definition)
            nodes = [(value, definition), *cursors.descendants(value)]
            for node in (node for node, _ in nodes if kind_of(node) == "LAMBDA_EXPR"):
                self._closures.setdefault(identity(node.type.get_declaration()), symbol)
        parents = {identity(node): parent for node, parent in nodes} if self._with_odr_uses else {}
        offset = symbol.offset
        found.calls.update(self._references(offset, self._implicit.around(definition)))
        awaited: Counter[int] = Counter()  # A call comes before the name of its callee.
        for node, _ in nodes:
            kind = kind_of(node)
            if kind not in _OF_INTEREST:
                continue
            path, at = self._place(node.location)
            offset = at if path == symbol.file else offset
            target = node.referenced
            if kind not in _NAMES:
                found.calls.update(self._references(offset, self._unwritten_calls(node, target)))
                if kind == "CALL_EXPR" and target is not None:
                    awaited[identity(target)] += 1
            elif kind_of(target) in _FUNCTIONS:
                is_call = awaited[identity(target)] > 0
                if is_call:
                    awaited[identity(target)] -= 1
                (found.calls if is_call else found.named).update(self._references(offset, [target]))
            elif _is_global(target):
                # The unit does not list the instances of variable templates.
                self._wait_for([target.get_definition() or target])
                if parents and is_odr_use(node, parents):
                    found.odr_uses.update(self._references(offset, [target]))

    def _holder(self, definition: Cursor) -> Symbol:
        """An instance of a generic lambda belongs to what it is written in."""
        functions = [each for each in lineage(definition) if kind_of(each) in _FUNCTIONS]
        if not functions:
            return self._symbol(definition)
        variable = self._closures.get(identity(functions[-1].semantic_parent))
        return variable or self._symbol(functions[-1])

    def _unwritten_calls(self, node: Cursor, target: Cursor | None) -> Iterator[Cursor]:
        kind, implicit = kind_of(node), self._implicit
        if kind in _MAKING_OBJECTS:
            yield from implicit.destroying(node.type)
        if kind == "CALL_EXPR" and target is not None and kind_of(target) in _FUNCTIONS:
            if kind_of(target) == "CONSTRUCTOR":
                yield from implicit.constructing(target)
            yield from implicit.in_default_arguments(node, target)
        elif kind == "CXX_DELETE_EXPR":
            for operand in cursors.children(node):
                yield from implicit.destroying(operand.type.get_canonical().get_pointee())
        elif kind == "CXX_FOR_RANGE_STMT":
            for operand in cursors.children(node)[-2:-1]:
                yield from implicit.iterating(operand.type)

    def _references(self, offset: int, targets: Iterable[Cursor]) -> Iterator[Reference]:
        return (Reference(offset, self._symbol(target)) for target in targets)

    def _symbol(self, cursor: Cursor) -> Symbol:
        key = identity(cursor)
        if key not in self._symbols:
            path, offset = self._place((cursor.get_definition() or cursor).location)
            name = cursor.spelling
            if not name.startswith("operator"):
                name = name.partition("<")[0]
            if path not in self._own:
                scopes = [c.spelling for c in lineage(cursor) if kind_of(c) != "LINKAGE_SPEC"][1:]
                path, offset, name = "", 0, "::".join([*reversed(scopes), name])
            self._symbols[key] = Symbol(path, offset, name)
        return self._symbols[key]

    def _note_body(self, symbol: Symbol, function: Cursor) -> None:
        for block in cursors.children(function)[-1:]:
            if kind_of(block) == "COMPOUND_STMT":
                path, start, end = self._range(block.extent)
                self._bodies[path].add((start, end, symbol))

    def _function_at(self, error: Range) -> Symbol | None:
        around = (s for start, end, s in self._bodies[error.file] if start <= error.start < end)
        return min(around, default=None)

    def _errors(self, parsed: Any) -> Iterator[Range]:
        """One in another's header counts where the project's code led to it, if any did."""
        for diagnostic in parsed.diagnostics:
            if diagnostic.severity < _ERROR:
                continue
            notes = (note for note in diagnostic.children if "included from" not in note.spelling)
            places = [self._place(each.location) for each in (diagnostic, *notes)]
            own = [place for place in places if place[0] in self._own]
            path, offset = (own or places)[0]
            yield Range(path, offset, offset)

    def _range(self, extent: Any) -> Range:
        path, start = self._place(extent.start)
        return Range(path, start, self._place(extent.end)[1])


def _is_global(variable: Cursor | None) -> bool:
    if kind_of(variable) not in _VARIABLES:
        return False
    return not any(kind_of(around) in _FUNCTIONS for around in lineage(variable))
