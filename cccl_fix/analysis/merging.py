"""The reasons for which one copy of a constant may not do for all sources."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from cccl_fix.analysis.constants import constant_macro, is_in_unnamed_namespace
from cccl_fix.analysis.hazards import Hazards
from cccl_fix.analysis.lookup import Typed
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.runtime import SYMBOL_FUNCTIONS
from cccl_fix.frontend.facts import Declaration
from cccl_fix.frontend.specifiers import Trait
from cccl_fix.frontend.types import BUILTIN_TYPES, WrittenType, read_type
from cccl_fix.source.files import Arm, SourceFile, exclusive
from cccl_fix.source.targets import DEVICE_RDC, PREDEFINED
from cccl_fix.source.tokens import NAMES, Macro, Token, is_name

_PER_SOURCE = frozenset({"__BASE_FILE__", "__COUNTER__", "__DATE__", "__TIME__", "__TIMESTAMP__"})
_DEEPEST = 3


class Merging:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._hazards = model.shared(Hazards)

    def prepare(self, constants: Iterable[Declaration]) -> None:
        """Puts all the questions to libclang at once."""
        self._model.compiler.ask(constants)

    def hazards(self, constant: Declaration) -> Iterator[str]:
        name = f"`{constant.name}`"
        if self._stays_internal(constant):
            return
        if reason := self._varying_value(constant, 0) or self._unshareable_type(constant):
            yield f"copies of {name} can differ between sources: {reason}"
        if twin := self._twin(constant):
            yield f"{self._hazards.place(twin)} defines another `{constant.qualified_name}`"
        if constant.name in self._given_to_symbol_calls:
            yield f"{name} reaches a cuda*Symbol* call, which would change it for every source"
        yield from self._hazards.of_lookup(constant)
        yield from self._hazards.of_unknown_macros(constant)

    def _stays_internal(self, constant: Declaration) -> bool:
        """Whether a fix to its macro leaves it one per source, as a `static` of its own does."""
        through_macro = constant_macro(self._model, constant) is not None
        has_own_static = any(s.first.text == "static" for s in constant.specifiers)
        return is_in_unnamed_namespace(constant) or (through_macro and has_own_static)

    def _varying_value(self, constant: Declaration, depth: int) -> str:
        """Why its value may depend on the source that includes it."""
        segment, file = constant.segment, constant.file
        written = segment.head_tokens() + segment.body_tokens()
        specifiers = {specifier.first.text for specifier in constant.specifiers}
        own_arm = file.arm_at(constant.token.start)
        for arm in file.arms:
            is_inside = written[0].start < arm.start < written[-1].start
            is_rival = own_arm and arm.group is own_arm.group and self._has_rival(constant)
            if (is_inside or is_rival) and (name := self._open_condition(file, arm)):
                return f"it depends on `{name}`"
        generator = constant.generator
        for token, following in pairwise([*written, written[-1]]):
            is_value = token.text not in specifiers and following.text != "::"
            if is_value and not (generator and token.text == generator.name):
                if name := self._open_macro(token, file, set()):
                    return f"it depends on `{name}`"
        return self._varying_reference(constant, depth)

    def _has_rival(self, constant: Declaration) -> bool:
        file = constant.file
        others = (
            d
            for s in self._model.reader.segments_in(file, constant.name, in_head=True)
            for d in self._model.reader.declarations(s)
        )
        return any(
            d.name == constant.name
            and d.token.start != constant.token.start
            and _are_exclusive(d, constant)
            for d in others
        )

    def _open_condition(self, file: SourceFile, arm: Arm) -> str:
        """A macro that a build may set, on which the arm depends."""
        presence = self._model.project.preprocessor.presence
        inner, outer = presence(file, arm), presence(file, arm.parent)
        if inner.maybe & DEVICE_RDC == inner.surely & DEVICE_RDC and outer.surely & DEVICE_RDC:
            return ""
        preprocessor = self._model.project.preprocessor
        for tested in arm.group:
            truth = preprocessor.truth(tested.condition or "1", file, tested.directive_start)
            names = [n for n in NAMES.findall(tested.condition) if n != "defined"]
            is_open = (truth.maybe & ~truth.surely) & DEVICE_RDC
            if is_open and (settable := [n for n in names if not self._is_of_compiler(n)]):
                return settable[0]
        return ""

    def _is_of_compiler(self, name: str) -> bool:
        """Whether it describes the compiler or the dialect, which one program keeps the same."""
        return name in PREDEFINED or name.startswith("__") or name in self._compiler_macros

    @cached_property
    def _compiler_macros(self) -> set[str]:
        macros = self._model.project.macros
        tested = {
            macro.name
            for macro in macros.macros
            if (arm := macro.directive.arm) and not arm.guards
            and any(n in PREDEFINED for a in arm.group for n in NAMES.findall(a.condition))
        }  # fmt: skip
        return tested | macros.leading_to([*PREDEFINED, *tested])

    def _open_macro(self, token: Token, file: SourceFile, seen: set[str]) -> str:
        """A macro, used by this token, that one source may define differently from another."""
        project = self._model.project
        name = token.text
        if name in _PER_SOURCE:
            return name
        if name in seen or not is_name(name):
            return ""
        seen.add(name)
        definitions = project.preprocessor.definitions_for(token, file)
        macros = definitions.under(DEVICE_RDC)
        if not macros:
            return name if self._is_left_to_the_build(name) else ""
        if self._model.reader.specifier_macros.traits(token, file) is not None:
            return ""
        for macro in macros:
            if self._can_be_overridden(macro) or not self._model.graph.may_see(file, macro.file):
                return name
            inner = (t for t in macro.body if t.text not in (macro.parameters or ()))
            uses = (Token(t.text, token.start, token.end, macro, t.start) for t in inner)
            if found := next(filter(None, (self._open_macro(t, file, seen) for t in uses)), ""):
                return found
        return ""

    def _can_be_overridden(self, macro: Macro) -> bool:
        """Whether it holds a value that a build may change."""
        arm = macro.directive.arm
        if arm is None or not any(token.text[0] in '0123456789"' for token in macro.body):
            return False
        if arm.guards:
            return arm.guards == macro.name
        return len(arm.group) > 1 and bool(self._open_condition(macro.file, arm))

    def _is_left_to_the_build(self, name: str) -> bool:
        """Whether a name in capitals is declared nowhere, or only by the sources' own #defines."""
        project = self._model.project
        if project.macros.named(name):
            return any(not macro.file.is_header for macro in project.macros.named(name))
        is_standard = name.endswith(("_MAX", "_MIN", "_EPSILON")) or name.startswith(
            ("M_", "CUDART_")
        )
        if (
            not name.isupper()
            or len(name) < 3
            or is_standard
            or name in ("NULL", "NAN", "INFINITY")
        ):
            return False
        segments = self._model.reader.segments_mentioning(name)
        is_enumerator = any("enum" in s.view.text[s.start : s.body] for s in segments)
        return not is_enumerator and not self._model.reader.named(name)

    def _varying_reference(self, constant: Declaration, depth: int) -> str:
        """An initializer may use another constant, or the address of something internal."""
        if constant.is_closure:
            return "a lambda has a different type in each source"
        body = self._model.reader.body(constant, DEVICE_RDC)
        addressed = {access.of for access in body.accesses if hasattr(access, "of")}
        called = {call.callee for call in body.calls}
        for name in body.names if depth < _DEEPEST else ():
            for found in self._model.lookup.declarations(name.parts, constant):
                is_internal = is_in_unnamed_namespace(found) or (
                    found.may(Trait.STATIC) and not found.owner
                )
                is_internal |= (
                    found.kind == "variable" and not found.owner and not found.may(Trait.INLINE)
                )
                is_address = name in addressed or (found.kind == "function" and name not in called)
                is_address |= bool(found.type.is_array and constant.type.pointers)
                if is_internal and is_address:
                    return (
                        f"it holds the address of `{found.name}`, which each source has its own of"
                    )
                if found.kind == "variable" and found is not constant and not found.is_templated:
                    if reason := self._varying_value(found, depth + 1):
                        return reason
        return ""

    def _unshareable_type(self, constant: Declaration) -> str:
        facts = self._model.compiler.facts(constant)
        if facts and facts.type.category not in ("unknown", "dependent"):
            is_internal, is_mutable = facts.type.is_internal, facts.type.has_mutable_field
        else:
            written = _written_type(constant)
            if not BUILTIN_TYPES.isdisjoint(written.name) or written.pointers:
                return ""
            owners = self._model.lookup.classes(Typed(written, constant))
            if not owners and not self._model.lookup.declarations(written.name or ("",), constant):
                known = (
                    "std" in written.name or written.name[-1:] and written.name[-1].endswith("_t")
                )
                return (
                    "" if known else f"its type `{'::'.join(written.name)}` is not in the code read"
                )
            family = [c for owner in owners or () for c in self._model.lookup.family(owner)]
            is_internal = any(map(is_in_unnamed_namespace, owners or ()))
            is_mutable = any(
                m.may(Trait.MUTABLE)
                for c in family
                if c.file.mentions("mutable")
                for m in self._model.reader.members(c)
            )
        if is_internal:
            return "its type has internal linkage"
        return "its type has a mutable member" if is_mutable else ""

    def _twin(self, constant: Declaration) -> Declaration | None:
        twins = (
            other
            for other in self._model.reader.named(constant.name)
            if other.kind == "variable" and other.is_definition and other.scope == constant.scope
            and (other.file, other.token.start) != (constant.file, constant.token.start)
            and not _are_exclusive(other, constant) and not is_in_unnamed_namespace(other)
            and other.presence.maybe & constant.presence.maybe
            and not self._is_copy_of_file(other.file, constant.file)
        )  # fmt: skip
        return next(twins, None)

    @staticmethod
    def _is_copy_of_file(first: SourceFile, second: SourceFile) -> bool:
        """Two copies of one header are never built into one program."""
        return first is not second and first.code.split() == second.code.split()

    @cached_property
    def _given_to_symbol_calls(self) -> set[str]:
        names: set[str] = set()
        for word in sorted(SYMBOL_FUNCTIONS):
            for function in self._model.host_code_with(word):
                names |= self._symbols_in(function, {word}, 0)
        return names

    def _symbols_in(self, function: Declaration, callees: set[str], depth: int) -> set[str]:
        """The names passed to these callees. A parameter passes the question on to callers."""
        model = self._model
        calls = (call for call in model.reader.body(function).calls if call.word in callees)
        origins = {
            o for call in calls for a in call.arguments for o in model.tracer.origins(a, function)
        }
        names = {o.source.name for o in origins if isinstance(o.source, Declaration)}
        if depth < _DEEPEST and any(
            o.kind == "input" and _may_name_symbol(function, o.source) for o in origins
        ):
            for caller in model.host_code_with(function.name):
                names |= (
                    self._symbols_in(caller, {function.name}, depth + 1)
                    if caller is not function
                    else set()
                )
        return names


def _may_name_symbol(function: Declaration, slot: object) -> bool:
    if not isinstance(slot, int) or slot < 0:
        return False
    written = function.parameters[slot].type
    return (
        written.is_reference
        or "&" in written.words
        or (written.name == ("void",) and written.base_is_const)
    )


def _are_exclusive(first: Declaration, second: Declaration) -> bool:
    file = first.file
    return file is second.file and exclusive(
        file.arm_at(first.token.start), file.arm_at(second.token.start)
    )


def _written_type(constant: Declaration) -> WrittenType:
    if constant.type.name != ("auto",):
        return constant.type
    value = [token for token in constant.initializer if token.text != "="]
    found = read_type(value, named=False)[0]
    return found if found.name else WrittenType(("int",))
