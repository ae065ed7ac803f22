"""The parsers written here, on random input and against GCC's preprocessor."""

import re
import subprocess
import sys
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cccl_fix import api
from cccl_fix.analysis.model import Model
from cccl_fix.extract import queries
from cccl_fix.extract.scanner import Scanner
from cccl_fix.extract.views import views_of
from cccl_fix.options import Options
from cccl_fix.preprocess.files import SourceFile
from cccl_fix.preprocess.project import Project
from cccl_fix.preprocess.scans import Scan
from cccl_fix.preprocess.targets import HOST
from cccl_fix.preprocess.tokens import tokenize
from cccl_fix.report import json, text
from cccl_fix.report.terminal import terminal_of
from cccl_fix.store.index import Index
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.settings import merge_settings
from tests import projects
from tests.marks import seeds

LEXICAL = [*"/*\"'\\\n\r\t ()<>#.a1_\xe9", "//", "/*", "*/", 'R"x(', ')x"', "\\\n", "<<<", "\r\n"]
SYNTACTIC = [
    *"{}();,<>=:[]*&~#",
    *"namespace struct class enum template typename using typedef operator friend extern".split(),  # noqa: SIM905
    *'__global__ __device__ static const void try catch requires decltype :: ... ## "C" a M F'.split(),  # noqa: SIM905
    *("<<<", ">>>", "__attribute__((", "[[", "\n#if A\n", "\n#else\n", "\n#endif\n", "\n#if 0\n"),
    *("\n#define M ", "\n#define F(a) ", "\n#undef M\n", "\n#if ", "\n#include ", "\n"),
]


def soups(pieces, joint):
    lists = st.lists(st.sampled_from(pieces), max_size=40)
    return lists.map(lambda chosen: joint.join(chosen).encode("latin-1"))


def project_of(folder, data):
    settings = merge_settings([folder], Options())
    disk = Disk((), None)
    disk.overlay[str(folder / "a.cuh")] = data + b"\n"
    project = Project(settings, disk, Listing.of(settings.layout, disk), Scanner(disk, {}))
    return project, project.files[0]


def file_of(data):
    return SourceFile("a.cuh", Scan(), lambda _: data)


def gcc_preprocess(source):
    command = ["g++", "-E", "-P", "-w", "-x", "c++", "-std=gnu++20", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout


def words_of(data):
    file = file_of(data)
    return [token.text for token in tokenize(file, file.code, 0, len(data))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("empty")


@settings(max_examples=500)
@given(soups(LEXICAL, ""))
def test_masking_keeps_offsets_and_tokens_cover_the_code(data):
    file = file_of(data)
    assert len(file.code) == len(data)
    assert all(not file.code[start:end].strip() for start, end in file.comments())
    tokens = tokenize(file, file.code, 0, len(data))
    assert all(a.start < a.end <= b.start for a, b in pairwise(tokens))
    covered = "".join(file.code[token.start : token.end] for token in tokens)
    assert "".join(covered.split()) == "".join(file.code.split())


def test_masking_leaves_the_words_that_gcc_leaves():
    random = Random(0)
    inside = ["hid", " ", "//", "/*", "* /", "'", "\\\n", "\\\r\n", "#", '\\"', "\\\\"]

    def piece(n):
        junk = "".join(random.choices(inside, k=4)) + "hid"
        return random.choice(
            [
                f"/*{junk.replace('/*', '/* ')}\n*/", f"// {junk}\n", f'"{junk}"', f'R"x({junk})"\n)x"',
                "'\"'", "'\\''", "'/'", "1'000'000", f"w{n}", f"w\\\n{n}", f"/ w{n}",
            ]
        )  # fmt: skip

    source = " ".join(map(piece, range(2000)))
    wanted = re.findall(r"\bw\d+", gcc_preprocess(source).decode())
    assert len(wanted) > 400
    assert re.findall(r"\bw\d+|hid", file_of(source.encode()).code) == wanted


def random_macros(random, suffix):
    """Macros that use one another and themselves, and one use of them."""

    def body(names, depth):
        def item():
            kind = random.randrange(7 if depth else 4)
            if kind >= 4:
                name, count = random.choice([("F", 1), ("G", 2), ("V", 1), ("V", 3)])
                return f"{name}{suffix}({', '.join(body(names, depth - 1) for _ in range(count))})"
            return random.choice(
                [[f"A{suffix}", f"B{suffix}"], ["p", "+", "( q , r )"], names, names][kind]
            )

        return " ".join(item() for _ in range(random.randrange(3)))

    return f"""
        #define A{suffix} {body(["a"], 1)}
        #define B{suffix} {body(["b"], 1)}
        #define F{suffix}(x) {body(["x"], 1)} {random.choice(["", "P(x, z)", "P(, x)"])}
        #define G{suffix}(x, y) {body(["x", "y"], 1)}
        #define V{suffix}(x, ...) {body(["x", "( __VA_ARGS__ )"], 1)} {random.choice(["", "W(x)", "W(x, y)"])}
        {body(["u"], 2)} ;
    """


def test_macros_expand_as_in_gcc(folder):
    random = Random(0)
    source = """
        #define P(a, b) a b n ## 1 n ## m
        #define W(a, ...) w(a __VA_OPT__(+ __VA_ARGS__) , ## __VA_ARGS__)
        #define CAT(a, b) a ## b
        #define XCAT(a, b) CAT(a, b)
        #define ONE 1
        CAT(x, ONE) XCAT(x, ONE) CAT(, y) CAT(y, ) CAT(,) CAT(O, NE) CAT(a b, c d) ;
    """ + "".join(random_macros(random, n) for n in range(400))
    project, file = project_of(folder, source.encode())
    [view] = views_of(file, project.preprocessor)
    expanded = project.preprocessor.expand(view.tokens(0, len(view.text)), file, HOST)
    ours = " ".join(token.text for token in expanded).split(";")
    assert ours == " ".join(words_of(gcc_preprocess(source))).split(";")


def random_condition(random, depth, names):
    def inner():
        return random_condition(random, depth - 1, names)

    match random.randrange(6) if depth else 0:
        case 0:
            return random.choice(["0", "1", "2", "7", "010", "0x1F", "3L", "true", *names])
        case 1:
            return f"{random.choice(['!', '-', '~', '+', 'not', 'compl'])} {inner()}"
        case 2:
            return f"({inner()} ? {inner()} : {inner()})"
        case 3:
            return f"(({inner()}) {random.choice(['/', '%', '<<', '>>'])} {random.randrange(1, 5)})"
    symbols = "|| && | ^ & == != < > <= >= + - * and or bitand bitor xor not_eq"
    return f"{inner()} {random.choice(symbols.split())} {inner()}"


@pytest.mark.parametrize(
    "build", ["", "#define OPEN 0\n", "#define OPEN (-3)\n", "#define OPEN 800\n"]
)
def test_conditions_are_judged_as_in_gcc(build, folder):
    """What is said of a condition on an open macro has to hold whatever a build defines."""
    random = Random(build)
    names = ["SIX", "defined SIX", *(["OPEN", "defined(OPEN)", "__GNUC__"] if build else [])]
    conditions = [random_condition(random, 4, names) for _ in range(500)]
    source = "#define SIX 2 * 3\n" + "".join(f"#if {c}\n1\n#else\n0\n#endif\n" for c in conditions)
    project, file = project_of(folder, source.encode())
    truths = gcc_preprocess(build + source).split()
    for condition, arm, truth in zip(conditions, file.arms[::2], truths, strict=True):
        maybe, surely, _ = (bool(mask & HOST) for mask in project.preprocessor.presence(file, arm))
        assert surely <= int(truth) <= maybe, condition
        assert build or surely == maybe, condition


@settings(max_examples=400)
@given(soups(SYNTACTIC, " "))
def test_any_text_has_an_outline(folder, data):
    project, file = project_of(folder, data)
    reader = Model(Index(project)).reader
    declarations = list(reader.ask(file, queries.top_level("")))
    for declaration in declarations:
        assert 0 <= declaration.token.start < declaration.token.end <= len(data)
        assert declaration.extent.start <= declaration.token.start < declaration.extent.end
        assert Index(project).parser.declaration(file, declaration.id).name == declaration.name
        if declaration.kind == "class":
            declarations += [m for m in reader.members(declaration) if m not in declarations]
        elif declaration.kind in ("function", "variable"):
            reader.body(declaration)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_conditions_are_judged_alike_in_any_order(seed, tmp_path):
    """Headers that include one another test, define and paste one another's macros."""
    random = Random(seed)

    def line():
        name, other = random.choices("ABCDE", k=2)
        return random.choice(
            [
                f"#define {name} {random.choice([0, 1, other, f'IS({other})'])}",
                f"#define IS_{name} {random.randrange(2)}",
                f"#undef {name}",
                f'#include "{random.randrange(4)}.h"',
            ]
        )

    def directives(depth):
        name = random.choice("ABCDE")
        test = random.choice([name, f"defined({name})", f"IS({name})", f"!defined({name})"])
        if depth and random.random() < 0.6:
            return f"#if {test}\n{directives(depth - 1)}\n#else\n{directives(depth - 1)}\n#endif"
        return line()

    texts = {f"{n}.h": "\n".join(directives(2) for _ in range(6)) + "\n" for n in range(4)}
    projects.write(tmp_path, texts | {"is.h": "#define IS(x) IS_##x\n"})

    def judged():
        project, _ = project_of(tmp_path, b"")
        arms = [(file, arm) for file in project.files for arm in file.arms]
        random.shuffle(arms)
        return {(f.path, arm.start): project.preprocessor.presence(f, arm) for f, arm in arms}

    assert judged() == judged() == judged()


def mutated(data, random):
    pieces = re.findall(rb"\w+|\s+|.", data)
    for _ in range(random.choice([3, 10, 40])):
        at = random.randrange(len(pieces))
        other = random.randrange(len(pieces))
        pieces[at : at + random.choice([0, 1, 1, 5])] = random.choice(
            [[], pieces[other : other + 6], [f" {random.choice(SYNTACTIC)} ".encode()]]
        )
    return b"".join(pieces)


def check_and_fix_a_mutant(case, seed, root):
    random = Random(f"{case} {seed}")
    files = projects.snapshot(projects.CASES / case)
    projects.write(root, {name: mutated(data, random) for name, data in files.items()})
    options = Options(
        use_cache=False, extend_select=("internal-constant",), force_inline=seed % 2 == 1
    )
    outcome = api.fix(root, options, unsafe=True)
    assert all((root / change.path).read_bytes() == change.new for change in outcome.changes)
    report = api.check(root, options)
    assert all(0 <= f.start <= f.end <= len(report.sources[f.path]) for f in report.findings)
    assert json.render(report)
    assert text.render(report, terminal_of(sys.stdout), None)


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.parametrize("case", sorted(case.name for case in projects.CASES.iterdir()))
def test_damaged_code_raises_nothing(case, seed, tmp_path):
    check_and_fix_a_mutant(case, seed, tmp_path)
