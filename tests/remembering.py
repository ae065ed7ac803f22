"""A compiler with a memory, for scripts: `python -m tests.remembering SCRATCH COMPILER ...`."""

import sys
from pathlib import Path

from tests import toolchain

if __name__ == "__main__":
    toolchain.scratch = Path(sys.argv[1])
    status, printed = toolchain.attempt(*sys.argv[2:])
    print(printed, end="")
    sys.exit(status)
