import numpy as np
from numba import njit, prange


# No fastmath: fused multiply-adds would change the picture.
@njit(parallel=True, error_model="numpy")
def mandelbrot(image):
    for row in prange(2048):
        y = row * 1031 % 2048  # Gives every thread a fair share of the costly rows.
        for x in range(2048):
            cr, ci = -2.0 + 2.5 * x / 2048, -1.25 + 2.5 * y / 2048
            zr = zi = 0.0
            n = 0
            while n < 500 and zr * zr + zi * zi <= 4.0:
                zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
                n += 1
            image[y, x] = n
    return image


PEERS = {"Numba": lambda: mandelbrot(np.empty((2048, 2048), np.int64))}
