"""The places that may name a kernel template: in a launch, as a value, or in a type."""

from collections.abc import Iterator
from typing import NamedTuple

from cccl_fix.analysis.kernels.emission import Emission
from cccl_fix.analysis.model import Model
from cccl_fix.analysis.sema.entities import Entity
from cccl_fix.facts.code import Body
from cccl_fix.facts.declarations import Declaration
from cccl_fix.facts.mentions import Mention
from cccl_fix.facts.specifiers import Specifier


class TemplateUse(NamedTuple):
    user: Declaration
    mention: Mention
    is_unambiguous: bool
    """It can mean nothing that has a body in these sources."""


def kernel_uses(model: Model, kernel: Entity, emission: Emission) -> Iterator[TemplateUse]:
    # This notes the code that has its name and cannot be read, which is then `unanalyzed`.
    model.reader.host_code_with(kernel.first.name, emission.files)
    for user, mentions in emission.mentions(kernel.first.name).items():
        if user.may(Specifier.KERNEL):
            continue
        has_code = user.is_definition and user.kind in ("function", "variable")
        body = model.reader.body(user, emission.targets) if has_code else Body()
        outer_names = {token for name in body.names for token in name.tokens}
        parameters = {parameter.token for parameter in user.parameters}
        argument_counts = {
            call.name.unqualified[0]: len(call.arguments)
            for call in body.calls
            if call.launch and call.name and call.first_pack is None
        }
        for mention in mentions:
            token = mention.token
            is_local = token not in outer_names if mention.is_in_body else token in parameters
            if is_local and not mention.has_template_arguments and not mention.is_launched:
                continue
            meanings = _meanings(model, kernel, user, mention)
            if token in argument_counts:
                meanings = [each for each in meanings if each.accepts(argument_counts[token])]
            if kernel in meanings:
                yield TemplateUse(user, mention, all(_lacks_body(m, emission) for m in meanings))


def _meanings(model: Model, kernel: Entity, user: Declaration, mention: Mention) -> list[Entity]:
    """Of the functions of its name, those that fit the way it is written."""
    if mention.is_member or mention.is_called:  # A kernel is not called without `<<<`.
        return []
    lookup, parts = model.lookup, mention.parts
    found = list(dict.fromkeys(map(lookup.entity, lookup.declarations(parts, user))))
    if mention.is_launched:
        found = [each for each in found if each.may(Specifier.KERNEL)]
    if mention.has_template_arguments:
        found = [each for each in found if each.first.is_templated]
    # A using-directive or the types of the arguments may lead to it.
    is_open = len(parts) == 1 or parts[-2] in kernel.first.scope or mention.is_launched
    if not found and is_open and parts[0] not in user.template_names:
        return [kernel]
    return found


def _lacks_body(entity: Entity, emission: Emission) -> bool:
    if not entity.first.is_templated or not entity.may(Specifier.KERNEL):
        return False
    return not any(body.file.bit & emission.files for body in entity.definitions)
