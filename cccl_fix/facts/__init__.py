"""Frozen records of what the code says. They are all that the analysis sees."""
