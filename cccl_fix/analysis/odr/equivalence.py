"""Whether a constant's value can depend on the source that includes its header."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import constant_macro
from cccl_fix.analysis.odr.initializers import STANDARD_MACRO, Dependency, InitializerDependencies
from cccl_fix.analysis.odr.packing import packer_of
from cccl_fix.analysis.project.include_paths import IncludePaths
from cccl_fix.analysis.sema.value_types import is_vector
from cccl_fix.extract import queries
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType
from cccl_fix.preprocess.directives import Arm
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC, PREDEFINED
from cccl_fix.preprocess.tokens import Macro, Token, closing, is_name, tokenize_condition

PER_SOURCE_MACRO = re.compile(
    r"""__(?:BASE_FILE|COUNTER|DATE|TIME|TIMESTAMP|INCLUDE_LEVEL|(?:USE_)?FAST_MATH|FINITE_MATH_ONLY
    | OPTIMIZE(?:_SIZE)?|NO_INLINE|CUDACC_DEBUG|SANITIZE_\w+|CHAR_UNSIGNED
    | (?:AVX|AMX|S?SSE[34]|FMA|F16C|BMI|POPCNT|LZCNT|AES|SHA)\w*)__
    | __ARM_FEATURE_\w+ | _OPENMP""",
    re.VERBOSE,
)
"""What the compiler defines from the source itself, or from options that one source may get."""


_ARCHITECTURE = "__CUDA_ARCH__"
"""The sources of one device link need not be compiled for the same."""


class OdrEquivalence:
    def __init__(self, model: Model, *, needs_evidence: bool = False) -> None:
        """With `needs_evidence`, a name that is left open counts only if a source gives it."""
        self._needs_evidence = needs_evidence
        self._model = model
        self._dependencies = model.shared(InitializerDependencies)
        self._include_paths = model.shared(IncludePaths)
        self._reasons: dict[tuple[Dependency, Macro | None], str] = {}
        self._chosen_by_compiler: dict[str, bool] = {}
        self._macros = model.project.macros
        self._preprocessor = model.project.preprocessor

    def reason(self, constant: Declaration) -> str:
        """Why it can, or nothing."""
        parts = self._dependencies.parts(constant)
        fixed = constant_macro(self._model, constant)
        for part in parts:
            # A source that brings its own definition of that macro goes without the fix.
            exempt = (
                fixed
                if fixed and part.declaration and part.declaration.kind == "variable"
                else None
            )
            if (part, exempt) not in self._reasons:
                self._reasons[part, exempt] = next(self._own_reasons(part, exempt), "")
            if reason := self._reasons[part, exempt]:
                return f"{reason} ({self._dependencies.place(part)})"
        for found in filter(_is_per_source, self._dependencies.addressed(constant)):
            return f"it holds the address of `{found.name}`, which is one per source"
        return "" if parts else "its definition could not be read"

    def _own_reasons(self, part: Dependency, exempt: Macro | None) -> Iterator[str]:
        file, declaration = part.file, part.declaration
        for name in filter(None, (*self._open_conditions(part), *self._open_macros(part, exempt))):
            yield f"it depends on `{name}`"
        if declaration and declaration.is_closure:
            yield "a lambda has a different type in each source"
        if declaration and (other := next(self._rivals_in_sources(declaration), None)):
            yield f"{self._model.place(other)} has its own `{other.name}`"
        if declaration and (packer := packer_of(self._model, declaration)):
            yield f"{packer.name} leaves a `#pragma pack` in force over `{declaration.name}`"
        first, last = map(file.directives_before, part.ingredients.span)
        if any(directive.kind == "include" for directive in file.directives[first:last]):
            yield "its value comes from an included file"
        links = self._dependencies.links(part)
        for name in filter(self._may_be_given, links.unknown):
            if declaration and _is_placeholder(name, declaration):
                yield "its class has no name, so it is another type in each source"
            else:
                yield f"`{name}` is left to each source, or is not in the code read"
        for used in links.parts:
            if include := self._include_paths.open_include(file, used.file):
                yield f"the include path decides which {include.name} it is made from"
        homes: dict[str, SourceFile] = {}
        for other in filter(
            _has_one_definition, filter(None, (p.declaration for p in links.parts))
        ):
            if homes.setdefault(other.qualified_name, other.file) is not other.file:
                yield f"more than one header defines `{other.qualified_name}`"

    def _rivals_in_sources(self, used: Declaration) -> Iterator[Declaration]:
        """The overloads, specializations and bodies that a source may give before it is used."""
        model = self._model
        is_open = used.kind in ("class", "variable") and not used.is_definition
        if used.owner or not (is_open or used.kind == "function" or used.template == "template"):
            return
        within = model.graph.seen_by(used.file) & self._sources & ~used.file.bit
        for other in model.reader.named(used.name, within=within):
            if other.scope == used.scope and other.kind == used.kind and other.is_definition:
                yield other

    @cached_property
    def _sources(self) -> int:
        graph, is_test = self._model.graph, self._model.project.is_test
        return sum(file.bit for file in graph.files if not file.is_header and not is_test(file))

    def _open_conditions(self, part: Dependency) -> Iterator[str]:
        """From the #if groups inside it, and from those that decide whether it is there."""
        file, declaration = part.file, part.declaration
        start, end = part.ingredients.span
        arms = file.arms_within(start, end)
        around = sorted(file.conditions_at(end - 1), key=lambda arm: arm.start)
        if declaration and declaration.owner and declaration.kind == "variable":
            arms += [arm for arm in around if arm.start > declaration.owner.token.start]
        if declaration and declaration.template == "specialization":
            arms += [] if _is_for_extended_type(declaration) else around
        elif declaration:
            named = self._model.reader.named
            rivals = named(declaration.name, in_classes=True, within=file.bit) if around else []
            for rival in rivals:
                if _is_rival(rival, declaration):
                    shared = file.conditions_at(rival.token.start)
                    arms += [arm for arm in around if arm not in shared]
        else:
            arms += [arm for arm in around if len(arm.group) > 1]
        arms += self._passed_over(declaration) if declaration else []
        return (self._open_condition(file, arm, set()) for arm in arms)

    def _passed_over(self, declaration: Declaration) -> list[Arm]:
        """The arms that a macro's default rules out, and that may add to it or replace it."""
        file = declaration.file
        arms = [a for a in file.arms if not self._preprocessor.presence(file, a).maybe]
        if not arms or not declaration.name:
            return arms
        naming = self._model.reader.ask(file, queries.arms_with(declaration.name))
        near = [file.arms[index] for index in naming]
        near += file.arms_within(declaration.token.start, declaration.last_token.start)
        return [arm for arm in arms if arm in near]

    def _open_condition(self, file: SourceFile, arm: Arm, seen: set[str]) -> str:
        """A macro that a build may set, on which the choice among the arm's group depends."""
        for tested in arm.group[: arm.group.index(arm) + 1]:
            at = tested.directive_start
            truth = self._preprocessor.truth(tested.condition or "1", file, at)
            is_open = truth.maybe & ~truth.surely & DEVICE_RDC
            if is_open and (
                name := next(filter(self._tells_architecture, _tested(tested.condition)), "")
            ):
                return name
            for name in filterfalse(self._is_of_compiler, _tested(tested.condition)):
                if (is_open and self._may_be_given(name)) or self._open_macro(
                    Token(name, at, at), file, seen
                ):
                    return name
        return ""

    def _tells_architecture(self, name: str) -> bool:
        spellings = self._macros.expanding_to(_ARCHITECTURE)
        return not self._needs_evidence and (name == _ARCHITECTURE or name in spellings)

    def _may_be_given(self, name: str) -> bool:
        if not self._needs_evidence:
            return True
        files = [macro.file for macro in self._macros.named(name)]
        files += [declaration.file for declaration in self._model.reader.named(name)]
        return any(not file.is_header and not self._model.project.is_test(file) for file in files)

    def _is_of_compiler(self, name: str) -> bool:
        """Whether it describes the compiler or the dialect, which one program keeps the same."""
        if PER_SOURCE_MACRO.fullmatch(name):
            return False
        if name.startswith("__") or name in PREDEFINED or name in self._compiler_macros:
            return True
        if "DOXYGEN" in name:
            return True
        if name not in self._chosen_by_compiler:
            self._chosen_by_compiler[name] = False
            tests = [_tested(macro.line.group) for macro in self._macros.named(name)]
            self._chosen_by_compiler[name] = bool(tests) and all(
                names and all(map(self._is_of_compiler, names)) for names in tests
            )
        return self._chosen_by_compiler[name]

    @cached_property
    def _compiler_macros(self) -> set[str]:
        by_group = {macro.line.group: macro for macro in self._macros.macros}
        groups = {group for group, m in by_group.items() if not m.tested.isdisjoint(PREDEFINED)}
        chosen = {macro.name for macro in self._macros.macros if macro.line.group in groups}
        return chosen | self._macros.leading_to([*PREDEFINED, *chosen])

    def _open_macros(self, part: Dependency, exempt: Macro | None) -> Iterator[str]:
        generator = part.declaration and part.declaration.generator
        seen = {macro.name for macro in (generator, exempt) if macro}
        tokens = list(part.ingredients.written)
        if exempt and (use := next((t for t in tokens if t.text == exempt.name), None)):
            tokens += exempt.own_tokens(use)
        return (self._open_macro(token, part.file, seen) for token in tokens)

    def _open_macro(self, token: Token, file: SourceFile, seen: set[str]) -> str:
        """A macro, used by this token, that one source may define differently from another."""
        name = token.text
        if PER_SOURCE_MACRO.fullmatch(name):
            return name
        if name == _ARCHITECTURE and not (
            self._needs_evidence or file.is_in_directive(token.start)
        ):
            return name
        if name in seen or not is_name(name) or STANDARD_MACRO.fullmatch(name):
            return ""
        seen.add(name)
        if self._model.reader.specifiers_of(token, file) is not None:
            return ""
        macros = self._preprocessor.definitions_for(token, file).under(DEVICE_RDC)
        if self._is_set_by_an_includer(name, file, macros):
            return name
        for macro in macros:
            if self._can_be_overridden(macro, seen) or not self._model.graph.may_see(
                file, macro.file
            ):
                return name
            if self._include_paths.open_include(file, macro.file):
                return name
            for inner in macro.own_tokens(token):
                if found := self._open_macro(inner, file, seen):
                    return found
        is_chosen_by_include = len({m.file for m in macros}) > 1 < len({m.text for m in macros})
        return name if is_chosen_by_include else ""

    def _can_be_overridden(self, macro: Macro, seen: set[str]) -> bool:
        arm = macro.directive.arm
        if arm and arm.guards == macro.name:
            return True
        has_rival = len(self._macros.named(macro.name)) > 1
        arms = macro.file.conditions_at(macro.directive.start) if has_rival else ()
        return any(self._open_condition(macro.file, each, seen) for each in arms)

    def _is_set_by_an_includer(self, name: str, file: SourceFile, own: list[Macro]) -> bool:
        """Whether a file that includes this one has a definition of its own."""
        if not own and not name.isupper():
            return False
        graph, texts = self._model.graph, {macro.text for macro in own}
        includers = self._macros.setters(name) & graph.seen_by(file) & ~graph.reach(file)
        events = (e for other in graph.members(includers) for e in self._macros.events[name][other])
        return any(event.is_definition and event.text not in texts for event in events)


def _tested(condition: str) -> list[str]:
    """The macros in a condition. The operand of `__has_builtin(x)` and its like is none."""
    tokens = tokenize_condition(condition, 0)
    names, index = [], 0
    while index < len(tokens):
        text = tokens[index].text
        if is_name(text) and text != "defined":
            names.append(text)
            if [token.text for token in tokens[index + 1 : index + 2]] == ["("]:
                index = closing(tokens, index + 1)
        index += 1
    return names


def _is_placeholder(name: str, declaration: Declaration) -> bool:
    """The parser names a class that has no name with a token that is not in the file."""
    return any(t.text == name and t.start == t.end for t in declaration.tokens)


def _is_for_extended_type(specialization: Declaration) -> bool:
    """A source that goes without `__half`, `__int128` or their like has no instance for it."""
    head = specialization.tokens[: len(specialization.tokens) - len(specialization.initializer)]
    words = (token.text for token in head if token.text.startswith("__"))
    return any(word.endswith(("128", "128_t")) or is_vector(WrittenType((word,))) for word in words)


def _is_rival(one: Declaration, other: Declaration) -> bool:
    owners = {d.owner and d.owner.token.start for d in (one, other)}
    return one.scope == other.scope and len(owners) == 1


def _has_one_definition(declaration: Declaration) -> bool:
    if "__LINE__" in declaration.name:  # A macro pastes a different name at each use.
        return False
    is_defined = declaration.is_definition or declaration.kind == "alias"
    return is_defined and declaration.kind != "function" and not declaration.is_templated


def _is_per_source(declaration: Declaration) -> bool:
    if declaration.owner:
        return False
    is_plain_variable = declaration.kind == "variable" and not (
        declaration.may(Specifier.INLINE)
        or declaration.may(Specifier.EXTERN)
        or declaration.is_templated
    )
    return is_plain_variable or declaration.is_internal
