"""The header that a project includes instead of nvJitLink.h, and the table it is made from."""

from functools import cache
from pathlib import Path
from string import Template

import msgspec

from cccl_fix.extract.clang.inline_wrappers import Prototype

TABLE_PATH = Path(__file__).with_name("nvjitlink_table.json")
_TEMPLATE_PATH = Path(__file__).with_name("nvjitlink_helper.h.in")
_LONGEST_LINE = 90
"""Room is left for a prefix, on which the layout does not depend."""


class Binding(msgspec.Struct, frozen=True):
    """One wrapper of one major version."""

    since_minor: int
    """The first release whose header has it."""
    wrapper: Prototype
    target: Prototype
    """Its entry point under the name of the major version's first release."""


Table = dict[int, list[Binding]]
"""By major version."""


@cache
def table() -> Table:
    return msgspec.json.decode(TABLE_PATH.read_bytes(), type=Table)


def known_wrappers() -> frozenset[str]:
    return frozenset(binding.wrapper.name for major in table().values() for binding in major)


def helper_header(prefix: str) -> bytes:
    """The whole header, with LF line ends. Its own macros start with `prefix`."""
    names = [binding.wrapper.name for binding in table()[13]]
    rows = {major: [_row(prefix, each) for each in table()[major]] for major in table()}
    sections = {
        "rename": (f"#  define {name} {prefix}_{name}" for name in names),
        "restore": (f"#    undef {name}" for name in names),
        "shared": (row for row in rows[12] if row in rows[13]),
        "only_13_0": (row for row in rows[13] if row not in rows[12]),
        "others": (row for row in rows[12] if row not in rows[13]),
    }
    template = Template(_TEMPLATE_PATH.read_text(encoding="utf-8"))
    texts = {name: "\n".join(lines) for name, lines in sections.items()}
    return template.substitute(texts, prefix=prefix).encode()


def _row(prefix: str, binding: Binding) -> str:
    """The header's macro serves a wrapper that has the type of its entry point."""
    wrapper, target = binding.wrapper, binding.target
    arguments = ", ".join(parameter.name for parameter in wrapper.parameters)
    if wrapper.parameters != target.parameters or wrapper.result != "nvJitLinkResult":
        body = f"{{ return {target.name}({arguments}); }}"
        lines = [f"{_signature(target)};", f"static inline {_signature(wrapper)}", body]
        return "\n".join(map(_wrapped, lines))
    row = f"_NVJITLINK_BIND({wrapper.name}, {_parameters(wrapper)}, ({arguments}))"
    return prefix + _wrapped(row)


def _wrapped(line: str) -> str:
    """It breaks after commas."""
    first, *rest = line.replace(", ", ",\n").split("\n")
    lines = [first]
    for part in rest:
        if len(f"{lines[-1]} {part}") > _LONGEST_LINE:
            lines.append("   ")
        lines[-1] += f" {part}"
    return "\n".join(lines)


def _signature(function: Prototype) -> str:
    return f"{function.result} {function.name}{_parameters(function)}"


def _parameters(function: Prototype) -> str:
    parameters = ", ".join(f"{p.type} {p.name}".replace("* ", "*") for p in function.parameters)
    return f"({parameters or 'void'})"
