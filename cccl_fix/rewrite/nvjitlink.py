"""The header that a project includes instead of nvJitLink.h, and the table it is made from."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from string import Template

import msgspec

from cccl_fix.extract.clang.inline_wrappers import Prototype

TABLE_PATH = Path(__file__).with_name("nvjitlink_table.json")
_TEMPLATE_PATH = Path(__file__).with_name("nvjitlink_helper.h.in")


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
    sections: dict[str, str] = {}
    for major, bindings in table().items():
        names = [binding.wrapper.name for binding in bindings]
        first_release = [binding.wrapper for binding in bindings if binding.since_minor == 0]
        sections |= {
            f"rename_{major}": _lines(f"#  define {name} {prefix}_{name}" for name in names),
            f"restore_{major}": _lines(f"#    undef {name}" for name in names),
            f"wrappers_{major}": "\n\n".join(map(_definition, bindings)),
            f"prototypes_{major}": _lines(f"{_signature(each)};" for each in first_release),
        }
    template = Template(_TEMPLATE_PATH.read_text(encoding="utf-8"))
    return template.substitute(sections, prefix=prefix).encode()


def _definition(binding: Binding) -> str:
    arguments = ", ".join(parameter.name for parameter in binding.wrapper.parameters)
    return (
        f"{_signature(binding.target)};\n"
        f"static inline {_signature(binding.wrapper)}\n"
        f"{{\n  return {binding.target.name}({arguments});\n}}"
    )


def _signature(function: Prototype) -> str:
    parameters = ", ".join(f"{p.type} {p.name}".replace("* ", "*") for p in function.parameters)
    return f"{function.result} {function.name}({parameters or 'void'})"


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(lines)
