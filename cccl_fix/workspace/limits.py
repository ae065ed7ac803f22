"""The stated limits on input, each far above what real code needs."""

FILE_BYTES = 32 << 20
NESTING = 200
"""Of brackets, of template arguments, of #if groups, and of macro arguments."""
RIVAL_ARMS = 64
"""Of an #if group whose arms hold parts of a statement. The file is read once for each."""
EXPANDED_TOKENS = 500_000
"""What macros may produce for one declaration or one condition."""
STACK_FRAMES = 10_000
"""Of Python, for chains such as `else if`, each link of which takes a few."""
COPY_CHAIN = 1_000
"""Of locals that each copy the one before. Their aliases grow with the square of its length."""
DECIDING_VALUES = 256
"""The variables and fields on which one set-up depends. An autotuner may bring in all there are."""
FLOW_STEPS = 50_000
"""In following one value. Past them, no value is followed into another source."""
LIBCLANG_SECONDS = 60.0
LIBCLANG_BYTES = 2 << 30
"""For one translation unit."""
UNITS_PER_PURPOSE = 8
"""The whole translation units that a run parses for calls, for instantiations, or for odr-uses."""
FILES_PER_PURPOSE = 400
"""Of the project's, in those units together. A unit of a template library takes many seconds."""
COMPILE_SECONDS = 600.0
"""For each command that `--compile` runs, unless the user gives another."""


class LimitError(Exception):
    """Input past a limit. It costs that declaration or file, which is reported as unanalyzed."""
