import numpy as np
from numba import njit, prange

from inputs import uniform


def run(b):
    n = len(b)
    x, image, residual, padded = np.zeros(n), np.empty(n), b.copy(), np.zeros(n + 2)
    direction = padded[1:-1]
    direction[:] = b
    squares = np.dot(residual, residual)
    for _ in range(200):
        for i in prange(n):
            image[i] = 2.01 * padded[i + 1] - padded[i] - padded[i + 2]
        length = squares / np.dot(direction, image)
        for i in prange(n):
            x[i] += direction[i] * length
            residual[i] -= image[i] * length
        earlier, squares = squares, np.dot(residual, residual)
        for i in prange(n):
            direction[i] = residual[i] + direction[i] * (squares / earlier)
    return x


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = (uniform(50_000, 1),)
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-6
