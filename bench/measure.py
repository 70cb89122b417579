"""The peers' side of one workload:  python bench/measure.py WORKLOAD.py RESULT_FILE

The workload sets PEERS, a dictionary of functions, and TOLERANCE if its result may differ from
ParaRuby's in the last digits. Prints each peer's figures as JSON.
"""

import json
import os
import runpy
import sys
import time

import numpy as np

RUNS = 3
SECONDS = float(os.environ.get("BENCH_SECONDS", 1.5))


def agrees(result, path, tolerance):
    ours = np.ravel(result)
    theirs = np.fromfile(path, dtype=ours.dtype)
    if not tolerance:
        return bool(np.array_equal(ours, theirs))
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, rtol=tolerance, atol=tolerance))


def measure(function, path, tolerance):
    times = []
    while len(times) <= RUNS or sum(times[1:]) < SECONDS:
        result = None  # Frees the last one outside the timing.
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    warm = times[1:]
    return {"first": times[0], "best": min(warm), "median": np.median(warm), "agrees": agrees(result, path, tolerance)}


workload = runpy.run_path(sys.argv[1])
tolerance = workload.get("TOLERANCE", 0)
print(json.dumps({name: measure(peer, sys.argv[2], tolerance) for name, peer in workload["PEERS"].items()}))
