"""After any sequence of edits, a run on saved facts equals a cold one."""

import os
import re
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.checker import engine
from cccl_fix.checker.checker import Checker
from cccl_fix.options import Options
from cccl_fix.store import index
from tests import projects, toolchain
from tests.marks import seeds

SEEDS = int(os.environ.get("EDIT_SEEDS", "8"))
HIDDEN = '__attribute__((visibility("hidden")))'
MACROS = {
    "cccl-fix.toml": "",
    "include/m/config.h": f"""
        #pragma once
        #define M_MODE 1
        #define M_CAT_(a, b) a##b
        #define M_CAT(a, b) M_CAT_(a, b)
        #define M_STYLE_0
        #define M_STYLE_1 {HIDDEN}
        #if M_MODE
        #  define M_LOCAL {HIDDEN}
        #else
        #  define M_LOCAL
        #endif
        #define M_PICKED M_CAT(M_STYLE_, M_MODE)
        #define M_KERNEL M_LOCAL __global__
        #define M_TUNE(k) cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 1)
        #define M_BEGIN namespace m {{
        #define M_END }}
        #define M_TABLE __device__ constexpr
    """,
    "include/m/other.h": "#pragma once\n#define M_LOCAL\n#define M_TUNE(k) (void) k\n",
    "include/m/kernels.cuh": """
        #pragma once
        #include <m/config.h>
        M_BEGIN
        template <class T> M_KERNEL void fill(T*) {}

        // Clears.
        template <class T> M_PICKED __global__ void clear(T*) {}

        template <class T> __global__ void scale(T*) {}

        M_TABLE int sizes[] = {1, 2, M_MODE};
        constexpr int steps[] = {1, 2};
        __device__ inline int step(int i) { return steps[i]; }
        M_END
    """,
    "include/m/launch.cuh": """
        #pragma once
        #include <m/kernels.cuh>
        M_BEGIN
        template <class K> void tune(K k) { M_TUNE(k); }

        struct Launcher {
        #include "members.inc"

          template <class K> void go(K k) { tune(k); start(k); }
        };

        template <class T> void run(T* p) {
          static bool done = false;
          if (!done) { tune(scale<T>); done = true; }
          scale<<<1, 1>>>(p);
        }
        M_END
    """,
    "include/m/members.inc": "template <class K> static void start(K k) { k<<<1, 1>>>(); }\n",
    "src/use.cu": "#include <m/launch.cuh>\n\nvoid use(int* p) { m::run(p); }\n\nvoid tuned(void (*k)()) { m::tune(k); }\n",
    "tests/main.cu": "#include <m/launch.cuh>\n\nint main() { m::Launcher().go(m::fill<int>); }\n",
}
DECLARATIONS = [
    "inline int added_@(int x) { return x + @; }",
    "// A note, number @.",
    "",
    "struct Added@ { int value; };",
    "template <class T> __global__ void added_@(T*) {}",
    "template <class K> void added_@(K k) { WORD(k); }",
    "template <class K> void WORD(K k, int, int, int);",
    "__device__ constexpr int WORD_@[] = {@};",
    "inline void* added_@() { return (void*) WORD; }",
    "using WORD = int;",
    "extern template void WORD<int>(int*);",
    "// cccl-fix: ignore[exposed-kernel]",
    'inline void find_@() { dlsym(0, "WORD"); }',
    "#pragma GCC visibility push(hidden)",
    "namespace {",
    "}",
]
SETTINGS = [
    "",
    'defines = ["M_MODE=0"]',
    'defines = ["M_STYLE_1="]',
    'extend-select = ["internal-constant"]',
    "force-inline = true",
    'exclude = ["src/**"]',
    '[launch-functions]\n"added_1" = 0',
]


class Editor:
    """Each edit gives the paths that it touched."""

    def __init__(self, root, seed, favourites=""):
        self.root = root
        self.random = Random(seed)
        self.favourites = favourites
        self.count = 0

    def edit(self):
        self.count += 1
        kinds = [self.add_code] * 6 + [self.change_line, self.change_macro] * 2
        kinds += [self.change_include, self.rename, self.configure, self.copy, self.apply_fixes]
        return self.random.choice(kinds)()

    def files(self, having=b""):
        paths = sorted(p for p in self.root.rglob("*") if p.is_file() and p.suffix != ".toml")
        paths = [path for path in paths if re.search(self.favourites, str(path))] or paths
        return [path for path in paths if having in path.read_bytes()] or paths

    def rewrite(self, change, having=b""):
        path = self.random.choice(self.files(having))
        lines = path.read_text().split("\n")
        marked = [n for n, line in enumerate(lines) if having.decode() in line] or [0]
        change(lines, self.random.choice(marked))
        path.write_text("\n".join(lines))
        return [path]

    def add_code(self):
        def add(lines, _):
            words = re.findall(r"\b[a-zA-Z]\w+(?=[(<\[])", "\n".join(lines)) or ["none"]
            plain = self.random.random() < 0.5
            text = self.random.choice(DECLARATIONS[: 4 if plain else None])
            gaps = [n for n, line in enumerate(lines) if not line.strip()] or [len(lines)]
            text = text.replace("@", str(self.count)).replace("WORD", self.random.choice(words))
            lines.insert(self.random.choice(gaps), self.random.choice([text, f"\n{text}"]))

        return self.rewrite(add)

    def change_line(self):
        def change(lines, at):
            line = lines.pop(at)
            if self.random.random() < 0.6:
                edited = self.random.choice(
                    [line, f"  {line}", f"static {line}", line.replace("k", "q")]
                )
                lines.insert(max(at + self.random.choice([-3, -1, 0, 0, 2]), 0), edited)

        return self.rewrite(change)

    def change_macro(self):
        def change(lines, at):
            head = re.match(r"#\s*define (\w+)(\([^)]*\))?", lines[at])
            if head and not lines[at].endswith("\\"):
                body = self.random.choice(["", "0", "1", HIDDEN, "static", "__global__"])
                lines[at] = self.random.choice(
                    [
                        f"{head[0]} {body}",
                        f"{lines[at]}\n#undef {head[1]}",
                        f"#if M_MODE\n{lines[at]}\n#endif",
                        "",
                    ]
                )

        return self.rewrite(change, b"define")

    def change_include(self):
        other = self.random.choice(self.files())

        def change(lines, at):
            lines[at : at + self.random.randrange(2)] = [
                f'#include "{other.parent.name}/{other.name}"'
            ][: self.random.randrange(3)]

        return self.rewrite(change, b"#include")

    def rename(self):
        old = self.random.choice(self.files())
        folder = self.random.choice([old.parent, self.root / "tests", self.root / "third_party"])
        folder.mkdir(exist_ok=True)
        return [
            old,
            old.rename(folder / self.random.choice([old.name, f"n{self.count}{old.suffix}"])),
        ]

    def copy(self):
        source = self.random.choice(self.files())
        copy = source.with_name(f"copy{self.count}{source.suffix}")
        copy.write_bytes(source.read_bytes())
        return [copy]

    def configure(self):
        (self.root / "cccl-fix.toml").write_text(self.random.choice(SETTINGS))

    def apply_fixes(self):
        return [change.path for change in api.fix(self.root).changes]


def check_after_each_edit(editor, count):
    """Gives how many runs needed an analysis, and how many did not."""
    root, analyzed = editor.root, Counter()
    api.check(root)
    live = Checker(root, Options(use_cache=False))
    for _ in range(count):
        touched = editor.edit()
        rehearse = editor.count % 5 == 0
        check = partial(api.check, rehearse=rehearse)
        cold = check(root, Options(use_cache=False))
        stages = []
        shown = api.overview(root, Options(), progress=stages.append)
        assert (check(root) if rehearse else shown) == cold, editor.count
        analyzed[any(stage.startswith("Analyzing") for stage in stages)] += 1
        live = live if touched is not None else Checker(root, Options(use_cache=False))
        for path in touched or ():
            live.update(path)
        assert live.findings(rehearse=rehearse) == cold, editor.count
        if editor.random.random() < 0.2:
            named = editor.random.choice(editor.files())
            assert check(named) == check(named, Options(use_cache=False)), editor.count
    return analyzed


@pytest.mark.parametrize("seed", seeds(SEEDS))
def test_edits_to_a_project_built_on_macros(seed, tmp_path):
    analyzed = check_after_each_edit(Editor(projects.write(tmp_path, MACROS), seed), 30)
    assert analyzed[True]


@pytest.mark.parametrize("seed", seeds(SEEDS // 2))
def test_edits_to_many_shapes(seed, tmp_path):
    case = sorted(projects.CASES.iterdir())[seed % 4].name
    root = projects.copy_case(case, projects.write(tmp_path, {"cccl-fix.toml": ""}))
    assert check_after_each_edit(Editor(root, seed), 20)[True]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS // 8))
def test_edits_to_cccl(seed, tmp_path):
    root = tmp_path / "cccl"
    projects.write(root, projects.snapshot(toolchain.corpus("cccl-2.3.2")) | {"cccl-fix.toml": ""})
    favourites = r"cub/(util_\w+|config|device/dispatch/dispatch_r\w+)\.cuh|core/\w+_launch\w*\.h"
    assert check_after_each_edit(Editor(root, seed, favourites), 5)[True]


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that had to be parsed."""
    names = set()
    answer = index.answer

    def counted(parser, file, query):
        names.add(os.path.basename(file.path))
        return answer(parser, file, query)

    monkeypatch.setattr(index, "answer", counted)
    return names


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def padded(files):
    """Replay gives up on a change to a file's opening, which may say that it is generated."""
    return {
        name: text if name.endswith("toml") else f"// {'-' * 300}\n{projects.dedent(text)}"
        for name, text in files.items()
    }


def is_analyzed(run):
    stages = []
    run(progress=stages.append)
    return any(stage.startswith("Analyzing") for stage in stages)


ADDED = "inline int added(int x) { return x; }\n\n"
EXPORTED = """
    #pragma once

    // Exported.
    template <class T> __attribute__((visibility("default"))) __global__ void shared(T*) {}
"""


@pytest.fixture
def replayable(tmp_path):
    """The report from before an edit to a file that has a finding, and that no fix edits."""
    root = projects.write(tmp_path, padded(MACROS | {"include/m/exported.cuh": EXPORTED}))
    before = api.check(root, rehearse=False)
    replace_in(root / "include/m/exported.cuh", "// Exported.", f"{ADDED}// Exported.")
    return before


def test_an_edit_that_changes_no_fact_moves_the_report_with_no_analysis(replayable, tmp_path):
    cold = api.check(tmp_path, Options(use_cache=False), rehearse=False)
    assert [f.line for f in cold.findings] != [f.line for f in replayable.findings]
    for _ in ("by replay", "from what that saved"):
        stages = []
        assert api.overview(tmp_path, Options(), progress=stages.append) == cold
        assert stages == ["Reading files"]


def test_a_change_to_a_file_that_a_fix_edits_is_analyzed(tmp_path):
    root = projects.write(tmp_path, padded(MACROS))
    api.check(root, rehearse=False)
    replace_in(root / "include/m/kernels.cuh", "// Clears.", f"{ADDED}// Clears.")
    assert is_analyzed(partial(api.overview, root, Options()))


@pytest.mark.parametrize("was_shown", [False, True], ids=["replay", "what a replay saved"])
@pytest.mark.parametrize("run", [api.check, partial(api.fix, write=False)], ids=["check", "fix"])
def test_no_edits_come_from(run, was_shown, replayable, tmp_path):
    if was_shown:
        assert not is_analyzed(partial(api.overview, tmp_path, Options()))
    stages = []
    run(tmp_path, rehearse=False, progress=stages.append)
    assert stages[1].startswith("Analyzing")


@pytest.mark.parametrize(
    ("arguments", "may_replay"),
    [(f"--format={name}", True) for name in ("text", "github", "gitlab")]
    + [(f"--format={name}", False) for name in ("json", "sarif", "rdjson")]
    + [("--diff", False), ("--apply", False)],
)
def test_only_formats_with_no_edits_replay(
    arguments, may_replay, replayable, command, tmp_path, monkeypatch
):
    replays, replay = [], engine.replay
    monkeypatch.setattr(engine, "replay", lambda *given: replays.append(1) or replay(*given))
    assert command(arguments, str(tmp_path)).status == 1
    assert bool(replays) == may_replay


# Each fix here takes in lines that belong to no declaration which the rules ask about.
NEIGHBOURS = {
    "cccl-fix.toml": "",
    "include/n/config.h": "#pragma once\n#define N_VERSION 1\n",
    "include/n/fill.cuh": """
        #pragma once
        template <class T>
        __global__ void fill(T* item);
    """,
    "src/use.cu": "#include <n/fill.cuh>\nvoid run() { fill<int><<<1, 1>>>(nullptr); }\n",
    "src/fill.cu": """
        #include <n/fill.cuh>
        int grid_size() { return 64; }
        template <class T>
        __global__ void fill(T* item) { *item = 1; }

        int block_size() { return 128; }

        template __global__ void fill<int>(int*);
    """,
    "include/n/scale.cuh": """
        #pragma once
        #include <n/config.h>
        #ifdef N_SCALE
        /* Scales.

           In place. */
        template <class T> __global__ void scale(T*) {}
        #endif
    """,
    "include/n/clear.cuh": """
        #pragma once
        #include <n/config.h>
        #ifdef N_CLEAR
        template <class T> __global__ void clear(T*) {} /* Clears
                                                           in place. */
        #endif
    """,
}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("src/fill.cu", "return 128;", "return 4096;"),
        ("src/fill.cu", "int block_size", "int added() { return 1; }\nint block_size"),
        ("include/n/scale.cuh", "/* Scales.", "int added(int);\n/* Scales."),
        ("include/n/clear.cuh", "in place. */\n", "in place. */\nint added(int);\n"),
    ],
    ids=["changed after a body", "added after a body", "above a comment", "below a comment"],
)
def test_a_change_next_to_a_fix_is_kept(name, old, new, tmp_path):
    root = projects.write(tmp_path, padded(NEIGHBOURS))
    api.check(root, rehearse=False)
    replace_in(root / name, old, new)
    cold = api.fix(root, Options(use_cache=False), unsafe=True, write=False)
    assert api.fix(root, unsafe=True).changes == cold.changes
    assert re.search("4096|added", (root / name).read_text())


def change_next_to_a_fix(report, random, count):
    """Adds or changes a line at one end of an edit."""
    edits = {edit for f in report.findings if f.fix for edit in f.fix.edits if not edit.creates}
    ends = sorted({(edit.path, at) for edit in edits for at in (edit.start, edit.end)})
    path, offset = random.choice(ends)
    data = report.sources[path]
    lines = data.decode().split("\n")
    at = min(max(data.count(b"\n", 0, offset) + random.choice([-1, 0, 0, 1]), 0), len(lines) - 1)
    renumbered = re.sub(r"\b\d+;", f"{count}000;", lines[at])
    if renumbered != lines[at] and random.random() < 0.7:
        lines[at] = renumbered
    else:
        lines.insert(at, random.choice(NEXT_TO_A_FIX).replace("@", str(count)))
    Path(path).write_text("\n".join(lines))


NEXT_TO_A_FIX = ["int added_@(int);"] * 3 + DECLARATIONS[:4]


@pytest.mark.parametrize("seed", seeds(SEEDS // 2))
def test_edits_to_the_lines_around_each_fix(seed, command, tmp_path):
    root, random = projects.write(tmp_path, padded(NEIGHBOURS)), Random(seed)
    report = api.check(root, rehearse=False)
    for count in range(1, 11):
        change_next_to_a_fix(report, random, count)
        command(str(root))  # What it saves must not serve the next run.
        report = api.check(root, Options(use_cache=False), rehearse=False)
        assert api.check(root, rehearse=False) == report, count


def test_only_the_edited_file_and_the_users_of_an_edited_macro_are_parsed_again(tmp_path, parsed):
    root = projects.write(tmp_path, MACROS)
    api.check(root, rehearse=False)
    parsed.clear()
    replace_in(root / "src/use.cu", "m::tune(k);", "m::tune(k); m::tune(k);")
    api.check(root, rehearse=False)
    assert parsed == {"use.cu"}
    replace_in(root / "include/m/config.h", "M_TABLE __device__", "M_TABLE __constant__")
    parsed.clear()
    api.check(root, rehearse=False)
    assert parsed - {"config.h"} == {"kernels.cuh"}


def test_a_new_macro_leaves_the_facts_of_the_files_that_do_not_use_it(tmp_path, parsed):
    root = projects.write(tmp_path, MACROS)
    api.check(root, rehearse=False)
    parsed.clear()
    replace_in(root / "include/m/other.h", "#define M_LOCAL", "#define M_NEW 1\n#define M_LOCAL")
    api.check(root, rehearse=False)
    assert parsed <= {"other.h"}


@pytest.mark.parametrize("line", ["#include <vector>", '#include "new.h"', "namespace {"])
def test_an_edit_that_reorders_no_includes_leaves_the_facts_of_other_files(line, tmp_path, parsed):
    root = projects.write(tmp_path, MACROS)
    api.check(root, rehearse=False)
    parsed.clear()
    projects.write(root, {"src/new.h": "#pragma once\n#include <string>\n#define M_NEW 1\n"})
    replace_in(root / "src/use.cu", "void use(", f"{line}\nvoid use(")
    report = api.check(root, rehearse=False)
    assert parsed <= {"use.cu", "new.h"}
    assert report == api.check(root, Options(use_cache=False), rehearse=False)


def test_a_macro_that_moves_past_an_include_means_something_else(tmp_path):
    lines = [f"#undef LOCAL\n#define LOCAL {HIDDEN}\n", '#include "plain.h"\n']
    files = {
        "plain.h": "#undef LOCAL\n#define LOCAL\n",
        "kernel.cuh": '#include "config.h"\ntemplate <class T> LOCAL __global__ void fill(T*) {}\n',
    }
    for order, count in ((lines, 1), (lines[::-1], 0), (lines, 1)):
        root = projects.write(tmp_path, files | {"config.h": "".join(order)})
        assert len(api.check(root, rehearse=False).findings) == count


def test_a_file_that_changes_during_a_run_is_read_afresh(tmp_path):
    root = projects.write(tmp_path, MACROS)
    edits = [("scale(T*)", "grow(T*)")]

    def edit_once(stage):
        if stage.startswith("Analyzing") and edits:
            replace_in(root / "include/m/kernels.cuh", *edits.pop())

    assert api.check(root, progress=edit_once) == api.check(root, Options(use_cache=False))


PADDING = f"/* {'-' * 300} */\n"
TUNE = "template <class K> void tune(K k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n"
WITH_DATA = "template <class K, class T> void run(K k, T data) { k<<<1, 1>>>(data); }\n"
"""Its fix turns a warning off, with a comment."""


def effects(report):
    """The fixes, less the digests, which differ after any change to a file."""
    return [
        f.fix and replace(f.fix, edits=tuple(replace(e, made_for=b"") for e in f.edits))
        for f in report.findings
    ]


JIT = {
    "a.h": "#include <nvJitLink.h>\ninline void f(nvJitLinkHandle* h) { nvJitLinkDestroy(h); }\n"
}


@pytest.mark.parametrize(
    ("files", "name", "old", "new"),
    [
        (JIT, "cmake/install.cmake", "", "install(FILES a.h)\n"),
        (JIT | {"b.h": f"/* {'-' * 300}\nLicence: one */\n"}, "b.h", "one", "two"),
        ({"a.h": f"{PADDING}{WITH_DATA}/* End. */\n"}, "a.h", "/* End. */", "// End."),
        (
            {
                "a.h": f'#include "config.h"\n{TUNE}',
                "config.h": f"{PADDING}/* Mine. */\nint i();\n",
            },
            "config.h",
            "Mine",
            "Generated",
        ),
        (
            {
                "a.h": f'#define API inline\n#include "b.h"\n{TUNE}',
                "b.h": f"{PADDING}int f();\n",
                "cccl-fix.toml": "support-prefix = 'LIB'",
            },
            "b.h",
            "int",
            "API int",
        ),
    ],
    ids=["build file", "licence", "comment style", "generated", "use of a macro"],
)
def test_an_edit_that_changes_only_a_fix_is_seen(files, name, old, new, tmp_path):
    before = api.check(projects.write(tmp_path, files), rehearse=False)
    projects.write(tmp_path, {name: files.get(name, "").replace(old, new)})
    shown, after = api.overview(tmp_path, Options()), api.check(tmp_path, rehearse=False)
    assert shown == after == api.check(tmp_path, Options(use_cache=False), rehearse=False)
    assert effects(after) != effects(before)
