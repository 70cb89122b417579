"""The workloads as CuPy's array expressions. PyTorch compiles the first two as well."""

import math

import cupy
from cupyx.scipy.special import erfc

from inputs import uniform

VERSION = cupy.__version__
RATE = 0.02
VOLATILITY = 0.3


def option_prices(library, erfc):
    def normal_cdf(x):
        return 0.5 * erfc(-math.sqrt(0.5) * x)

    def prices(spot, strike, years):
        spread = VOLATILITY * library.sqrt(years)
        d1 = (library.log(spot / strike) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread
        return spot * normal_cdf(d1) - strike * library.exp(-RATE * years) * normal_cdf(d1 - spread)

    return prices


def options(size):
    return [uniform(size, *bounds, library=cupy) for bounds in [(1, 5.0, 30.0), (2, 1.0, 100.0), (3, 0.25, 10.0)]]


def numbers(size, count):
    return [uniform(size, seed + 1, library=cupy) for seed in range(count)]


def black_scholes(size):
    prices, arrays = option_prices(cupy, erfc), options(size)
    return lambda: prices(*arrays)


def distance(size):
    x, y = numbers(size, 2)
    return lambda: cupy.square(x - y).sum()


def select(size):
    (x,) = numbers(size, 1)
    return lambda: x[x < 0.5]


def histogram(size):
    (x,) = numbers(size, 1)
    return lambda: cupy.histogram(x, 256, (0.0, 1.0))[0]


def small_steps(size):
    side = math.isqrt(size)
    plate = numbers(size, 1)[0].reshape(side, side)

    def steps():
        heat = cupy.pad(plate, 1)
        up, down, left, right = heat[:-2, 1:-1], heat[2:, 1:-1], heat[1:-1, :-2], heat[1:-1, 2:]
        inside = heat[1:-1, 1:-1]
        for _ in range(1000):
            cupy.multiply(0.25, up + down + left + right, out=inside)
        return inside

    return steps
