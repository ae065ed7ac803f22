"""A file's facts are kept only if its macros mean the same, and few others are thrown away."""

from random import Random

import pytest

from cccl_fix.checker.checker import Checker
from cccl_fix.options import Options
from cccl_fix.preprocess.tokens import spell, tokenize
from cccl_fix.store.invalidation import stale_files, state_of
from tests import projects
from tests.marks import seeds

HEADERS = [f"h{number}.h" for number in range(6)]
SOURCES = ["a.cu", "b.cu", "c.cu"]


def meanings(model):
    """What each file's conditions and macros come to."""
    preprocessor, found = model.project.preprocessor, {}
    for file in model.project.files:
        tokens = tokenize(file, file.code, 0, len(file.code))
        uses = [t for t in tokens if t.text[0] == "M" and not file.is_in_directive(t.start)]
        uses = [use for use in uses if preprocessor.definitions_for(use, file).choices]
        readings = [preprocessor.readings(use, file).values() for use in uses]
        found[file.key] = (
            [preprocessor.presence(file, arm) for arm in file.arms],
            [[list(map(spell, ways)) for ways in each] for each in readings],
            [use.start for use in uses],
        )
    return state_of(model.project), found


def outdated(root, before, after):
    """The names of the files that lose their facts, and of those whose meaning changes."""
    projects.write(root, {"cccl-fix.toml": "", **before})
    old_state, old = Checker(root, Options(use_cache=False)).ask(meanings)
    projects.write(root, after)

    def compare(model):
        state, new = meanings(model)
        changed = {key for key in new if new[key] != old.get(key)}
        return stale_files(old_state, state, model.project, set()), changed

    found = Checker(root, Options(use_cache=False)).ask(compare)
    return [{key.rpartition("/")[2] for key in keys} for keys in found]


def random_lines(random):
    name, other = (f"M{random.randrange(4)}" for _ in range(2))
    define = f"#define {name} {random.choice(['0', '1', '2', other])}"
    include = f'#include "{random.choice(HEADERS)}"'
    line = random.choice([define, include, include, f"#undef {name}"])
    guarded = f"#{random.choice(['if', 'ifndef'])} {other}\n{line}\n#endif"
    return random.choice([line] * 7 + [guarded])


@pytest.mark.parametrize("seed", seeds(300))
def test_a_file_whose_meaning_changes_loses_its_facts(seed, tmp_path):
    random = Random(seed)
    files = {
        name: ["#pragma once"] * (name in HEADERS and random.random() < 0.8)
        + [random_lines(random) for _ in range(random.randrange(1, 5))]
        + [f"int x = M{random.randrange(4)};"]
        for name in HEADERS + SOURCES
    }
    before = {name: "\n".join(lines) + "\n" for name, lines in files.items()}
    name = random.choice(list(files))
    lines = files[name]
    includes = [line for line in lines if "include" in line]
    moved = lines.pop(lines.index(random.choice(includes * 4 + lines)))
    for line in random.choice([[], [moved], [moved], [moved, random_lines(random)]]):
        lines.insert(random.randrange(len(lines) + 1), line)
    stale, changed = outdated(tmp_path, before, {name: "\n".join(lines) + "\n"})
    assert changed <= stale


def test_a_condition_that_moves_past_a_definition_outdates_its_macro(tmp_path):
    first, second = "#ifndef M0\n#define M0 1\n", "#define M1 1\n#endif\n"
    files = {"h.h": first + second, "a.cu": '#include "h.h"\nint x = M1;\n'}
    stale, _ = outdated(tmp_path, files, {"h.h": f"{first}#endif\n#ifndef M0\n{second}"})
    assert "a.cu" in stale


def test_a_new_macro_leaves_the_users_of_its_neighbours_alone(tmp_path):
    first, second = "#define M0 1\n", "#if M0\n#define M1 1\n#endif\n"
    files = {"h.h": first + second, "a.cu": '#include "h.h"\nint x = M1;\n'}
    assert outdated(tmp_path, files, {"h.h": f"{first}#define M2 1\n{second}"})[0] == {"h.h"}


def test_a_new_include_leaves_other_translation_units_alone(tmp_path):
    files = {
        "one.h": "#define M0 1\n",
        "two.h": "#undef M0\n#define M0 2\n",
        "empty.h": "#pragma once\n",
        "a.cu": '#include "one.h"\n#include "two.h"\nint x = M0;\n',
        "b.cu": "int y;\n",
    }
    assert outdated(tmp_path, files, {"b.cu": '#include "empty.h"\nint y;\n'})[0] == {"b.cu"}


def test_kept_facts_follow_a_macro_that_has_moved(tmp_path):
    macro = "#pragma once\n#define KERNEL(name) template <class T> __global__ void name(T*) {}\n"
    projects.write(tmp_path, {"macro.h": macro, "use.cuh": '#include "macro.h"\nKERNEL(fill)\n'})
    options, path = Options(use_cache=False), str(tmp_path / "macro.h")
    checker = Checker(tmp_path, options)
    before = checker.findings(rehearse=False).findings
    moved = {path: b"// A comment.\n\n" + macro.encode()}
    checker.suppose(moved)
    after = checker.findings(rehearse=False).findings
    cold = Checker(tmp_path, options)
    cold.suppose(moved)
    assert after == cold.findings(rehearse=False).findings
    assert [edit.start for edit in after[0].edits] != [edit.start for edit in before[0].edits]
