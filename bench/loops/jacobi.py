import numpy as np
from numba import njit

from inputs import uniform


def run(start, source):
    u, new = start.copy(), start.copy()
    for _ in range(2000):
        for i in range(len(u) - 2):
            new[i + 1] = 0.5 * (u[i] + u[i + 2]) + source[i + 1]
        u, new = new, u
    return u


serial = njit(run)
inputs = uniform(12_000, 1), uniform(12_000, 2) * 0.001
PEERS = {"Numba": lambda: serial(*inputs)}
TOLERANCE = 1e-9
