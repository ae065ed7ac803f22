"""Saves facts, and finds out which of them still hold."""
