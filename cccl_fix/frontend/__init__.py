"""Parsers that turn source into plain facts. No parser object leaves this package."""
