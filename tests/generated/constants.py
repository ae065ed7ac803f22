"""Small headers that combine how a constant is specified, typed, given its value and used."""

import random
from itertools import product
from typing import NamedTuple

SPECIFIED = {
    "device": "__device__ constexpr",
    "static device": "static __device__ constexpr",
    "constant memory": "__constant__ const",
    "static constant memory": "static const __constant__",
    "by a macro": "CONSTANT_@",
    "host": "constexpr",
    "static host": "static constexpr",
    "inline host": "inline constexpr",
    "const host": "static const",
}
# Each gives what stands before the constant, its declarator, and an item of it.
TYPED = {
    "array": ("", "int table[] = {VALUE, 3, 5, 7}", "table[i]"),
    "matrix": ("", "int table[2][2] = {{VALUE, 3}, {5, 7}}", "table[i][i]"),
    "alias": ("using Row = int[4];", "Row table = {VALUE, 3, 5, 7}", "table[i]"),
    "struct": ("struct Row { int all[4]; };", "Row table{{VALUE, 3, 5, 7}}", "table.all[i]"),
    "array of structs": (
        "struct Pair { int low, high; };",
        "Pair table[] = {{VALUE, 3}, {5, 7}}",
        "table[i].low",
    ),
}
# SETTING and `given` are 1 in one source and 2 in the other.
VALUED = {
    "a literal": ("", "2"),
    "a constant": ("constexpr int base = 2;", "base"),
    "an enumerator": ("enum { base = 2 };", "base"),
    "a function": ("__host__ __device__ constexpr int base() { return 2; }", "base()"),
    "a macro": ("#define BASE_@ 2", "BASE_@"),
    "each source's macro": ("", "SETTING"),
    "each source's default": ("#ifndef SETTING\n#define SETTING 3\n#endif", "SETTING"),
    "each source's constant": ("", "given"),
    "each source's, at a remove": ("constexpr int base = SETTING + 1;", "base"),
    "each source's arm": (
        "#if SETTING == 1\nconstexpr int base = 1;\n#else\nconstexpr int base = 2;\n#endif",
        "base",
    ),
}
USED = {
    "indexed": ("", "*out = ITEM;"),
    "by address": ("", "*where = &table;"),
    "by reference": (
        "template <class T> __device__ void keep(const T& all, const void** to) { *to = &all; }",
        "keep(table, where);",
    ),
    "in a function": ("static __device__ int item(int i) { return ITEM; }", "*out = item(i);"),
    "in a lambda": ("", "*out = [i] { return ITEM; }();"),
}


class Constant(NamedTuple):
    specified: str
    typed: str
    valued: str
    used: str

    @property
    def differs(self):
        return self.valued.startswith("each source's")

    def header(self, namespace):
        types, declarator, item = TYPED[self.typed]
        parts, value = VALUED[self.valued]
        helper, use = USED[self.used]
        lines = [
            "#pragma once",
            "#define CONSTANT_@ __device__ constexpr" * (self.specified == "by a macro"),
            f"namespace {namespace} {{",
            types,
            parts,
            f"{SPECIFIED[self.specified]} {declarator};",
            helper,
            f"static __global__ void use(int i, int* out, const void** where) {{ {use} }}",
            "}\n",
        ]
        text = "\n".join(filter(None, lines)).replace("ITEM", item).replace("VALUE", value)
        return text.replace("@", namespace.upper())


def sample(seed, count):
    every = [Constant(*choice) for choice in product(SPECIFIED, TYPED, VALUED, USED)]
    # An inline variable with two values is no valid program.
    valid = [each for each in every if not (each.differs and each.specified == "inline host")]
    return random.Random(seed).sample(valid, count)
