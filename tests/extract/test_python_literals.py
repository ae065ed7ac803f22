"""CUDA sources inside Python: which strings are found, where they stand, and how text is added."""

import ast
import sys
import warnings
from codecs import BOM_UTF8

import pytest
from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

from cccl_fix.errors import CcclFixError
from cccl_fix.extract.python.literals import cuda_literals
from tests.toolchain import run

IMPORT = "from torch.utils.cpp_extension import load_inline\n"
PREAMBLE = IMPORT + (
    "import cupy, functools, string, textwrap\ndef build(code): return load_inline('m', '', code)\n"
)


def literals(source):
    return cuda_literals((PREAMBLE + source).encode())


def codes(source):
    return [literal.code.decode() for literal in literals(source)]


@pytest.mark.parametrize(
    "source",
    [
        IMPORT + "load_inline('m', 'cpp;', 'a;')",
        IMPORT + "load_inline(name='m', cuda_sources='a;', cpp_sources='cpp;')",
        IMPORT + "make = load_inline\nmake('m', '', 'a;')",
        IMPORT + "load_inline(**{'cuda_sources': 'a;', 'cpp_sources': 'cpp;'})",
        IMPORT + "options = dict(cuda_sources='a;', name='m')\nload_inline(**options)",
        IMPORT + "load_inline('m', *['cpp;', 'a;'])",
        IMPORT + "from functools import partial\npartial(load_inline, 'm')('cpp;', 'a;')",
        IMPORT + "import functools\nfunctools.partial(load_inline, cuda_sources='a;')('m', 'c;')",
        "from torch.utils.cpp_extension import load_inline as make\nmake('m', '', 'a;')",
        "from torch.utils.cpp_extension import *\nload_inline('m', '', 'a;')",
        "from torch.utils import cpp_extension as e\ne.load_inline('m', '', 'a;')",
        "import torch\ntorch.utils.cpp_extension.load_inline('m', '', 'a;')",
        "import torch.utils.cpp_extension\ntorch.utils.cpp_extension.load_inline('m', '', 'a;')",
        "import torch.utils.cpp_extension as e\ne.load_inline('m', '', 'a;')",
        "import torch as t\ne = t.utils.cpp_extension\ne.load_inline('m', '', 'a;')",
        "def f():\n\t" + IMPORT + "\tload_inline('m', '', 'a;')",
        f"try:\n  {IMPORT}except ImportError:\n  load_inline = None\nload_inline('m', '', 'a;')",
    ],
)
def test_load_inline_is_found_however_it_is_called(source):
    assert [(each.code, each.unfixable) for each in cuda_literals(source.encode())] == [(b"a;", "")]


@pytest.mark.parametrize(
    "source",
    [
        "from other import load_inline\nload_inline('m', '', 'a;')",
        "def load_inline(*a): pass\nload_inline('m', '', 'a;')",
        IMPORT + "def f(load_inline): load_inline('m', '', 'a;')",
        IMPORT + "load_inline('m', 'cpp;', functions='a;')",
        IMPORT + "load_inline('m', '', open('kernel.cu').read())",
        IMPORT + "load_inline('m', '', None)",
        "",
    ],
)
def test_other_strings_are_not_found(source):
    assert cuda_literals(source.encode()) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("s: str = 'a;'\nt = s\nbuild(t)", "a;"),
        ("build(['a;', ('b;'), *['c;']])", "a; b; c;"),
        ("build(('a' \"b\" + r'c;',))", "abc;"),
        ("build(textwrap.dedent('a;').strip())", "a;"),
        ("build('\\n'.join(['a;', 'b;']))", "a; b;"),
        ("s = 'a;'\ns = 'b;'\nbuild(s)\ns = 'c;'", "b;"),
        ("s = 'a;'\nif x: s = 'b;'\nbuild(s)", "a; b;"),
        ("s = 'a;'\nif x:\n  s = 'b;'\n  build(s)", "b;"),
        ("s = 'a;'\nwhile x:\n  build(s)\n  s = 'b;'", "a; b;"),
        ("while x:\n  s = 'a;'\n  build(s)\n  s = 'b;'", "a;"),
        ("s = 'a;'\nfor i in x:\n  s += 'b;'\nbuild(s)", "a; b;"),
        ("s = 'a;'\ns = s + 'b;'\nbuild(s)", "a; b;"),
        ("def f(): build(s)\ns = 'a;'", "a;"),
        ("s = 'a;'\ndef f():\n  s = 'b;'\n  build(s)", "b;"),
        ("s = 'a;'\ndef f():\n  s = 'b;'\nbuild(s)", "a;"),
        ("s = 'a;'\ndef f():\n  global s\n  s = 'b;'\nbuild(s)", "a; b;"),
        ("s = 'a;'\nclass C:\n  s = 'b;'\n  def f(self): build(s)", "a;"),
        ("class B: s = 'a;'\nclass C:\n  s = 'b;'\n  def f(self): build(self.s)", "b;"),
        (
            "class C:\n  def __init__(self, s): self.s = s\n  def f(self): build(self.s)\nC('a;')",
            "a;",
        ),
        ("class B: s = 'a;'\nclass C: s = 'b;'\nbuild(B.s)", "a;"),
        ("build('a;' if x else y or 'b;')", "a; b;"),
        ("s, t = 'a;', 'b;'\nbuild(t)", "b;"),
        ("for n, s in [('m', 'a;'), ('n', 'b;')]: build(s)", "a; b;"),
        ("[build(s) for s in ('a;', 'b;')]", "a; b;"),
        ("d = {'cpp': 'a;', 'cuda': 'b;'}\nbuild(d['cuda'])", "b;"),
        ("s = ['a;']\ns.append('b;')\nbuild(s)\ns.append('c;')", "a; b;"),
        ("def source(): return 'a;'\nbuild(source())", "a;"),
        ("def f(s='a;'): build(s)\nf(s='b;')", "a; b;"),
        ("def f():\n  global s\n  s = t = s + t\nbuild(s + 'a;')", "a;"),
    ],
)
def test_each_string_that_can_arrive_is_found(source, expected):
    assert codes(source) == expected.split()
    assert not any(literal.unfixable for literal in literals(source))


@pytest.mark.parametrize(
    ("source", "preludes"),
    [
        ("k = 'k;'\nh = 'h;'\nbuild([h, 'i;', k])", [(1, 2), (), (1,)]),
        ("s = 'a;'\ns += 'b;'\nbuild(s + 'c;')", [(), (0,), (0, 1)]),
        ("build(['h;', 'a;' if x else 'b;'])", [(), (0,), (0,)]),
        ("build('a;')\nbuild('b;')", [(), ()]),
        ("h = 'h;'\nbuild([h, 'a;'])\nbuild([h, 'b;', h])", [(2,), (0,), (0,)]),
    ],
)
def test_prelude_lists_what_comes_before(source, preludes):
    assert [literal.prelude for literal in literals(source)] == preludes


@pytest.mark.parametrize(
    ("source", "code", "reason"),
    [
        ("f'void k({T} x) {{ g({n + 1:>{w}}); }}'", "void k(py_T x) { g(py_n_1_w); }", "f-string"),
        ("'void k() {' rf'{x}\\n;' '}'", "void k() {py_x\\n;}", "f-string"),
        ("'void k({T!s} x) {{ g({}); }}'.format(1, T=t)", "void k(py_T x) { g(py_); }", ".format"),
        ("'int %(n)s = 7 %% %3d;' % v", "int py_n = 7 % py_;", "%"),
        ("'void k(@T@ x);'.replace('@T@', 'float')", "void k(py_T x);", ".replace"),
        ("'void k(TYPE x);'.replace('TYPE', t).strip()", "void k(TYPE x);", ".replace"),
        ("string.Template('$T ${n}_$$;').substitute(d)", "py_T py_n_$;", "string.Template"),
        ("f'{a}\\n{b}\\nint\\n{n}\\n;'", "struct py_a;\nstruct py_b;\nint\npy_n\n;", "f-string"),
        ("'void ' + name + '() {}'", "void py_name() {}", "+"),
        ("expand('void k() {}', 'float')", "void k() {}", "processed further"),
    ],
)
def test_templates_are_readable_but_not_fixable(source, code, reason):
    (literal,) = literals(f"build({source})")
    assert literal.code.decode() == code
    assert reason in literal.unfixable
    assert literal.quote(0, b"static ") is None
    assert len(literal.offsets) == len(literal.code) + 1


def test_names_in_an_f_string_are_at_their_own_place():
    source = PREAMBLE + "build(f'''\n{T} é() {{\\t}} {x!r} void kernel();''')"
    (literal,) = cuda_literals(source.encode())
    assert literal.offsets[literal.code.index(b"kernel")] == source.encode().index(b"kernel")


def test_string_that_continues_a_declaration_is_not_fixable():
    first, second, third = literals("build(['extern \"C\" {', 'void k() {} } // {', 'int x;'])")
    assert (first.unfixable, third.unfixable) == ("", "")
    assert "continues" in second.unfixable


def test_string_pasted_into_another_is_not_fixable():
    pasted, _ = literals("k = 'void k() {}'\nt = 'float'\nbuild(f'{k} {t} x;')")
    assert (pasted.code, bool(pasted.unfixable)) == (b"void k() {}", True)


def test_shared_function_does_not_mix_its_callers():
    source = "def tidy(s): return s.strip()\nbuild(tidy('void a() {}'))\ntidy('void b() {}')"
    assert codes(source) == ["void a() {}"]


@pytest.mark.parametrize(
    "use",
    [
        "cupy.RawKernel(s, 'k')",
        "cupy.RawModule(code=f'{s} int x;')",
        "from cupy import RawKernel as K\nK('#pragma once' + s.strip(), 'k')",
        "from pycuda.compiler import SourceModule\nSourceModule(s % d)",
        "from cuda.bindings import nvrtc\nnvrtc.nvrtcCreateProgram(str.encode(s), b'k')",
        "from cuda.core.experimental import Program\nProgram(s, 'c++')",
        "library.nvrtcCreateProgram(p, s.encode())",
        "import torch\ntorch.cuda._compile_kernel(s, 'k')",
        "def jit(code): return cupy.RawKernel(code, 'k')\njit(s)",
        "for name, code in {'k': s}.items(): cupy.RawKernel(code, name)",
        "table = {}\ntable['k'] = s\ncupy.RawKernel(table['k'], 'k')",
    ],
)
def test_run_time_compiled_string_is_never_touched(use):
    assert literals(f"s = 'void k() {{}}'\n{use}") == []
    (literal,) = literals(f"s = 'void k() {{}}'\nbuild(s)\n{use}")
    assert "CuPy, PyCUDA or NVRTC" in literal.unfixable
    assert literal.quote(0, b"static ") is None


@pytest.mark.parametrize(
    "source",
    [
        "s = 'a;'\nbuild(s)\ns = 'b;'\ncupy.RawKernel(s, 'k')",
        "s = 'a;'\nm = load_inline('m', '', s)\ncupy.asarray(m.run(x))",
        "s = 'a;'\nm = build(s)\ncupy.asarray(m.run(x))",
    ],
)
def test_cupy_nearby_is_no_obstacle(source):
    assert [(each.code, each.unfixable) for each in literals(source)] == [(b"a;", "")]


@pytest.mark.parametrize(
    "data",
    [
        b"def (",
        b"x = '''",
        b"x = '\xe9'",
        b"# coding: none\n",
        b"\0",
        IMPORT.encode() + b"load_inline('m', '', '\\xZZ')",
        IMPORT.encode() + b"load_inline('m', '', 'a' b'b')",
    ],
)
def test_what_is_not_python_is_an_error(data):
    with pytest.raises(CcclFixError, match="not valid Python") as error:
        cuda_literals(data)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("string", "newline", "spelled"),
    [
        ('"ab"', "\n", b'P(\\"x\\")\\n'),
        ("'ab'", "\r\n", b'P("x")\\n'),
        ('"""ab"""', "\n", b'P("x")\n'),
        ('r"""ab"""', "\r\n", b'P("x")\r\n'),
        ("r'ab'", "\n", None),
    ],
)
def test_quote_keeps_the_quoting_and_the_line_ends(string, newline, spelled):
    (literal,) = cuda_literals(f"{PREAMBLE}build({string})\n".replace("\n", newline).encode())
    assert literal.quote(1, b'P("x")\n') == spelled


def test_quote_does_not_split_a_character():
    (literal,) = literals("build('é')")
    assert [literal.quote(offset, b"x") for offset in range(3)] == [b"x", None, b"x"]


def test_many_optional_parts_do_not_multiply():
    found = literals("s = 'a;'\n" + "if x: s += 'b;'\n" * 40 + "build(s)")
    assert [literal.prelude for literal in found] == [tuple(range(n)) for n in range(41)]


def test_libcst_is_imported_late():
    check = "import sys, cccl_fix.extract.python.literals; print('libcst' in sys.modules)"
    assert run(sys.executable, "-c", check) == "False\n"


UNITS = ["a", "7", " ", "\t", "\f", "é", "{", "'", '"', "\n", "\\\n", "\\\\", "\\n", "\\'", '\\"']
UNITS += ["\\0", "\\101", "\\xe9", "\\u20ac", "\\U0001f600", "\\N{DEGREE SIGN}", "\\d"]
SAVED_AS = [
    lambda text: text.encode(),
    lambda text: BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    lambda text: b"# coding: latin-1\n" + text.encode("latin-1"),
]


def evaluate(expression):
    with warnings.catch_warnings(action="ignore"):
        return eval(compile(ast.Expression(expression), "", "eval"))


def value_of(data):
    with warnings.catch_warnings(action="ignore"):
        return evaluate(ast.parse(data).body[-1].value.args[2]).encode()


@st.composite
def string_tokens(draw):
    prefix = draw(st.sampled_from(["", "", "r", "R", "u"]))
    quotes = draw(st.sampled_from(["'", '"', "'''", '"""']))
    units = [u for u in UNITS if len(quotes) == 3 or u not in (quotes, "\n")]
    body = "".join(draw(st.lists(st.sampled_from(units), max_size=6)))
    assume(len(quotes) == 1 or quotes not in body + quotes[:2])
    return prefix + quotes + body + quotes


@seed(20)
@settings(max_examples=400, deadline=None, database=None)
@given(
    tokens=st.lists(string_tokens(), min_size=1, max_size=3),
    joint=st.sampled_from([" ", " + ", "  # é\n\t"]),
    save=st.sampled_from(SAVED_AS),
    text=st.text("an7 \"'\\\n{é€", max_size=5),
)
@pytest.mark.slow
def test_inserting_a_quoted_text_adds_exactly_that_text(tokens, joint, save, text):
    data = save(f"{IMPORT}load_inline('é', '', {joint.join(tokens)})\n")
    (literal,) = cuda_literals(data)
    assert literal.code == value_of(data)
    has_traps = any(token[0] in "rR" or "\\d" in token or "\\0" in token for token in tokens)
    characters = literal.code.decode()
    for offset in (len(characters[:count].encode()) for count in range(len(characters) + 1)):
        spelled = literal.quote(offset, text.encode())
        if spelled is None:
            assert has_traps
            continue
        position = literal.offsets[offset]
        edited = data[:position] + spelled + data[position:]
        assert value_of(edited) == literal.code[:offset] + text.encode() + literal.code[offset:]
        assert b"\r\n" not in data or edited.count(b"\n") == edited.count(b"\r\n")
