import numpy as np
from numba import njit, prange

from inputs import uniform


def run(roads):
    distances = roads.copy()
    for k in range(len(roads)):
        through = distances[k].copy()
        for i in prange(len(roads)):
            row, first = distances[i], distances[i, k]
            for j in range(len(roads)):
                row[j] = min(row[j], first + through[j])
    return distances


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = (uniform(256 * 256, 1).reshape(256, 256),)
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-9
