import numpy as np
from numba import njit

from inputs import uniform


def run(features, labels):
    weights = np.zeros(32)
    for _ in range(5):
        for first in range(0, len(labels), 256):
            batch = features[first : first + 256]
            errors = 1.0 / (1.0 + np.exp(-(batch @ weights))) - labels[first : first + 256]
            weights -= (errors @ batch) * 0.001
    return weights


serial = njit(run)
inputs = uniform(20_480 * 32, 1, -1.0, 1.0).reshape(20_480, 32), (uniform(20_480, 2) > 0.5) * 1.0
PEERS = {"Numba": lambda: serial(*inputs)}
TOLERANCE = 1e-9
