"""The one-definition rule: constants, odr-uses, definitions in headers and device symbols."""
