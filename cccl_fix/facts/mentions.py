"""Where a declaration has a word."""

from msgspec import Struct

from cccl_fix.preprocess.tokens import Token


class Mention(Struct, frozen=True):
    token: Token
    parts: tuple[str, ...]
    """The word, after the names that qualify it."""
    is_member: bool
    """It follows `.` or `->`."""
    has_template_arguments: bool
    is_called: bool
    is_launched: bool
    is_in_body: bool
    is_unconditional: bool
    """Every instance of the declaration has it: no `if constexpr` or lambda comes before it."""
