"""Lets a build's own compilers judge the fixes. It runs the commands of compile_commands.json."""

from cccl_fix.proof.run import check, fix

__all__ = ["check", "fix"]
