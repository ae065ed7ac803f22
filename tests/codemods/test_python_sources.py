"""CUDA that a Python file hands to load_inline."""

import ast

import pytest

from tests import projects, toolchain

CODE = """template <class T> __global__ void hide_scale(T* p) { *p *= 2; }
template <class K> void hide_go(K k, float* p) { k<<<1, 1>>>(p); }
void run(float* p) { hide_go(hide_scale<float>, p); }
"""
IMPORT = "from torch.utils.cpp_extension import load_inline\n"
CALL = 'load_inline("m", "", cuda_sources=[SOURCE])\n'


@pytest.mark.parametrize(
    "literal",
    [f'r"""\n{CODE}"""', f"'''{CODE}'''", repr(CODE), '"' + CODE.replace("\n", "\\n") + '"'],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_fixed_string_builds_alone_and_exports_nothing(literal, newline, tmp_path):
    python = f"{IMPORT}SOURCE = {literal}\n{CALL}".replace("\n", newline)
    projects.write(tmp_path, {"ext.py": python.encode()})
    assert len(projects.apply(tmp_path).fixed) == 2
    files = projects.snapshot(tmp_path)
    assert list(files) == ["ext.py"]
    assert f"SOURCE = {literal[:1]}".encode() in files["ext.py"]
    projects.write(tmp_path, {"use.cu": ast.parse(files["ext.py"]).body[1].value.value})
    if newline == "\n":
        toolchain.cuda(toolchain.compilers()[-1], "-shared", "use.cu", "-o", "lib.so", cwd=tmp_path)
        assert not [name for name in toolchain.exports(tmp_path / "lib.so") if "hide_" in name]


def test_findings_stand_at_the_python_files_own_lines(tmp_path):
    python = f'''{IMPORT}import cupy
def build(dtype):
    fixed = """
    __global__ void plain(int* p) {{}} // expect: exposed-kernel
    // cccl-fix: ignore[exposed-kernel] looked up elsewhere
    __global__ void excused(int* p) {{}}
    """
    formatted = f"""
    __global__ void typed({{dtype}}* p) {{{{}}}} // expect: exposed-kernel no-fix
    """
    cupy.RawKernel("__global__ void raw(int* p) {{}}", "raw")
    return load_inline("m", "", cuda_sources=[fixed, formatted])
'''
    projects.assert_findings(projects.write(tmp_path, {"ext.py": python}))
