"""A peer's side of one workload on the GPU:  python bench/gpu/peers.py PEER WORKLOAD SIZE RUNS

Prints its version, its best time and a summary of its result as JSON.
"""

import json
import math
import pathlib
import sys
import time

import cupy

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent))
from inputs import uniform

RATE = 0.02
VOLATILITY = 0.3
SAMPLES = 1000


def black_scholes(library, erfc):
    def normal_cdf(x):
        return 0.5 * erfc(-math.sqrt(0.5) * x)

    def prices(spot, strike, years):
        spread = VOLATILITY * library.sqrt(years)
        d1 = (library.log(spot / strike) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread
        return spot * normal_cdf(d1) - strike * library.exp(-RATE * years) * normal_cdf(d1 - spread)

    return prices, [(1, 5.0, 30.0), (2, 1.0, 100.0), (3, 0.25, 10.0)]


def distance(library, erfc):
    return (lambda x, y: library.square(x - y).sum()), [(1,), (2,)]


def with_cupy(workload):
    from cupyx.scipy.special import erfc

    return cupy.__version__, *workload(cupy, erfc), lambda array: array


def with_torch(workload):
    import torch

    function, inputs = workload(torch, torch.erfc)
    return torch.__version__, torch.compile(function, fullgraph=True, dynamic=False), inputs, torch.from_dlpack


def summary(result):
    """As in measure.rb."""
    if result.ndim == 0:
        return [result.item()]
    return [result.sum().item(), *result[:: max(len(result) // SAMPLES, 1)].tolist()]


def measure(peer, workload, size, runs):
    version, function, inputs, convert = peer(workload)
    arrays = [convert(uniform(size, *arguments, library=cupy)) for arguments in inputs]
    times = []
    for _ in range(1 + runs):
        result = None  # Frees the last one outside the timing.
        cupy.cuda.runtime.deviceSynchronize()
        started = time.perf_counter()
        result = function(*arrays)
        if result.ndim == 0:
            result.item()  # A number comes to the host, as ParaRuby's does.
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - started)
    return {"version": str(version), "best": min(times[1:]), "summary": summary(result)}


PEERS = {"CuPy": with_cupy, "torch.compile": with_torch}
WORKLOADS = {"black_scholes": black_scholes, "distance": distance}
# torch.compile starts Python processes of its own, which import this file.
if __name__ == "__main__":
    print(json.dumps(measure(PEERS[sys.argv[1]], WORKLOADS[sys.argv[2]], int(sys.argv[3]), int(sys.argv[4]))))
