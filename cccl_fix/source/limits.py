"""The stated limits on input, each far above what real code needs."""

FILE_BYTES = 32 << 20
NESTING = 200
"""Of braces, of #if groups, and of macro arguments."""
EXPANDED_TOKENS = 500_000
"""What macros may produce for one declaration or one condition."""
LIBCLANG_SECONDS = 60.0
"""For one translation unit."""


class LimitError(Exception):
    """Input past a limit. It costs that declaration or file, which is reported as unanalyzed."""
