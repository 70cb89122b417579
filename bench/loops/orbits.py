import numpy as np
from numba import njit, prange

from inputs import uniform


def run(start_x, start_y):
    x, y, u, v = start_x.copy(), start_y.copy(), np.zeros(200), np.zeros(200)
    for _ in range(250):
        for i in prange(200):
            ax = ay = 0.0
            for j in range(200):
                dx, dy = x[j] - x[i], y[j] - y[i]
                squared = dx * dx + dy * dy + 0.1
                strength = 1.0 / (squared * np.sqrt(squared))
                ax += dx * strength
                ay += dy * strength
            u[i] += ax * 1e-4
            v[i] += ay * 1e-4
        for i in range(200):
            x[i] += u[i] * 1e-3
            y[i] += v[i] * 1e-3
    return x


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = uniform(200, 1), uniform(200, 2)
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-9
