"""Makes a definition in a header inline."""

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import is_cxx17
from cccl_fix.analysis.project.language import Language, language_of
from cccl_fix.analysis.project.programs import Sharing
from cccl_fix.analysis.project.scripts import Scripts
from cccl_fix.analysis.safety.inline_definition import hazards_of_inline_in_macro, takes_static
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.targets import DEVICE_RDC, TARGETS
from cccl_fix.preprocess.tokens import Macro, Token
from cccl_fix.rewrite.builder import FixBuilder
from cccl_fix.rewrite.constants import put_in_place_of, refuse_other_uses
from cccl_fix.rewrite.edits import NoFixError
from cccl_fix.rewrite.placement import specifier_place, written_specifier

_ALLOCATION = ("operatornew", "operatordelete")


def inline_variable(builder: FixBuilder, variable: Declaration, targets: int) -> str:
    """`targets` are those in which it is not inline yet."""
    standard = builder.model.project.settings.build.cxx_standard
    if standard is not None and standard < 17:
        raise NoFixError("an inline variable needs C++17; make it `extern`, and define it once")
    if targets == DEVICE_RDC:
        if _is_built_before_cxx17(builder.model, variable.file):
            raise NoFixError("an inline variable needs C++17; make it `static`, or define it once")
        macro = put_in_place_of(builder, variable, "rdc_inline")
        return f"make it inline under RDC, with `{macro}`"
    if language_of(builder.model, variable) is Language.ALSO_C:
        raise NoFixError("C has no inline variables; make it `extern`, and define it once")
    if variable.may(Specifier.INLINE):
        raise NoFixError("a macro makes it inline for some compilers only")
    if variable.follows_its_class:
        raise NoFixError("it shares its declaration with its class; declare it on its own")
    if variable.shares_specifiers:
        raise NoFixError("it shares its declaration with another variable")
    if variable.generator:
        refuse_other_uses(builder, variable.generator)
    builder.insert(*specifier_place(variable), "inline ", rank=1)
    return "add `inline`"


def _is_built_before_cxx17(model: Model, header: SourceFile) -> bool:
    """The macro would then be empty. Users build a public header in dialects of their own."""
    sharing, in_scripts = model.shared(Sharing), model.shared(Scripts).standards
    if sharing.is_public(header) or is_cxx17(model, header):
        return False
    is_old = bool(in_scripts) and in_scripts <= {98, 11, 14}
    return is_old or sharing.is_built_before_cxx17(header)


def inline_function(builder: FixBuilder, function: Declaration, targets: int) -> str:
    """`targets` are those in which it is not inline yet."""
    if not function.scope and function.name.replace(" ", "").startswith(_ALLOCATION):
        raise NoFixError(
            "a replacement for `new` or `delete` cannot be inline; move it to a source"
        )
    if language_of(builder.model, function) is Language.ALSO_C:
        raise NoFixError("the header may be compiled as C, where `inline` defines no symbol")
    if partly := written_specifier(function, Specifier.INLINE):
        # A second `inline` would be an error in the other targets.
        return _inline_in_macro(builder, function, partly.first, targets)
    # With `static` alone, a source that does not call it gets a warning.
    words = "static inline" if takes_static(builder.model, function) else "inline"
    builder.insert(*specifier_place(function), f"{words} ", rank=1)
    return f"add `{words}`"


def _inline_in_macro(builder: FixBuilder, function: Declaration, use: Token, targets: int) -> str:
    preprocessor = builder.model.project.preprocessor
    definitions = preprocessor.definitions_for(use, function.file)
    chosen = (definitions.under(target)[:1] for target in TARGETS if target & targets)
    macros = dict.fromkeys(macro for found in chosen for macro in found)
    inline_in = function.specifiers.maybe(Specifier.INLINE)
    if not macros or any(p.maybe & inline_in for m, p in definitions.choices if m in macros):
        raise NoFixError(f"`{use.text}` makes it inline for some compilers only")
    for macro in macros:
        end = macro.body_start + len(macro.text.rstrip())
        builder.insert(macro.file, end, " inline")
        _check_uses(builder, macro, targets)
    return f"add `inline` to the definition of `{use.text}` that lacks it"


def _check_uses(builder: FixBuilder, macro: Macro, targets: int) -> None:
    model = builder.model
    for use in model.reader.mentioning(macro.name, in_head=True):
        if not use.presence.maybe & targets:
            continue
        if use.specifiers.maybe(Specifier.INLINE) & use.presence.maybe & targets:
            raise NoFixError(f"`{macro.name}` stands beside another `inline` at {model.place(use)}")
        builder.hazards += hazards_of_inline_in_macro(model, use)
