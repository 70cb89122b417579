"""python bench/calls/measure.py CALLS.json: prints the mean seconds of each call in NumPy, as JSON."""

import itertools
import json
import math
import os
import sys
import timeit

import numpy as np

sys.path.append(os.path.dirname(os.path.dirname(__file__)))
from inputs import uniform

SECONDS = 0.02


def put(array, index, values):
    copy = array.copy()
    copy[index] = values
    return copy


def inputs(size, dtype, shape):
    def numbers(seed, count=size):
        return uniform(count, seed, 1.0, 100.0).astype(dtype)

    side = math.isqrt(size)
    x = numbers(1)
    return dict(
        np=np, put=put, rng=np.random.default_rng(1), n=size, x=x, y=numbers(2), s=np.sort(x), b=x > 50,
        k=uniform(size, 3, 0.0, 1000.0).astype(np.int64), p=uniform(size, 4).argsort(),
        offsets=np.arange(0, size + 1, 10), v=numbers(5, side), q=numbers(6, side**2).reshape(side, side),
        m=numbers(7, math.prod(shape)).reshape(shape), w=numbers(8, math.prod(shape)).reshape(shape),
        list=x.tolist(), bytes=x.tobytes(),
    )


def mean_seconds(timer):
    timer.timeit(1)
    count = math.ceil(SECONDS / timer.timeit(1))
    return timer.timeit(count) / count


np.seterr(all="ignore")
times = []
for key, calls in itertools.groupby(json.load(open(sys.argv[1])), lambda it: (it["size"], it["dtype"], it["shape"])):
    scope = inputs(*key)
    times += [mean_seconds(timeit.Timer(call["numpy"], globals=scope)) for call in calls]
print(json.dumps(times))
