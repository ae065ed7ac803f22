"""Edits, the spellings of a project, conflict handling and safe writing."""
