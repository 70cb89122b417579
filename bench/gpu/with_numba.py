"""The workloads with loops as kernels of numba-cuda, with a thread for each element."""

import math

import cupy
import numpy

numpy.row_stack = numpy.vstack  # numba-cuda needs this name, which NumPy 2.5 has dropped.

import numba_cuda
from numba import cuda

from programs.ray_tracer import HEIGHT, WIDTH, brightness, scene
from with_cupy import numbers

VERSION = numba_cuda.__version__
THREADS = 128


def launcher(kernel, size, dtype, *arguments):
    """The result is allocated beforehand, since Numba has no pool to take it from."""
    result = cupy.empty(size, dtype)
    arrays = [cuda.as_cuda_array(array) for array in (result, *arguments)]
    launch = cuda.jit(kernel)[-(-size // THREADS), THREADS]

    def work():
        launch(*arrays)
        return result

    return work


def mandelbrot(size):
    side = math.isqrt(size)

    def kernel(image):
        i = cuda.grid(1)
        if i < size:
            cr, ci = -2.0 + 2.5 * (i % side) / side, -1.25 + 2.5 * (i // side) / side
            zr = zi = 0.0
            n = 0
            while n < 500 and zr * zr + zi * zi <= 4.0:
                zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
                n += 1
            image[i] = n

    return launcher(kernel, size, cupy.int64)


def nbody(size):
    def kernel(result, xs, ys, zs, masses):
        i = cuda.grid(1)
        if i < size:
            x, y, z = xs[i], ys[i], zs[i]
            potential = 0.0
            for j in range(size):
                dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
                potential -= masses[j] / math.sqrt(dx * dx + dy * dy + dz * dz + 1e-4)
            result[i] = potential

    return launcher(kernel, size, cupy.float64, *numbers(size, 4))


def ray_tracer(size):
    def kernel(image, spheres):
        i = cuda.grid(1)
        if i < size:
            x, y = i % WIDTH / WIDTH - 0.5, 0.5 - i // WIDTH / HEIGHT
            length = math.sqrt(x * x + y * y + 1.0)
            image[i] = brightness(spheres, (0.0, 0.0, 0.0), (x / length, y / length, 1.0 / length))

    return launcher(kernel, size, cupy.float64, cupy.asarray(scene))
