"""Processes, signals and git."""
