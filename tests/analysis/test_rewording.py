"""No rewording of a faulty program loses its finding, or makes an unsafe fix safe."""

import random
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

from tests import projects
from tests.analysis.rewordings import BRANCHES, CALLS, FLAGS, ONCE, ROUTES
from tests.marks import seeds

PROGRAMS_PER_SEED = 400
STATE = "/*state*/"
KERNEL = "template <class V> __global__ void tile(V*) {}"
SET = "cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)"
SET_TILE = SET.format("tile<int>")
LAUNCH = "tile<int><<<1, 1, 65536>>>(nullptr);"


class Hole(NamedTuple):
    """A place in a body for any of some rewordings. The first of them is the plain wording."""

    pool: list[str]
    words: dict[str, str]


def hole(pool, **words):
    return Hole(pool, words)


def route(of_type, source, target):
    return hole(ROUTES, T=of_type, IN=source, OUT=target)


class Program(NamedTuple):
    head: str
    body: list[str | Hole]
    judge: Callable
    """Says what is wrong with the findings, if anything."""
    names_kernel: bool = False
    """It takes a kernel's address itself, which an unknown function may then keep."""

    @property
    def holes(self):
        return [part for part in self.body if isinstance(part, Hole)]


def find(findings, rule, name):
    return next((f for f in findings if f.rule == rule and f.symbol.endswith(f"::{name}")), None)


def is_safe(finding):
    return finding.fix is not None and finding.fix.applicability == "safe"


def reports(rule):
    return lambda findings, _: "" if find(findings, rule, "subject") else "lost"


def holds_back(rule, name):
    def judge(findings, _):
        if not (finding := find(findings, rule, name)):
            return "lost"
        return "safe" if is_safe(finding) else ""

    return judge


def pairs_kernel_with_flag(findings, text):
    if not (kernel := find(findings, "exposed-kernel", "tile")):
        return "lost"
    line = text[: text.index(STATE)].count("\n") + 1
    flags = [f for f in findings if f.rule == "exposed-launch-cache" and f.line == line]
    if is_safe(kernel) and not any(f.fingerprint in kernel.partners for f in flags):
        return "safe without its flag"
    return "" if flags else "flag lost"


PROGRAMS = {
    "kernel parameter": Program(
        "inline void subject(Kernel given, int n)",
        [route("Kernel", "given", "kernel"), hole(CALLS, T="Kernel", IN="kernel", USE=SET.format("it"))],
        reports("exposed-kernel-pointer"),
    ),
    "untyped kernel parameter": Program(
        "inline void subject(const void* given, int n, bool is_off)",
        [
            route("const void*", "given", "kernel"),
            hole(BRANCHES, SKIP="is_off", WORK="cudaLaunchKernel(kernel, 1, 1, nullptr, 0, 0)"),
        ],
        reports("exposed-kernel-pointer"),
    ),
    "getter": Program(
        f"{KERNEL}\ninline Kernel subject(int n)",
        ["Kernel named = tile<int>;", route("Kernel", "named", "kernel"), "return kernel;"],
        reports("exposed-kernel-pointer"),
        names_kernel=True,
    ),
    "device symbol": Program(
        "inline void subject(const void* given, int n)",
        [
            route("const void*", "given", "symbol"),
            hole(CALLS, T="const void*", IN="symbol", USE='cudaMemcpyToSymbol(it, "", 1)'),
        ],
        reports("exposed-device-symbol"),
    ),
    "once": Program(
        f"{KERNEL}\ninline void subject(int n)",
        [
            "Kernel named = tile<int>;",
            route("Kernel", "named", "kernel"),
            hole(ONCE, WORK=SET.format("kernel")),
            LAUNCH,
        ],
        pairs_kernel_with_flag,
        names_kernel=True,
    ),
    "once, by a helper": Program(
        f"{KERNEL}\ninline void subject(int n)",
        [
            f"static bool done; {STATE} Kernel named = tile<int>; if (!done) {{",
            hole(CALLS, T="Kernel", IN="named", USE=SET.format("it")),
            f"done = true; }} {LAUNCH}",
        ],
        pairs_kernel_with_flag,
        names_kernel=True,
    ),
    "flag's value": Program(
        f"{KERNEL}\ninline void subject(int n)",
        [
            hole(FLAGS, OUT="done"),
            route("bool", "done", "was_done"),
            hole(BRANCHES, SKIP="was_done", WORK=SET_TILE),
            f"done = true; {LAUNCH}",
        ],
        pairs_kernel_with_flag,
    ),
    "flag's address": Program(
        f"{KERNEL}\ninline void subject(int n)",
        [
            hole(FLAGS, OUT="done"),
            "bool* address = &done;",
            route("bool*", "address", "flag"),
            f"if (!*flag) {{ {SET_TILE}; *flag = true; }} {LAUNCH}",
        ],
        pairs_kernel_with_flag,
    ),
    "setting": Program(
        f"{KERNEL}\ninline bool is_small;\ninline void subject(int n)",
        [route("bool", "is_small", "skips"), hole(BRANCHES, SKIP="skips", WORK=SET_TILE), LAUNCH],
        holds_back("exposed-kernel", "tile"),
    ),
    "counter": Program(
        "inline int subject(Kernel kernel, int n)",
        [
            "static int calls; int* address = &calls;",
            route("int*", "address", "counter"),
            "kernel<<<1, 1>>>(nullptr); return ++*counter;",
        ],
        holds_back("exposed-kernel-pointer", "subject"),
    ),
}  # fmt: skip


class Variant(NamedTuple):
    program: str
    choices: tuple[tuple[str, ...], ...]
    """For each hole, the rewordings in it. Only routes can follow one another."""

    def text(self, number):
        program, choices = PROGRAMS[self.program], iter(self.choices)
        helpers, body = [], []
        for part in program.body:
            if isinstance(part, str):
                body.append(part)
                continue
            for rewording, words in _chained(part, next(choices)):
                before, _, statements = _filled(
                    rewording, words, f"{number}x{len(body)}"
                ).rpartition("@")
                helpers.append(before)
                body.append(statements)
        *declarations, head = program.head.split("\n")
        lines = [f"namespace p{number} {{", "using Kernel = void (*)(int*);", *declarations]
        lines += [*filter(None, helpers), head + " {", *body, "}", "}\n"]
        return "\n".join(lines).replace(STATE, STATE + "\n")

    def __str__(self):
        holes = zip(PROGRAMS[self.program].holes, self.choices, strict=True)
        reworded = (each for hole, chosen in holes for each in chosen if each != hole.pool[0])
        return f"{self.program}: " + "  THEN  ".join(reworded)


def _chained(hole, rewordings):
    """Each takes the value that the one before it gave."""
    words = hole.words
    for step, rewording in enumerate(rewordings[:-1]):
        between = f"{hole.words['OUT']}{step}"
        yield rewording, {**words, "OUT": between}
        words = {**words, "IN": between}
    yield rewordings[-1], words


def _filled(rewording, words, suffix):
    """No two programs share a helper's name, so that a guess at a callee cannot mix them."""
    named = re.sub(r"\$(\w+)", rf"\g<1>{suffix}", rewording)
    return re.sub(r"\b[A-Z]+\b", lambda word: words.get(word[0], word[0]), named)


def random_variants(seed):
    chance = random.Random(seed)
    for _ in range(PROGRAMS_PER_SEED):
        name = chance.choice(list(PROGRAMS))
        choices = (
            tuple(chance.choices(hole.pool, k=chance.randint(1, 3) if hole.pool is ROUTES else 1))
            for hole in PROGRAMS[name].holes
        )
        yield Variant(name, tuple(choices))


def single_rewordings(name):
    holes = PROGRAMS[name].holes
    plain = [(hole.pool[0],) for hole in holes]
    yield Variant(name, tuple(plain))
    for index, hole in enumerate(holes):
        for rewording in hole.pool[1:]:
            yield Variant(name, (*plain[:index], (rewording,), *plain[index + 1 :]))


def failures(variants, root):
    """Each variant is a header of one project, since a run costs more than a header does."""
    texts = {f"p{number}.cuh": (each, each.text(number)) for number, each in enumerate(variants)}
    projects.write(root, {name: text for name, (_, text) in texts.items()})
    report = projects.check(root, rehearse=False)
    findings = defaultdict(list)
    for finding in report.findings:
        findings[Path(finding.path).name].append(finding)
    handed_away = {Path(u.path).name for u in report.unanalyzed if "a kernel" in u.reason}
    for name, (variant, text) in texts.items():
        program = PROGRAMS[variant.program]
        problem = program.judge(findings[name], text)
        # Others can take a kernel from there, so `unanalyzed` is as true as a finding.
        may_escape = "dependency::" in text or "DEP_" in text or "() { return kept" in text
        is_excused = program.names_kernel and may_escape and name in handed_away
        if problem and not (is_excused and problem.endswith("lost")):
            yield variant, f"{name}: {problem}"


def assert_none_fails(variants, root):
    found = [f"{problem}: {variant}" for variant, problem in failures(variants, root)]
    assert not found, "\n".join([f"in {root}", *found])


@pytest.mark.parametrize("seed", seeds(10))
def test_composed_rewordings(seed, tmp_path):
    assert_none_fails(random_variants(seed), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
def test_each_rewording_alone(program, tmp_path):
    assert_none_fails(single_rewordings(program), tmp_path)
