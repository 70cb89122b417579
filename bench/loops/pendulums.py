import numpy as np
from numba import njit, prange

from inputs import uniform


def run(start):
    angle, speed = start.copy(), np.zeros(len(start))
    for _ in range(1000):
        for i in prange(len(angle)):
            speed[i] -= np.sin(angle[i]) * 0.01
            angle[i] += speed[i] * 0.01
    return angle


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = (uniform(5000, 1, 0.0, 2.0),)
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-9
