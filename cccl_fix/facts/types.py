"""Types as they are written."""

from msgspec import Struct

BUILTIN_TYPES = frozenset(
    """void bool char short int long float double signed unsigned wchar_t char8_t char16_t char32_t
    __int128 auto""".split()  # noqa: SIM905
)
COMPUTED_TYPES = frozenset({"decltype", "__decltype", "typeof", "__typeof__", "__typeof"})


class WrittenType(Struct, frozen=True):
    name: tuple[str, ...] = ()
    """Qualified, without template arguments."""
    words: tuple[str, ...] = ()
    """Every token, less specifiers and the declared name."""
    pointers: int = 0
    is_reference: bool = False
    is_array: bool = False
    is_function_pointer: bool = False
    base_is_const: bool = False
    pointer_is_const: bool = False
    is_pack: bool = False
    extra_names: tuple[str, ...] = ()
    """Names that cannot all be the type, so are macros that the code read does not define."""

    @property
    def is_const(self) -> bool:
        return self.pointer_is_const if self.pointers else self.base_is_const
