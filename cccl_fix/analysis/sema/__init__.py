"""What names, types and calls mean: lookup, linkage, the call graph and libclang's answers."""
