"""Remembers how a build ended, by a hash of its inputs, so that the same bytes compile once.

It serves the compilers that tests call through `toolchain.py`, the judges of the promise cases and
the examples' calls of nvcc. The tool itself runs every time. The hash covers:

- each file in the test's temporary folder, but for `.git`, caches and linked programs that the
  command does not name;
- other paths that the command names or a source includes: their bytes, or the files' sizes and
  times for a toolkit or a wheel;
- the command's words and the variables that compilers read, without the paths of the temporary
  folder and the checkout;
- the versions, sizes and times of the compilers, the assembler, the linker and the C library.

A time-out, a kill, a lack of memory or disk space, a failed judge and a binary that holds its own
temporary path are never remembered.
"""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from diskcache import Cache
from platformdirs import user_cache_path

from tests import fingerprints

FOLDER = user_cache_path("cccl-fix-dev") / "verdicts"
SECONDS = 900
_CHECKOUT = Path(__file__).parents[1]
_FORMAT = 1  # Raise it to forget every verdict, if what is remembered changes.
_BYTES = 4 << 30
_SETTINGS = re.compile(
    r"(LD|NVCC|GCC|CCC|CMAKE)_|(C|CXX|CUDA|CUDAFE_|PTXAS_|LD)FLAGS$|(CC|CXX|CPATH)$"
    r"|(C_INCLUDE|CPLUS_INCLUDE|LIBRARY|COMPILER)_PATH$"
)
# A compiler's driver reports a killed child, or a full machine, with an ordinary status.
_ACCIDENT = re.compile(
    r"\b(Killed|Terminated|Interrupt)\b|due to signal|signal terminated|No space left"
    r"|(?i:out of memory|memory exhausted|allocate memory|bad_alloc|temporarily unavailable)"
)


class Verdict(NamedTuple):
    status: int
    printed: str


def execute(command, cwd=None, variables=None):
    """Runs the command now. At the time limit, its children end with it."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | (variables or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            printed, _ = process.communicate(timeout=SECONDS)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return Verdict(process.returncode, printed)


def remembered(command, cwd, tree, *, reads=(), facts=(), variables=None, failures=True):
    """As `execute`, unless the command has run on the same inputs before.

    The inputs are the folder `tree`, which holds `cwd`, the paths in `reads`, and `facts`, which
    have to identify the programs. The files that the command wrote in `tree` are written again.
    Without `failures`, only a success is remembered.
    """
    variables = {"LC_ALL": "C.UTF-8", **(variables or {})}
    places = [tree, *(path.parent for path in reads if _moves(path))]
    settings = {name: value for name, value in os.environ.items() if _SETTINGS.match(name)}
    call = [*map(str, command), str(cwd), *map(str, sorted((settings | variables).items()))]
    before, outside = fingerprints.files(tree), _outside(reads)
    inputs = (_without(places, "\0".join(call)), fingerprints.read_by(call, before), outside, facts)
    key = sha256(repr((_FORMAT, inputs)).encode()).hexdigest()

    with _memory() as memory:
        entry = memory.get(key)
    if entry is None:
        status, printed = execute(command, cwd, variables)
        written = _written(tree, before)
        if (
            not _is_an_answer(status, printed, failures)
            or _outside(reads) != outside
            or _names_a_place(written, places)
        ):
            return Verdict(status, printed)
        with _memory() as memory:
            # nvcc never writes the same object twice. If another worker was faster, its files
            # are taken, so that the next step has one key and not two.
            entry = (status, _without(places, printed), written)
            entry = entry if memory.add(key, entry) else memory.get(key, entry)

    status, printed, written = entry
    _restore(tree, written)
    return Verdict(status, re.sub("\0(\\d+)\0", lambda n: str(places[int(n[1])]), printed))


def _memory():
    return Cache(FOLDER, size_limit=_BYTES, eviction_policy="least-recently-used")


def _moves(path):
    """Whether the path differs between runs or checkouts, so that only its bytes can count."""
    is_temporary = path.is_relative_to(os.path.realpath(tempfile.gettempdir()))
    return is_temporary or path.is_relative_to(_CHECKOUT)


def _outside(reads):
    def is_installed(path):  # A single source is read wherever it lies, for what it includes.
        return not _moves(path) and (not path.is_file() or ".so" in path.suffixes)

    return [(fingerprints.installed if is_installed(p) else fingerprints.named)(p) for p in reads]


def _without(places, text):
    for number, place in sorted(enumerate(places), key=lambda pair: -len(str(pair[1]))):
        text = text.replace(str(place), f"\0{number}\0")
    return text


def _is_an_answer(status, printed, failures):
    """`timeout` and the shell report a kill as 124 to 192. nvlink's errors end with 255."""
    is_killed = status < 0 or 124 <= status <= 192 or _ACCIDENT.search(printed)
    return not is_killed and (status == 0 or (bool(printed) and failures))


def _written(tree, before):
    """The mode and the bytes of each file that changed. None stands for a deleted one."""
    after = fingerprints.files(tree)
    changed = (name for name in after if after[name] != before.get(name))
    made = {name: ((tree / name).stat().st_mode, (tree / name).read_bytes()) for name in changed}
    return made | dict.fromkeys(before.keys() - after.keys())


def _names_a_place(written, places):
    """A binary may hold the path of a library that it needs, which the next run will not have."""
    paths = [bytes(place) for place in places if not place.is_relative_to(_CHECKOUT)]
    return any(path in file[1] for file in written.values() if file for path in paths)


def _restore(tree, written):
    for name, file in written.items():
        (tree / name).unlink(missing_ok=True)
        if file:
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(file[1])
            (tree / name).chmod(file[0])
