import numpy as np
from numba import njit, prange

from inputs import uniform


def run(start):
    n = len(start)
    before, now = np.zeros((n + 2, n + 2)), np.zeros((n + 2, n + 2))
    before[1:-1, 1:-1] = start
    now[1:-1, 1:-1] = start
    for _ in range(500):
        for i in prange(n):
            up, row, down, old = now[i], now[i + 1], now[i + 2], before[i + 1]
            for j in range(n):
                laplacian = up[j + 1] + down[j + 1] + row[j] + row[j + 2] - 4.0 * row[j + 1]
                old[j + 1] = row[j + 1] * 2.0 - old[j + 1] + laplacian * 0.2
        before, now = now, before
    return now[1:-1, 1:-1].copy()


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = (uniform(200 * 200, 1).reshape(200, 200),)
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-9
