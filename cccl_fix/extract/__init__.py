"""Source to facts. No parser object leaves this package."""
