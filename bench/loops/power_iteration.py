import numpy as np
from numba import njit

from inputs import uniform


def run(matrix):
    vector = np.ones(len(matrix))
    for _ in range(500):
        image = matrix @ vector
        vector = image / np.sqrt(image @ image)
    return vector


serial = njit(run)
inputs = (uniform(300 * 300, 1).reshape(300, 300),)
PEERS = {"Numba": lambda: serial(*inputs)}
TOLERANCE = 1e-9
