"""Whether a constant's value can depend on the source that includes its header."""

import re
from collections.abc import Iterator
from functools import cached_property

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.solver import solve
from cccl_fix.analysis.value_types import is_plain
from cccl_fix.extract import queries
from cccl_fix.facts import code
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC, PREDEFINED
from cccl_fix.preprocess.tokens import Macro, Token, is_name

_PER_SOURCE = frozenset({"__BASE_FILE__", "__COUNTER__", "__DATE__", "__TIME__", "__TIMESTAMP__"})
_STANDARD_MACRO = re.compile(
    r"""([SUW]?CHAR|U?SHRT|U?L?LONG|U?INT(_LEAST|_FAST|PTR|MAX)?\d*|S?SIZE|PTRDIFF|FLT|L?DBL)
    _(MAX|MIN|TRUE_MIN|EPSILON|C|BIT|RADIX|(MANT_)?DIG|(MAX|MIN)(_10)?_EXP)
    | M_(\d_)?(E|PI|LN|LOG|SQRT)\w* | CUDART_\w+ | NULL | NAN | INFINITY | HUGE_VAL\w?""",
    re.VERBOSE,
)


class Variation:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._invariant: set[Declaration] = set()
        self._macros = model.project.macros
        self._preprocessor = model.project.preprocessor

    def reason(self, constant: Declaration) -> str:
        """Why it can, or nothing."""
        reasons: list[str] = []
        seen = {constant}

        def parts_to_examine(declaration: Declaration) -> list[Declaration]:
            if reasons or declaration in self._invariant:
                return []
            if reason := self._own_reason(declaration):
                reasons.append(reason)
                return []
            fresh = [part for part in self._parts(declaration) if part not in seen]
            seen.update(fresh)
            return fresh

        solve([constant], parts_to_examine)
        self._invariant.update(() if reasons else seen)
        return reasons[0] if reasons else ""

    def _own_reason(self, constant: Declaration) -> str:
        names = (*self._open_conditions(constant), *self._open_macros(constant))
        if name := next(filter(None, names), ""):
            return f"it depends on `{name}`"
        if constant.is_closure:
            return "a lambda has a different type in each source"
        file, first, last = constant.file, constant.token.start, constant.last_token.end
        inside = file.directives[file.directives_before(first) : file.directives_before(last)]
        if any(directive.kind == "include" for directive in inside):
            return "its value comes from an included file"
        return next(self._addresses(constant), "")

    def _open_conditions(self, constant: Declaration) -> Iterator[str]:
        """From the #if groups inside it, and from the one that chooses among its definitions."""
        file = constant.file
        for arm in file.arms_within(constant.token.start, constant.last_token.start):
            yield self._open_condition(file, arm)
        own_arm = file.arm_at(constant.token.start)
        if own_arm and len(own_arm.group) > 1:
            rivals = self._model.reader.named(constant.name, within=file.bit)
            if any(constant.excludes(rival) for rival in rivals):
                yield self._open_condition(file, own_arm)

    def _open_condition(self, file: SourceFile, arm: Arm) -> str:
        """A macro that a build may set, on which the choice among the arm's group depends."""
        for tested in arm.group:
            truth = self._preprocessor.truth(tested.condition or "1", file, tested.directive_start)
            is_open = truth.maybe & ~truth.surely & DEVICE_RDC
            if is_open and (settable := [n for n in tested.names if not self._is_of_compiler(n)]):
                return settable[0]
        return ""

    def _is_of_compiler(self, name: str) -> bool:
        """Whether it describes the compiler or the dialect, which one program keeps the same."""
        return name.startswith("__") or name in PREDEFINED or name in self._compiler_macros

    @cached_property
    def _compiler_macros(self) -> set[str]:
        chosen = {m.name for m in self._macros.macros if not m.tested.isdisjoint(PREDEFINED)}
        return chosen | self._macros.leading_to([*PREDEFINED, *chosen])

    def _open_macros(self, constant: Declaration) -> Iterator[str]:
        seen = {constant.generator.name} if constant.generator else set()
        for token in self._model.reader.ask(constant.file, queries.written_names(constant)):
            yield self._open_macro(token, constant.file, seen)

    def _open_macro(self, token: Token, file: SourceFile, seen: set[str]) -> str:
        """A macro, used by this token, that one source may define differently from another."""
        name = token.text
        if name in _PER_SOURCE:
            return name
        if name in seen or not is_name(name) or _STANDARD_MACRO.fullmatch(name):
            return ""
        seen.add(name)
        if self._model.reader.specifiers_of(token, file) is not None:
            return ""
        macros = self._preprocessor.definitions_for(token, file).under(DEVICE_RDC)
        if not macros:
            return name if self._is_left_to_the_build(name, file) else ""
        for macro in macros:
            if self._can_be_overridden(macro) or not self._model.graph.may_see(file, macro.file):
                return name
            for inner in macro.own_tokens(token):
                if found := self._open_macro(inner, file, seen):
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

    def _is_left_to_the_build(self, name: str, file: SourceFile) -> bool:
        """Whether an includer defines it, or it is in capitals and declared nowhere."""
        if macros := self._macros.named(name):
            return name.isupper() and any(self._model.graph.may_see(m.file, file) for m in macros)
        if not name.isupper() or len(name) < 3:
            return False
        reader = self._model.reader
        is_enumerator = any(reader.with_word(queries.is_enumerator(name), name))
        return not is_enumerator and not self._model.reader.named(name, in_classes=True)

    def _parts(self, declaration: Declaration) -> Iterator[Declaration]:
        """The aliases, fields, constants and functions that its type and its value are made of."""
        lookup, reader = self._model.lookup, self._model.reader
        names = (
            [declaration.type.name]
            if declaration.type.name and not is_plain(declaration.type)
            else []
        )
        if declaration.kind != "alias":
            names += [name.parts for name in reader.body(declaration, DEVICE_RDC).names]
        for parts in dict.fromkeys(names):
            for found in lookup.declarations(parts, declaration):
                if found.kind == "class" and found.is_definition:
                    members = reader.members(found)
                    yield from (
                        m for m in members if m.kind == "variable" and not m.may(Specifier.STATIC)
                    )
                elif found is not declaration and found.kind != "class" and not found.is_templated:
                    yield found

    def _addresses(self, constant: Declaration) -> Iterator[str]:
        body = (
            self._model.reader.body(constant, DEVICE_RDC)
            if constant.kind == "variable"
            else code.Body()
        )
        addressed = {access.of for access in body.accesses if isinstance(access, code.Address)}
        called = {call.callee for call in body.calls}
        for name in (name for name in body.names if name not in called):
            for found in self._model.lookup.declarations(name.parts, constant):
                decays = found.kind == "function" or (
                    found.type.is_array and constant.type.pointers
                )
                if (name in addressed or decays) and _is_per_source(found):
                    yield f"it holds the address of `{found.name}`, which is one per source"


def _is_per_source(declaration: Declaration) -> bool:
    if declaration.owner:
        return False
    is_plain_variable = declaration.kind == "variable" and not (
        declaration.may(Specifier.INLINE)
        or declaration.may(Specifier.EXTERN)
        or declaration.is_templated
    )
    return is_plain_variable or declaration.is_internal
