"""A language server over the checker."""
