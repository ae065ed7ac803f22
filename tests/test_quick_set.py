"""What `scripts/test` runs without `--all` leaves out no rule and no command."""

import re
import sys
from pathlib import Path

from cccl_fix.checker.rules import all_rules
from cccl_fix.cli.main import _COMMANDS
from tests.toolchain import run


def test_each_rule_and_command_is_in_the_name_of_a_quick_test():
    collect = (sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "not slow")
    listing = run(*collect, cwd=Path(__file__).parents[1])
    words = set(re.findall(r"[a-z-]+", " ".join(re.findall(r"(?m)^tests/.*::.*", listing))))
    assert {*all_rules(), "check", *_COMMANDS} - words == set()
