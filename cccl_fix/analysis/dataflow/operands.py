"""What a value is made from within one function, by data alone and with no look into a callee."""

from collections.abc import Iterable, Iterator

from cccl_fix.analysis.dataflow.fixpoint import closure
from cccl_fix.analysis.dataflow.ir import Function
from cccl_fix.analysis.dataflow.origins import FromInput
from cccl_fix.analysis.dataflow.paths import Path, overlap
from cccl_fix.analysis.dataflow.program import Program
from cccl_fix.facts.code import Call, Name


def is_made_from(
    program: Program, function: Function, values: Iterable[Path], given: FromInput
) -> bool:
    used = inputs_of(program, function, values)
    return any(u.position == given.position and overlap(u.fields, given.fields) for u in used)


def inputs_of(program: Program, function: Function, values: Iterable[Path]) -> Iterator[FromInput]:
    def earlier(path: Path) -> Iterator[Path]:
        yield from (copy.source for copy in function.copies_to.get(path.root, ()))
        if isinstance(path.root, Call):
            yield from function.invokes[path.root].operands.values()

    for path in closure(values, earlier):
        is_outside = isinstance(path.root, Name)
        base, fields, _ = program.location_of(function, path) if is_outside else path
        if used := program.as_input(function, base, fields):
            yield used
