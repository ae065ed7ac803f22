"""Says what is known of a call's callee: its bodies, a model of it, or nothing."""

from functools import cached_property
from typing import NamedTuple

from cccl_fix.analysis.dataflow import models
from cccl_fix.analysis.dataflow.ir import OBJECT, Function, Invoke
from cccl_fix.analysis.dataflow.models import LibraryModel, Store
from cccl_fix.analysis.dataflow.paths import THIS, Path
from cccl_fix.analysis.kernels.entry_points import EntryPoints
from cccl_fix.analysis.kernels.runtime import RUNTIME, EntryPoint
from cccl_fix.analysis.sema.call_graph import CallGraph, Targets
from cccl_fix.analysis.sema.holding import can_hold_kernel
from cccl_fix.analysis.sema.lookup import Lookup, Typed
from cccl_fix.analysis.sema.reader import Reader
from cccl_fix.facts.code import Address, Call, Member, Name
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.files import SourceFile

_WORDS_OF_AN_AMALGAMATION = 20_000
"""In bytes of distinct words. A library in one header is often copied in among a project's own."""


class Callee(NamedTuple):
    targets: Targets | None = None
    """Those in the code read, if one has a body."""
    model: LibraryModel | None = None
    is_unknown: bool = False
    """It may pass any operand to any other and to its result."""
    is_foreign: bool = False
    """Beyond that, it may keep state and call the runtime. The standard library does neither."""
    constructs: bool = False
    is_value: bool = False
    """A variable or an expression is called, and not a function by its name."""

    @property
    def is_open(self) -> bool:
        """Whether the real callee may be none of the candidates, so that they explain no result."""
        targets = self.targets
        if targets is None or self.constructs or self.model:
            return False
        if targets.is_certain:
            return targets.entities[0].may(Specifier.VIRTUAL)
        return not targets.return_addresses

    @property
    def for_effects(self) -> "Callee":
        """As it counts for writes. Kernels are still sought in every candidate."""
        if self.targets and self.targets.is_vague:
            return self._replace(targets=None, is_unknown=not self.model)
        return self

    @property
    def for_state(self) -> "Callee":
        """As it counts for the state behind its result. A `constexpr` function has none."""
        if self.targets and self.targets.are_constexpr and not self.constructs:
            return self._replace(targets=None, model=models.PURE)
        return self.for_effects


class Callees:
    def __init__(
        self,
        reader: Reader,
        lookup: Lookup,
        calls: CallGraph,
        entry_points: EntryPoints,
        *,
        crosses_sources: bool,
    ) -> None:
        self._crosses_sources = crosses_sources
        self._lookup = lookup
        self._calls = calls
        self._entry_points = entry_points
        self._reader = reader
        self._known: dict[Invoke, Callee] = {}

    def of(self, function: Function, invoke: Invoke) -> Callee:
        if invoke not in self._known:
            callee = self._classify(invoke, function)
            if callee.targets and not self._is_followed(callee.targets, function.declaration):
                is_unknown = not callee.model
                callee = callee._replace(targets=None, is_unknown=is_unknown, is_foreign=is_unknown)
            self._known[invoke] = callee
        return self._known[invoke]

    def _is_followed(self, targets: Targets, caller: Declaration) -> bool:
        if all(self._is_general_library(each.file) for each in targets.definitions):
            return False
        is_near = (each.file.is_header or each.file is caller.file for each in targets.definitions)
        return self._crosses_sources or (all(is_near) and not targets.is_vague)

    def _is_general_library(self, file: SourceFile) -> bool:
        """A dependency with nothing of CUDA's, such as fmt. The ways through one are legion."""
        project = self._reader.project
        is_others = file not in project.listed or project.roles.is_vendored(file.path)
        if not is_others and len(file.scan.words) < _WORDS_OF_AN_AMALGAMATION:
            return False
        return not project.includes.reach(file) & self._cuda_files

    @cached_property
    def _cuda_files(self) -> int:
        return self._reader.files_with(["__global__", "__device__", "<<<", *RUNTIME])

    def operand(self, function: Function, invoke: Invoke, position: int) -> Path | None:
        """A function that is called by its name has no OBJECT, unless it is a fellow member."""
        call = invoke.call
        if position != OBJECT or isinstance(call.callee, Member):
            return invoke.operands.get(position)
        if self.of(function, invoke).is_value:
            return invoke.operands[OBJECT]
        return Path(THIS) if self.is_on_this(function, call) else None

    def is_on_this(self, function: Function, call: Call) -> bool:
        """Whether it calls a method of the function's own class, with no object written."""
        if not isinstance(call.callee, Name) or not call.word or call.braces or call.is_standard:
            return False
        context, parts = function.declaration, call.callee.parts
        members = self._lookup.own_members(call.word, context)
        if members and parts[1:]:
            members = self._lookup.declarations(parts, context)
        return any(d.kind == "function" and not d.is_constructor for d in members)

    def _classify(self, invoke: Invoke, function: Function) -> Callee:
        call, caller = invoke.call, function.declaration
        if invoke.closures:  # Its arguments are bound to their parameters already.
            return Callee(is_value=not call.word)
        if call.launch:
            return Callee(model=LibraryModel())
        entry = self._entry_points.of(call, caller)
        if entry and call.word in RUNTIME:
            return Callee(model=_model_of(entry, call))
        if (call.is_standard or models.is_printing(call.word)) and isinstance(call.callee, Name):
            model = None if call.braces else models.of_function(call)
            return Callee(
                model=model, is_unknown=not model and not call.braces, constructs=bool(call.braces)
            )
        targets = self._calls.targets(call, caller)
        bodies = targets if targets.definitions else None
        if entry and not bodies:
            return Callee(model=_model_of(entry, call))
        if isinstance(call.callee, Member):
            return self._method(call, call.callee, caller, targets)
        if not call.word or self._is_variable(call, caller):
            inner = function.invokes.get(call.callee) if isinstance(call.callee, Call) else None
            is_foreign = not bodies and inner is not None and self.of(function, inner).is_foreign
            return Callee(bodies, None, not bodies, is_foreign, is_value=True)
        is_local_type = call.word in function.local_types
        if call.braces or is_local_type or self._names_type(call, caller):
            is_foreign = not (bodies or is_local_type or self._is_known_type(call, caller))
            is_unknown = self._acts_later(call, caller)
            return Callee(bodies, None, is_unknown, is_foreign, constructs=True)
        model = None if bodies and targets.is_certain else models.of_function(call)
        is_unknown = not bodies and not model
        return Callee(bodies, model, is_unknown, is_unknown)

    def _method(self, call: Call, callee: Member, caller: Declaration, targets: Targets) -> Callee:
        if targets.definitions and targets.is_certain:
            return Callee(targets)
        model = None if targets.is_certain and targets.entities else models.of_method(call)
        if targets.definitions or model:
            return Callee(targets if targets.definitions else None, model)
        typed = self._lookup.type_of(callee.base, caller)
        is_standard = typed is not None and "std" in typed.type.name and not _is_pointer(typed)
        return Callee(is_unknown=True, is_foreign=not is_standard)

    def _acts_later(self, call: Call, caller: Declaration) -> bool:
        """Whether the new object is given an address, to which its destructor may write."""
        if not any(isinstance(argument, Address) for argument in call.arguments):
            return False
        classes = self._lookup.classes(self._lookup.type_of(call, caller)) or ()
        return any(self._lookup.methods([each], f"~{each.name}") for each in classes)

    def _is_variable(self, call: Call, caller: Declaration) -> bool:
        parts = call.name.parts if call.name else ()
        found = self._lookup.declarations(parts, caller)
        return any(d.kind == "variable" and not d.is_closure for d in found)

    def _names_type(self, call: Call, caller: Declaration) -> bool:
        parts = call.name.parts if call.name else ()
        if parts[0] in caller.template_names:
            return len(parts) == 1
        if not can_hold_kernel(WrittenType(parts)):  # As in `size_t(1024)`.
            return True
        return any(d.kind in ("class", "alias") for d in self._lookup.declarations(parts, caller))

    def _is_known_type(self, call: Call, caller: Declaration) -> bool:
        parts = call.name.parts if call.name else ()
        classes = self._lookup.classes(Typed(WrittenType(parts), caller))
        return classes != [] or self._names_type(call, caller) or bool(models.of_function(call))


def _model_of(entry: EntryPoint, call: Call) -> LibraryModel:
    """A query answers through its first argument, or else through its object."""
    if entry.gives_handle:
        return models.of_function(call) or LibraryModel()
    if entry.launches or entry.configures:
        return LibraryModel()
    if not entry.position:
        return LibraryModel(stores=(Store(OBJECT, 1),), fills_addresses=True)
    return LibraryModel(stores=(Store(0, int(call.word in RUNTIME)),), fills_addresses=True)


def _is_pointer(typed: Typed) -> bool:
    """The method is then that of whatever it points to."""
    return typed.type.name[-1].endswith("_ptr")
