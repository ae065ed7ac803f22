"""A build file counts for what it plainly names, and for nothing else."""

import pytest

from cccl_fix.workspace.build_files import BuildFiles
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.linking import Linking
from tests import projects

NONE, STUBS, RDC = Linking
TARGET = "add_library(k src/a.cu)\n"
ON = "set_target_properties(k PROPERTIES CUDA_SEPARABLE_COMPILATION ON)\n"
ALL_ON = "set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)\n"
FLAG = "-static-global-template-stub=false"
WITH_FLAG = f"target_compile_options(k PRIVATE {FLAG})\n"


def build_files(root, files):
    return BuildFiles(Disk((), None), str(projects.write(root, files)))


@pytest.mark.parametrize(
    ("text", "linking"),
    [
        (TARGET, NONE),
        (TARGET + ON, RDC),
        (ALL_ON + TARGET, RDC),
        (TARGET + ALL_ON, NONE),
        (TARGET + "# " + ON, NONE),
        (f"{TARGET}#[[\n{ON}]]", NONE),
        (TARGET + ON.replace("ON)", "${WANTED})"), NONE),
        (ALL_ON + TARGET + ON.replace("ON)", "OFF)"), NONE),
        (f"{TARGET}if(FAST)\n{ON}endif()", NONE),
        (f"if(CUDA)\n{TARGET}{ON}endif()", RDC),
        (f"if(CUDA)\n{TARGET}else()\n{ON}endif()", NONE),
        (f"{TARGET}function(unused)\n{ON}endfunction()", NONE),
        (TARGET + ON + "add_executable(tool src/a.cu)", NONE),
        (TARGET + ON + "add_executable(tool src/b.cu)", RDC),
        (TARGET + ON + "add_executable(tool ${ELSEWHERE}/a.cu)", NONE),
        (TARGET + ON + "add_own_test(src/a.cu)", NONE),
        (TARGET + "add_library(j src/b.cu)\n" + ON.replace("(k", "(j"), NONE),
        (ALL_ON + "add_library(k src/b.cu)", NONE),
        (TARGET + "SET_PROPERTY(TARGET k PROPERTY CUDA_SEPARABLE_COMPILATION True)", RDC),
        ('set(S "${CMAKE_CURRENT_SOURCE_DIR}/src/a.cu")\nadd_library(k ${S})\n' + ON, RDC),
        ("file(GLOB_RECURSE S CONFIGURE_DEPENDS *.cu)\nadd_library(k ${S})\n" + ON, RDC),
        ("file(GLOB S *.cu)\nadd_library(k ${S})\n" + ON, NONE),
        ("set(S ${S} ${S})\nadd_library(k ${S})\n" + ON, NONE),
        (TARGET + "target_compile_options(k PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:-rdc=true>)", RDC),
        (TARGET + "target_compile_options(k PUBLIC $<$<CONFIG:Debug>:-rdc=true>)", NONE),
        (TARGET + "target_compile_options(k INTERFACE -rdc=true)", NONE),
        ('string(APPEND CMAKE_CUDA_FLAGS " -rdc=true")\n' + TARGET, RDC),
        ("set(CMAKE_CUDA_FLAGS -rdc=true)\nset(CMAKE_CUDA_FLAGS -O2)\n" + TARGET, NONE),
        (TARGET + WITH_FLAG, STUBS),
        (f"{TARGET}if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13.0)\n{WITH_FLAG}endif()", STUBS),
        (f"{TARGET}if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 14)\n{WITH_FLAG}endif()", NONE),
        (f"{TARGET}if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)\n{ON}endif()", NONE),
        ('))( add_library() target_sources() set() endif() else() "open', NONE),
    ],
)
def test_linking_in_one_list(tmp_path, text, linking):
    files = build_files(tmp_path, {"CMakeLists.txt": text})
    assert files.linking(f"{tmp_path}/src/a.cu") == linking


@pytest.mark.parametrize(
    ("top", "inner", "linking"),
    [
        (ALL_ON + "add_subdirectory(src)", "add_library(k a.cu)", RDC),
        ("add_subdirectory(src)\n" + ALL_ON, "add_library(k a.cu)", NONE),
        (ALL_ON, "add_library(k a.cu)", NONE),
        (f"add_library(k)\n{ON}add_subdirectory(src)", "target_sources(k PRIVATE a.cu)", RDC),
        ("add_subdirectory(src)\nadd_subdirectory(tool)", "add_library(k a.cu)\n" + ON, NONE),
    ],
)
def test_linking_across_folders(tmp_path, top, inner, linking):
    lists = {"CMakeLists.txt": top, "src/CMakeLists.txt": inner}
    lists["tool/CMakeLists.txt"] = "add_executable(tool ../src/a.cu)"
    assert build_files(tmp_path, lists).linking(f"{tmp_path}/src/a.cu") == linking


EXTENSION = "CUDAExtension('k', glob('src/*.cu'), extra_compile_args={'nvcc': flags})\n"


@pytest.mark.parametrize(
    ("script", "linking"),
    [
        (f"flags = ['{FLAG}']\n{EXTENSION}", STUBS),
        (f"if major >= 13:\n  flags.append('{FLAG}')\n{EXTENSION}", STUBS),
        (f"if debug:\n  flags.append('{FLAG}')\n{EXTENSION}", NONE),
        (f"flags = ['{FLAG}'] if debug else []\n{EXTENSION}", NONE),
        (f"if has_cuda:\n  flags = ['-rdc=true']\n  {EXTENSION}", RDC),
        (f"flags = ['{FLAG}']\n{EXTENSION}{EXTENSION}", NONE),
        (f"def make(flags):\n  {EXTENSION}make(['{FLAG}'])\nmake([])", NONE),
        (f"for flags in (['{FLAG}'], []):\n  {EXTENSION}", NONE),
        (f"# {FLAG}\n{EXTENSION}", NONE),
        (f"flags = ['{FLAG}'\n{EXTENSION}", NONE),
    ],
)
def test_linking_in_a_setup_script(tmp_path, script, linking):
    assert build_files(tmp_path, {"setup.py": script}).linking(f"{tmp_path}/src/a.cu") == linking


@pytest.mark.parametrize(
    ("text", "standard"),
    [
        ("set(CMAKE_CUDA_STANDARD 17)\n" + TARGET, 17),
        ("set(CMAKE_CXX_STANDARD 17)\n" + TARGET, None),
        (TARGET + "target_compile_features(k PUBLIC cuda_std_20)", 20),
        (
            f"set(CMAKE_CUDA_STANDARD 17)\nif(OLD)\nset(CMAKE_CUDA_STANDARD 14)\nendif()\n{TARGET}",
            14,
        ),
        ("set(CMAKE_CUDA_STANDARD ${CHOSEN})\n" + TARGET, None),
    ],
)
def test_the_standard(tmp_path, text, standard):
    files = build_files(tmp_path, {"CMakeLists.txt": text})
    assert files.cxx_standard(f"{tmp_path}/src/a.cu") == standard


@pytest.mark.parametrize(
    ("text", "is_installed"),
    [
        ("install(DIRECTORY src/ DESTINATION include)", True),
        ("install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/lib TYPE INCLUDE)", True),
        ("install(DIRECTORY api DESTINATION src)", False),
        ('install(DIRECTORY src DESTINATION i FILES_MATCHING PATTERN "*.cuh")', False),
        ('install(DIRECTORY src DESTINATION i FILES_MATCHING PATTERN "*.h")', True),
        ("install(DIRECTORY src DESTINATION i PATTERN lib EXCLUDE)", False),
        ("file(GLOB H src/lib/*.h)\ninstall(FILES ${H} DESTINATION i)", True),
        ("install(FILES src/lib/b.h DESTINATION i)", False),
        ("target_sources(k PUBLIC FILE_SET HEADERS FILES src/lib/a.h)", True),
        ("target_sources(k PRIVATE FILE_SET HEADERS FILES src/lib/a.h)", False),
        ('set_target_properties(k PROPERTIES PUBLIC_HEADER "x.h;src/lib/a.h")', True),
    ],
)
def test_installed_headers(tmp_path, text, is_installed):
    files = build_files(tmp_path, {"CMakeLists.txt": text})
    assert files.installs(f"{tmp_path}/src/lib/a.h") == is_installed


KERNEL = {
    "k.cuh": "template <class T> __global__ void k(T*);\n",
    "body.cu": '#include "k.cuh"\ntemplate <class T> __global__ void k(T*) {}\n'
    "template __global__ void k<int>(int*);\n",
    "use.cu": '#include "k.cuh"\nvoid run() { k<int><<<1, 1>>>(nullptr); }\n',
}


def test_a_saved_result_ends_with_a_build_file(tmp_path):
    def count():
        options = {"select": ["kernel-without-body"], "use_cache": True}
        return len(projects.check(tmp_path, **options).findings)

    projects.write(tmp_path, KERNEL)
    assert count() == 1
    projects.write(tmp_path, {"CMakeLists.txt": "add_library(k body.cu use.cu)\n" + ON})
    assert count() == 0
    # The source that has the instance needs the option too.
    projects.write(
        tmp_path, {"CMakeLists.txt": "add_library(k use.cu)\nadd_library(j body.cu)\n" + ON}
    )
    assert count() == 1
