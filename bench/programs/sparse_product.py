import numpy as np
from numba import njit, prange

from inputs import scaled, uniform

ROWS = scaled(1_000_000)


# Unsigned indices spare Numba its test for negative ones.
@njit(parallel=True)
def product(starts, columns, values, vector, result):
    for row in prange(ROWS):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * vector[columns[k]]
        result[row] = total
    return result


starts = np.concatenate([[0], (uniform(ROWS, 1) * 16 + 8).astype(np.int64).cumsum()]).astype(np.uint64)
entries = int(starts[-1])
values = uniform(entries, 2)
offsets = (uniform(entries, 3) * 10_000).astype(np.int64) - 5000
columns = ((np.arange(entries) * ROWS // entries + offsets) % ROWS).astype(np.uint32)
vector = uniform(ROWS, 4)
TOLERANCE = 1e-12
PEERS = {"Numba": lambda: product(starts, columns, values, vector, np.empty(ROWS))}
