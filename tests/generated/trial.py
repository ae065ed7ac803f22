"""Tries more shapes than the tests' slice: `python -m tests.generated.trial`."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests.generated import constant_trial, constants, kernel_trial, kernels
from tests.generated.judging import WRONG

_SHAPES_PER_BUILD = 250


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=1500)
    parser.add_argument("--constants", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run(kernels.sample(arguments.seed, arguments.kernels), kernel_trial.verdicts)
    run(constants.sample(arguments.seed, arguments.constants), constant_trial.verdicts)


def run(shapes, verdicts):
    tally = Counter()
    for start in range(0, len(shapes), _SHAPES_PER_BUILD):
        with tempfile.TemporaryDirectory() as scratch:
            batch = shapes[start : start + _SHAPES_PER_BUILD]
            for shape, verdict, builds in verdicts(batch, Path(scratch)):
                tally[verdict] += 1
                if verdict in WRONG:
                    print(f"{verdict}: {', '.join(shape)}: {builds}")
        print(dict(tally), flush=True)


if __name__ == "__main__":
    main()
