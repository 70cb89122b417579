import numpy as np
from numba import njit, prange

from inputs import uniform


@njit(inline="always")
def spread(field, up, i, down, left, j, right):
    return field[up, j] + field[down, j] + field[i, left] + field[i, right] - 4.0 * field[i, j]


@njit(inline="always")
def react(a, b, new_a, new_b, up, i, down, left, j, right):
    reaction = a[i, j] * b[i, j] * b[i, j]
    new_a[i, j] = a[i, j] + spread(a, up, i, down, left, j, right) * 0.16 - reaction + (1.0 - a[i, j]) * 0.035
    new_b[i, j] = b[i, j] + spread(b, up, i, down, left, j, right) * 0.08 + reaction - b[i, j] * 0.1


def run(start_a, start_b):
    a, b, new_a, new_b, n = start_a.copy(), start_b.copy(), start_a.copy(), start_b.copy(), len(start_a)
    for _ in range(500):
        for row in prange(n):
            i = np.int64(row)
            up, down = (i - 1) % n, (i + 1) % n
            react(a, b, new_a, new_b, up, i, down, n - 1, 0, 1)
            for j in range(n - 2):
                react(a, b, new_a, new_b, up, i, down, j, j + 1, j + 2)
            react(a, b, new_a, new_b, up, i, down, n - 2, n - 1, 0)
        a, b, new_a, new_b = new_a, new_b, a, b
    return b


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = [uniform(128 * 128, seed, 0.0, 0.5).reshape(128, 128) for seed in (1, 2)]
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-9
