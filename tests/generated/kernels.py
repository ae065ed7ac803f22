"""Small headers that combine how a kernel is declared, held, passed, configured and wrapped."""

import random
from itertools import product
from typing import NamedTuple

PRELUDE = """\
#pragma once
#include <cuda_runtime.h>
#include <functional>
#include <mutex>
#include <utility>
#define CHECKED(call) do { if ((call) != cudaSuccess) __builtin_trap(); } while (false)
#define APPLY(function, ...) CHECKED(function(__VA_ARGS__))
#define KERNEL_TEMPLATE template <class T> __global__ void
"""

DECLARED = {
    "template": ("template <class T> __global__ void kernel(T*) {}", "kernel<int>"),
    "static template": ("template <class T> static __global__ void kernel(T*) {}", "kernel<int>"),
    "static": ("static __global__ void kernel(int*) {}", "kernel"),
    "by a macro": ("KERNEL_TEMPLATE kernel(T*) {}", "kernel<int>"),
    "declared first": (
        "template <class T> __global__ void kernel(T*);\n"
        "template <class T> __global__ void kernel(T*) {}",
        "kernel<int>",
    ),
}
# Each gives what stands before the launcher, a statement in it, and the kernel as an expression.
HELD = {
    "by name": ("", "", "NAME"),
    "in a local": ("", "Kernel held = NAME;", "held"),
    "in a field": ("struct Plan { int size; Kernel code; };", "Plan plan{1, NAME};", "plan.code"),
    "in an array": ("", "Kernel all[] = {NAME, NAME};", "all[1]"),
    "from a getter": ("inline Kernel pick() { return NAME; }", "Kernel held = pick();", "held"),
    "in a static table": ("", "static Kernel all[] = {NAME, NAME};", "all[1]"),
}
PASSED = {
    "chevrons": ("", "KERNEL<<<1, 1, SIZE>>>(nullptr);"),
    "runtime call": ("", "LAUNCH(KERNEL);"),
    "helper": ("template <class K> void go(K k) { LAUNCH(k); }", "go(KERNEL);"),
    "two helpers": (
        "inline void go(Kernel k) { k<<<1, 1, SIZE>>>(nullptr); }\n"
        "template <class... Ks> void start(Ks... ks) { go(ks...); }",
        "start(KERNEL);",
    ),
    "function object": (
        "struct Go { void operator()(Kernel k) const { LAUNCH(k); } };\ninline constexpr Go go{};",
        "go(KERNEL);",
    ),
    "object's field": (
        "struct Job { Kernel code; void go() const { LAUNCH(code); } };",
        "Job{KERNEL}.go();",
    ),
    "lambda": ("", "[](Kernel k) { LAUNCH(k); }(KERNEL);"),
    "std::function": (
        "inline void go(Kernel k) { std::function<void()> f = [k] { LAUNCH(k); }; f(); }",
        "go(KERNEL);",
    ),
}
CONFIGURED = {
    "never": ("", ""),
    "each time": ("", "SET(KERNEL);"),
    "under a flag": ("", "static bool done = false;\n  if (!done) { SET(KERNEL); done = true; }"),
    "under a counter": ("", "static int calls = 0;\n  if (calls++ == 0) { SET(KERNEL); }"),
    "in an initializer": (
        "",
        "static bool done = [&] { SET(KERNEL); return true; }(); (void) done;",
    ),
    "in call_once": (
        "",
        "static std::once_flag once;\n  std::call_once(once, [&] { SET(KERNEL); });",
    ),
    "by a helper": ("template <class T> void set_up() { SET(NAME); }", "set_up<int>();"),
    "once, by a helper": (
        "inline void set_up() { static bool done; if (done) return; SET(NAME); done = true; }",
        "set_up();",
    ),
    "once, by a helper that takes it": (
        "template <class K> void set_up(K k) {\n"
        "  static bool done;\n  if (!std::exchange(done, true)) { SET(k); }\n}",
        "set_up(KERNEL);",
    ),
    "under a global flag": ("inline bool done;", "if (!done) { SET(KERNEL); done = true; }"),
    "under a predicate": (
        "inline bool is_first() { static int calls = 0; return ++calls == 1; }",
        "if (is_first()) { SET(KERNEL); }",
    ),
}
WRAPPED = {"bare": "{}({})", "checked": "CHECKED({}({}))", "as an argument": "APPLY({}, {})"}
LAUNCHER = {
    "template": ("template <class T> void run() {BODY}", "run<int>()"),
    "inline": ("inline void run() {BODY}", "run()"),
    "force-inlined": ("__forceinline__ void run() {BODY}", "run()"),
    "not inlined": ("template <class T> __attribute__((noinline)) void run() {BODY}", "run<int>()"),
    "member": ("template <class T> struct Op {\nstatic void run() {BODY}\n};", "Op<int>::run()"),
    "force-inlined member": (
        "struct Op {\n__forceinline__ static void run() {BODY}\n};",
        "Op::run()",
    ),
}


class Shape(NamedTuple):
    declared: str
    held: str
    passed: str
    configured: str
    wrapped: str
    launcher: str

    @property
    def call(self):
        return LAUNCHER[self.launcher][1]

    def header(self, namespace):
        declaration, name = DECLARED[self.declared]
        *held, kernel = HELD[self.held]
        parts = (held, CONFIGURED[self.configured], PASSED[self.passed])
        body = "".join(f"\n  {statement}" for _, statement in parts if statement)
        launcher = LAUNCHER[self.launcher][0].replace("BODY", f"{body}\n")
        lines = [declaration, *(before for before, _ in parts if before), launcher]
        text = "\n".join(lines).replace("(KERNEL", f"({kernel}").replace("{KERNEL", f"{{{kernel}")
        text = text.replace("KERNEL<<<", f"{kernel}<<<").replace("NAME", name)
        for value in dict.fromkeys((kernel.replace("NAME", name), name, "k", "code")):
            text = text.replace(f"LAUNCH({value})", self._call("cudaLaunchKernel", value, _LAUNCH))
            text = text.replace(f"SET({value})", self._call("cudaFuncSetAttribute", value, _SET))
        text = text.replace("SIZE", "0" if self.configured == "never" else "65536")
        opening = f'#pragma once\n#include "prelude.cuh"\nnamespace {namespace} {{'
        return f"{opening}\nusing Kernel = void (*)(int*);\n{text}\n}}\n"

    def _call(self, function, kernel, rest):
        return WRAPPED[self.wrapped].format(function, f"(const void*) {kernel}, {rest}")


_LAUNCH = "1, 1, nullptr, SIZE, nullptr"
_SET = "cudaFuncAttributeMaxDynamicSharedMemorySize, SIZE"


def sample(seed, count):
    every = list(product(DECLARED, HELD, PASSED, CONFIGURED, WRAPPED, LAUNCHER))
    return [Shape(*choice) for choice in random.Random(seed).sample(every, count)]
