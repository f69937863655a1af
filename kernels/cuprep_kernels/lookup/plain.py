from cuprep_kernels.runtime.arrays import Array, backend_of
from cuprep_kernels.runtime.memory import in_blocks


def fill(codes: Array, entries: Array, starts: Array, out: Array) -> None:
    for rows in in_blocks(codes.shape[1], len(codes), backend_of(codes)):
        out[:, rows] = entries.take(starts[:, None] + codes[:, rows])
