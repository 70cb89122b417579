"""A peer's side of one workload on the GPU:  python bench/gpu/peers.py PEER WORKLOAD SIZE RUNS

Prints its version, its median time and a summary of its result as JSON.
"""

import importlib
import json
import pathlib
import statistics
import sys
import time

import cupy

sys.path.insert(1, str(pathlib.Path(__file__).parent.parent))

SAMPLES = 1000
# Each has a VERSION, and for each workload a function from its size to the work to time.
PEERS = {"CuPy": "with_cupy", "torch.compile": "with_torch", "numba-cuda": "with_numba"}


def summary(result):
    """As in measure.rb."""
    if result.ndim == 0:
        return [result.item()]
    result = result.ravel()
    return [result.sum().item(), *result[:: max(len(result) // SAMPLES, 1)].tolist()]


def measure(work, runs):
    times = []
    for _ in range(1 + runs):
        result = None  # Frees the last one outside the timing.
        cupy.cuda.runtime.deviceSynchronize()
        started = time.perf_counter()
        result = work()
        if result.ndim == 0:
            result.item()  # A number comes to the host, as ParaRuby's does.
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - started)
    return {"seconds": statistics.median_high(times[1:]), "summary": summary(result)}


# torch.compile starts Python processes of its own, which import this file.
if __name__ == "__main__":
    peer = importlib.import_module(PEERS[sys.argv[1]])
    figures = measure(getattr(peer, sys.argv[2])(int(sys.argv[3])), int(sys.argv[4]))
    print(json.dumps({"version": str(peer.VERSION), **figures}))
