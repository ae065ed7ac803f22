"""One file per rule. Each module here that defines `RULE` is discovered."""
