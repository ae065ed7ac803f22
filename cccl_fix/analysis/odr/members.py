"""The names that code looks up in a class, which its text may not show."""

from cccl_fix.facts import code


def member_accesses(body: code.Body) -> list[code.Member]:
    """Each `a.b` and `a->b`."""
    parts = code.walk(
        *body.calls,
        *body.returns,
        *body.operations,
        *body.accesses,
        *(each.test for each in body.conditions if each.test),
        *(value for each in body.locals for value in each.values),
        *(side for each in body.assignments for side in (each.target, each.value)),
    )
    return [part for part in parts if isinstance(part, code.Member)]


def member_words(body: code.Body) -> list[str]:
    """Also those after `::`, which may follow a namespace instead."""
    qualified = (name for name in body.names if name.parts[1:])
    names = [*(each.name for each in member_accesses(body)), *qualified]
    return list(dict.fromkeys(name.parts[-1] for name in names))
