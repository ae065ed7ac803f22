"""Keeps the findings of a project up to date as its files change."""
