"""Runs a SciPy filter block by block. The halo gives each block the neighbours that it needs."""

import numpy as np
from scipy.ndimage import uniform_filter

import chunkwise as cw

values = np.random.default_rng(0).random((20, 300, 500))
noisy = cw.asarray(values, block_shape=(8, 64, 64))

smooth = cw.map_blocks(uniform_filter, noisy, halo=(0, 4, 4), size=(1, 9, 9)).compute()

error = cw.abs(smooth - uniform_filter(values, size=(1, 9, 9))).max()
print(f"standard deviation: {float(noisy.std()):.3f} before, {float(smooth.std()):.3f} after")
print(f"largest difference from the filter on the whole array: {float(error):.1e}")
