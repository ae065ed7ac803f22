"""Files, their bytes and positions, the macro table and the include graph."""
