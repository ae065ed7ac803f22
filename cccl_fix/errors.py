"""The one exception that callers need to catch."""


class CcclFixError(Exception):
    """A failure that the user can act on. Its text is one line that names the cause."""
