"""Reads ELF files and mangled names."""
