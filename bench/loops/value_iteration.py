import numpy as np
from numba import njit, prange

from inputs import uniform


def run(rewards, moves):
    values, better = np.zeros(len(rewards)), np.empty(len(rewards))
    while True:
        change = 0.0
        for s in prange(len(rewards)):
            best = -np.inf
            for a in range(4):
                best = max(best, rewards[s, a] + 0.95 * values[moves[s, a]])
            better[s] = best
            change = max(change, abs(best - values[s]))
        if change < 1e-6:
            return better
        values, better = better, values


serial = njit(run)
parallel = njit(run, parallel=True)
inputs = uniform(20_000 * 4, 1).reshape(20_000, 4), uniform(20_000 * 4, 2, 0.0, 20_000.0).astype(np.int64).reshape(20_000, 4)
PEERS = {"Numba": lambda: serial(*inputs), "Numba, parallel": lambda: parallel(*inputs)}
TOLERANCE = 1e-9
