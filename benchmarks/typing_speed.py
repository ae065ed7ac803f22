"""Times the language server's analysis while a header is typed in, for docs/performance.md.

Run it as `EXTRA=bench scripts/dev python -m benchmarks.typing_speed HEADER`.
"""

import argparse
import statistics
import time
from pathlib import Path

import psutil

from benchmarks.measuring import with_function
from cccl_fix import Options
from cccl_fix.server.worker import Request, Worker

EDITS = {
    "In a function that no rule reads": "inline int typed(int x) { return x + @; }",
    "In a function with a finding": "template <class K> void typed(K k) { k<<<@, 1>>>(); }",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    parser.add_argument("--keystrokes", type=int, default=10)
    arguments = parser.parse_args()
    path, text = str(arguments.header.resolve()), arguments.header.read_text()
    worker = Worker(Options(use_cache=False))

    def seconds(function: str) -> float:
        unsaved = with_function(text, function).encode()
        started = time.perf_counter()
        worker.reports(Request((path,), {path: unsaved}, is_typing=True))
        return time.perf_counter() - started

    print("| A keystroke | Seconds | MB before | MB after |\n|---|---|---|---|")
    for name, function in EDITS.items():
        seconds(function.replace("@", "0"))
        before, digits = megabytes(), range(1, arguments.keystrokes + 1)
        median = statistics.median(seconds(function.replace("@", str(n))) for n in digits)
        print(f"| {name} | {median:.2f} | {before:.0f} | {megabytes():.0f} |", flush=True)
    worker.close()


def megabytes() -> float:
    return max(child.memory_info().rss for child in psutil.Process().children()) / 1e6


if __name__ == "__main__":
    main()
