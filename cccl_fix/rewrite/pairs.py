"""Lets neighbouring declarations share one pair of brackets."""

from itertools import pairwise

from cccl_fix.findings import Edit
from cccl_fix.preprocess.blanking import blank

OPENING_RANK, CLOSING_RANK = -10, -20


def with_shared_pairs(data: bytes, edits: list[Edit]) -> list[Edit]:
    """Leaves out each closing that the next opening would undo. `edits` are in order."""
    needless = {
        edit
        for closing, opening in pairwise(edits)
        if (closing.rank, opening.rank) == (CLOSING_RANK, OPENING_RANK)
        and not blank(data[closing.end : opening.start]).code.strip()
        for edit in (closing, opening)
    }
    return [edit for edit in edits if edit not in needless]
