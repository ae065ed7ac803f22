"""How much of its CUDA code a source can share with the others of its program."""

from enum import IntEnum


class Linking(IntEnum):
    WHOLE_PROGRAM = 0
    SHARED_STUBS = 1
    """nvcc 13 is told to leave the host stubs of kernel templates external."""
    RDC = 2
