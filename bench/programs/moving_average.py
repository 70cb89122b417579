import numpy as np
from numba import njit

from inputs import scaled, uniform


@njit
def moving_average(prices, result):
    mean = 0.0
    for i in range(len(prices)):
        mean = 0.9 * mean + 0.1 * prices[i]
        result[i] = mean
    return result


prices = uniform(scaled(20_000_000), 1)
PEERS = {"Numba": lambda: moving_average(prices, np.empty_like(prices))}
