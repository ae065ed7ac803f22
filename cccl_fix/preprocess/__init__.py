"""Scanning, macros, conditions and the include graph."""
