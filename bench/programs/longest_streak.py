from numba import njit

from inputs import scaled, uniform


@njit
def longest_streak(tosses):
    best = run = 0
    for toss in tosses:
        run = run + 1 if toss > 0.5 else 0
        best = max(best, run)
    return best


tosses = uniform(scaled(20_000_000), 1)
PEERS = {"Numba": lambda: longest_streak(tosses)}
