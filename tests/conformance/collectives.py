"""An MPI program: an Allreduce and an Alltoall at each size, with every element checked.

Usage: collectives.py ELEMENTS...
It calls Open MPI through ctypes, so that the tests need no MPI compiler.
"""

import ctypes
import sys

MPI = ctypes.CDLL("libmpi.so.40", mode=ctypes.RTLD_GLOBAL)
WORLD, INT64, SUM = (
    ctypes.byref(ctypes.c_char.in_dll(MPI, f"ompi_mpi_{name}"))
    for name in ("comm_world", "int64_t", "op_sum")
)


def array(values: list[int]) -> ctypes.Array[ctypes.c_int64]:
    return (ctypes.c_int64 * len(values))(*values)


def block(sender: int, receiver: int, count: int) -> list[int]:
    return [sender << 40 | receiver << 32 | index for index in range(count)]


def check(rank: int, ranks: int, count: int) -> bool:
    everyone = range(ranks)
    sums = array([0] * count)
    MPI.MPI_Allreduce(array(block(rank, 0, count)), sums, count, INT64, SUM, WORLD)
    columns = zip(*(block(other, 0, count) for other in everyone), strict=True)

    sent = array([value for other in everyone for value in block(rank, other, count)])
    got = array([0] * ranks * count)
    MPI.MPI_Alltoall(sent, count, INT64, got, count, INT64, WORLD)
    wanted = [value for other in everyone for value in block(other, rank, count)]
    return list(sums) == [sum(column) for column in columns] and list(got) == wanted


def main(*counts: str) -> int:
    MPI.MPI_Init(None, None)
    rank, ranks = ctypes.c_int(), ctypes.c_int()
    MPI.MPI_Comm_rank(WORLD, ctypes.byref(rank))
    MPI.MPI_Comm_size(WORLD, ctypes.byref(ranks))
    wrong = [count for count in counts if not check(rank.value, ranks.value, int(count))]
    MPI.MPI_Finalize()
    print(f"rank {rank.value} of {ranks.value}: " + (f"wrong at {wrong}" if wrong else "right"))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
