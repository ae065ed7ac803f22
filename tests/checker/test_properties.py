"""What holds for every project, tried on seeded variations of the cases."""

import re
from random import Random

import pytest

from cccl_fix import api
from cccl_fix.options import Options
from tests import projects

CASES = sorted(case.name for case in projects.CASES.iterdir())
SEEDS = range(2)
# A directive with its continuation lines, a comment, a string, or the space between two tokens.
PIECES = re.compile(
    r'(?m)^[ \t]*#(?:.*\\\n)*.*\n|//.*\n|/\*.*?\*/|"[^"\n]*"|(?P<gap>[ ]+|\n)|(?P<word>\w+)'
)
COMMENTS = [
    "/* { */",
    '/* " */',
    "// it's __global__ void not_code() {\n",
    "/*\n#if 0\n*/",
    "/* k<<<1, 1>>>(); // */",
]
KEYWORDS = "__global__ __device__ __host__ __constant__ static inline constexpr const void struct class namespace template"


def texts_of(case):
    return {name: data.decode() for name, data in projects.snapshot(projects.CASES / case).items()}


def replacing(group, change):
    def transform(text, random):
        return PIECES.sub(lambda m: change(m[0], random) if m[group] else m[0], text)

    return transform


def spaced(gap, random):
    return gap + random.choice(["", " ", "\n", "\t", "\n\n   "])


def joined(text, random):
    return re.sub(r"(?m)^([^#/\n\\]+)\n(?![ \t]*#)", r"\1 ", text)


def commented(gap, random):
    return f" {random.choice(COMMENTS)}{gap}" if random.random() < 0.3 else gap


def behind_macros(text, random):
    def hide(word, random):
        return (
            f"MY_{word.strip('_').upper()}"
            if word in KEYWORDS.split() and random.random() < 0.7
            else word
        )

    definitions = "".join(f"#define MY_{w.strip('_').upper()} {w}\n" for w in KEYWORDS.split())
    return definitions + replacing("word", hide)(text, random)


TRANSFORMS = {
    "spread out": replacing("gap", spaced),
    "joined": joined,
    "commented": replacing("gap", commented),
    "keywords behind macros": behind_macros,
}


def verdicts(root):
    report = projects.check(root)
    assert report.unanalyzed == ()
    return [(f.rule, f.symbol, f.fix and f.fix.applicability) for f in report.findings]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return {c: verdicts(projects.copy_case(c, tmp_path_factory.mktemp(c))) for c in CASES}


def transformed(case, root, transforms, random):
    texts = texts_of(case)
    for transform in transforms:
        texts = {name: transform(text, random) for name, text in texts.items()}
    return projects.write(root, {name: text.encode() for name, text in texts.items()})


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_the_way_code_is_written_changes_no_finding(transform, case, original, tmp_path):
    root = transformed(case, tmp_path, [TRANSFORMS[transform]], Random(0))
    assert verdicts(root) == original[case]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_names_change_no_finding(case, seed, original, tmp_path):
    random, texts = Random(seed), texts_of(case)
    own = (
        r"\b(?:(?:hide|keep|once|SHAPES)_\w+[^\W_]|[kpKT]|Job|Pair|Entry|kernel_?|entry|out|item)\b"
    )
    names = sorted({name for text in texts.values() for name in re.findall(own, text)})
    stems = ["kernel", "callback", "x", "Launch", "cuda", "SIZE", "_f"]
    new = {
        name: f"{random.choice(stems)}{n}" for n, name in enumerate(names) if "_fill_" not in name
    }

    def rename(text, _=None):
        return re.sub(r"\w+", lambda word: new.get(word[0], word[0]), text)

    wanted = [(rule, rename(symbol), fix) for rule, symbol, fix in original[case]]
    assert verdicts(transformed(case, tmp_path, [rename], random)) == wanted


def allowed_results(data, edits):
    """A pattern for the bytes between the edits, with nothing but the edits' texts among them."""
    texts = b"(?:%s)*" % b"|".join({re.escape(edit.text) for edit in edits})
    pattern, done = b"", 0
    for start, end in sorted({(edit.start, edit.end) for edit in edits}):
        pattern += re.escape(data[done:start]) + texts
        done = max(done, end)
    return pattern + re.escape(data[done:])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_fixes_converge_and_change_no_other_byte(case, seed, tmp_path):
    random = Random(seed)
    root = transformed(case, tmp_path, random.sample([*TRANSFORMS.values()], 2), random)
    before = projects.snapshot(root)
    outcome = projects.apply(root, unsafe=True, force_inline=bool(seed))
    assert outcome.fixed
    assert not any(finding.fix for finding in outcome.remaining.findings)
    edits = {edit for finding in outcome.fixed for edit in finding.fix.edits}
    after = projects.snapshot(root)
    assert {str(root / name) for name in after.keys() - before} == {
        e.path for e in edits if e.creates
    }
    for name, old in before.items():
        own = [edit for edit in edits if edit.path == str(root / name)]
        assert re.fullmatch(allowed_results(old, own), after[name]), name


VERSIONS = {
    "project/lib/api.cuh": [
        '#include "launch.cuh"\n#include <dep.h>\ntemplate <class K> API void run(K k) { launch(k); }\n',
        "#include <dep.h>\ntemplate <class T> API __global__ void fill(T) {}\n",
    ],
    "project/lib/launch.cuh": [
        "template <class K> void launch(K k) { k<<<1, 1>>>(); }\n",
        "template <class K> void launch(K k) { k(); }\n",
    ],
    "project/lib/dep.h": ["#define API\n", "#define API static\n"],
    "project/.gitignore": ["dep.h\n", "launch.cuh\n"],
    "project/cccl-fix.toml": ["force-inline = true\n", 'ignore = ["exposed-kernel"]\n'],
    "outside/dep.h": ["#define API\n", '#include "more.h"\n'],
    "outside/more.h": ["#define API static\n", "#define API\n"],
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_of_edits_gives_equal_cached_and_cold_results(seed, tmp_path):
    random = Random(seed)
    projects.write(tmp_path, {name: texts[0] for name, texts in VERSIONS.items()})
    root, folders = tmp_path / "project", (str(tmp_path / "outside"),)
    seen = set()
    for _ in range(15):
        name = random.choice([*VERSIONS])
        if text := random.choice([*VERSIONS[name] * 2, None]):
            projects.write(tmp_path, {name: text})
        else:
            (tmp_path / name).unlink(missing_ok=True)
        if random.random() < 0.15:
            api.fix(root, Options(include_dirs=folders))
        cold = projects.check(root, include_dirs=folders)
        assert api.check(root, Options(include_dirs=folders)) == cold
        seen.add(cold.findings)
    assert len(seen) > 1
