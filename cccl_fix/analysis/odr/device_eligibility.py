"""Whether a host constant can live in device memory, where no constructor runs."""

from collections.abc import Iterator
from itertools import pairwise

from cccl_fix.analysis.model import Model
from cccl_fix.analysis.odr.constants import in_device_memory, is_const
from cccl_fix.analysis.odr.initializers import Dependency, InitializerDependencies
from cccl_fix.analysis.sema.value_types import is_plain
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.spaces import device_targets
from cccl_fix.facts.specifiers import Specifier
from cccl_fix.facts.types import WrittenType, qualified_names
from cccl_fix.preprocess.targets import NVCC, NVCC_HOST
from cccl_fix.preprocess.tokens import closing_angle, is_name

_STANDARD_LITERALS = frozenset({"array", "pair", "byte", "integral_constant", "numeric_limits"})
_NO_TYPES = frozenset({"const", "true", "false"})
_INITIALIZED_AT_RUN_TIME = "a device variable cannot be initialized at run time"


def why_not_on_device(model: Model, constant: Declaration) -> Iterator[str]:
    dependencies = model.shared(InitializerDependencies)
    if constant.template and model.reader.files_with(["_MSC_VER"]) & model.graph.reach(
        constant.file
    ):
        yield "it provides for MSVC, which rejects a constant `__device__` variable template"
    if user := next(_host_users_with_own_types(model, constant), None):
        yield (
            f"{model.place(user)} may instantiate it for a local, private or non-literal class, "
            "which a `__device__` variable template does not take"
        )
    if any(token.text in ("thread_local", "__thread") for token in constant.tokens):
        yield "a device variable cannot be `thread_local`"
    twins = model.reader.named(constant.name, "variable", within=constant.file.bit)
    if not any(each.presence.maybe & NVCC_HOST for each in (constant, *twins)):
        yield "the host pass registers each device variable by name, and does not see this one"
    for found in dependencies.addressed(constant):
        if not (device_targets(found) if found.kind == "function" else in_device_memory(found)):
            yield f"`{constant.name}` holds the address of `{found.name}`, which is on the host"
    for name in dependencies.foreign_values(constant):
        yield f"`{constant.name}` may hold the address of `{name}`, which is on the host"
    for part in dependencies.parts(constant):
        reasons = [*_of_any_constant(model, part)]
        if not constant.may(Specifier.CONSTEXPR):
            reasons += (
                f"{why}, and {_INITIALIZED_AT_RUN_TIME}" for why in _not_constant(model, part)
            )
        yield from (f"{reason} ({dependencies.place(part)})" for reason in reasons[:1])


def _host_users_with_own_types(model: Model, constant: Declaration) -> Iterator[Declaration]:
    """Those whose template arguments for it are not known to suit the device.

    The device pass compiles them too, and makes each of their instances a device variable.
    """
    if constant.template != "template":
        return
    for user in model.reader.mentioning(constant.name, within=model.graph.seen_by(constant.file)):
        is_for_device = device_targets(user) and not user.may(Specifier.HOST)
        if user.name != constant.name and not is_for_device:
            words = list(_template_arguments(model, user, constant.name))
            own = (word for word in set(words) - _NO_TYPES if is_name(word))
            names = (name for word in own for name in qualified_names(word, words))
            if not all(_suits_device(model, name, user, constant) for name in names):
                yield user


def _suits_device(
    model: Model, name: tuple[str, ...], user: Declaration, constant: Declaration
) -> bool:
    """A number's type does, and a class of a namespace if the compiler makes the value."""
    if is_plain(WrittenType(name)):
        return True
    is_local = name[0] in user.template_names or model.lookup.local_alias(name[0], user)
    found = [] if is_local else model.lookup.declarations(name, user, "type")
    if not constant.may(Specifier.CONSTEXPR) or any(d.kind != "class" or d.owner for d in found):
        return False
    parts = (part for each in found for part in model.shared(InitializerDependencies).parts(each))
    return bool(found) and not any(any(_of_any_constant(model, part)) for part in parts)


def _template_arguments(model: Model, user: Declaration, name: str) -> Iterator[str]:
    """Also inside another name's, or in an assertion, which a body keeps as one name."""
    for tokens in (user.tokens, *(each.tokens for each in model.reader.body(user, NVCC).names)):
        for at, (token, following) in enumerate(pairwise(tokens), 1):
            if (token.text, following.text) == (name, "<"):
                yield from (each.text for each in tokens[at : closing_angle(tokens, at)])


def _of_any_constant(model: Model, part: Dependency) -> Iterator[str]:
    declaration = part.declaration
    for name in model.shared(InitializerDependencies).links(part).unknown:
        if name == "typeid":
            yield "`typeid` gives an object of the host's"
        else:
            yield f"`{name}` is not in the code read, and may exist on the host only"
    if declaration is None:
        return
    if declaration.is_closure:
        yield f"`{declaration.name}` is a lambda of the host's"
    if declaration.kind == "class" and model.reader.has_in_body(declaration, "virtual"):
        yield f"`{declaration.name}` has virtual functions"
    if declaration.may(Specifier.MUTABLE):
        yield f"the host and the device would each change their own `{declaration.name}`"


def _not_constant(model: Model, part: Dependency) -> Iterator[str]:
    links, declaration = model.shared(InitializerDependencies).links(part), part.declaration
    for parts in links.standard:
        is_literal = is_plain(WrittenType(parts)) or not _STANDARD_LITERALS.isdisjoint(parts)
        if not (is_literal or parts[-1].isupper()) or _has_constructor(parts[-1]):
            yield f"`{'::'.join(parts)}` may not be constexpr"
    if declaration is None or declaration.may(Specifier.CONSTEXPR):
        return
    if declaration.kind == "class":
        members = model.reader.members(declaration)
        if any(m.name.startswith("~") and not m.is_defaulted_or_deleted for m in members):
            yield f"`{declaration.name}` has a destructor"
    elif declaration.kind == "function":
        if not declaration.is_defaulted_or_deleted:
            yield f"`{declaration.name}` is not constexpr"
    elif declaration.kind == "variable":
        if not declaration.is_field and not (
            declaration.is_definition and is_const(model, declaration)
        ):
            yield f"`{declaration.name}` is no constant"
        if "new" in (token.text for token in declaration.initializer):
            yield f"`{declaration.name}` allocates memory"


def _has_constructor(word: str) -> bool:
    """The toolkit's small floats convert at run time."""
    return "half" in word or "bfloat" in word or word.startswith("CUDART_")
