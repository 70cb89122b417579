"""CuPy's array expressions, fused by torch.compile."""

import torch

import with_cupy

VERSION = torch.__version__


def compiled(function, arrays):
    function = torch.compile(function, fullgraph=True, dynamic=False)
    tensors = [torch.from_dlpack(array) for array in arrays]
    return lambda: function(*tensors)


def black_scholes(size):
    return compiled(with_cupy.option_prices(torch, torch.erfc), with_cupy.options(size))


def distance(size):
    return compiled(lambda x, y: torch.square(x - y).sum(), with_cupy.numbers(size, 2))
