"""Images to compare `cw.ndimage` with SciPy on."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage as ni
from hypothesis import strategies as st

import chunkwise as cw

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def noise(shape, dtype, seed=0):
    """Return values up to 100, which are half zeros if they are bools."""
    values = np.random.default_rng(seed).uniform(0, 100, shape)
    return values > 50 if np.dtype(dtype) == bool else values.astype(dtype)


def volume(shape, seed=0):
    """Return uint16 with blobs of many sizes above 500."""
    smooth = ni.uniform_filter(np.random.default_rng(seed).normal(size=shape), 5)
    return np.clip(470 + 60 * smooth / smooth.std(), 0, None).astype("u2")


@dataclass
class Image:
    values: np.ndarray
    block_shape: tuple

    @property
    def array(self):
        return cw.asarray(self.values, block_shape=self.block_shape)

    @property
    def is_integer(self):
        return self.values.dtype.kind in "iu"

    def with_new_axis(self):
        return Image(self.values[None], (1, *self.block_shape))


@st.composite
def images(draw, dtypes, longest=24):
    shape = draw(st.lists(st.integers(1, longest), min_size=1, max_size=3))
    block_shape = tuple(draw(st.integers(1, extent)) for extent in shape)
    values = noise(shape, draw(st.sampled_from(dtypes)), draw(st.integers(0, 99)))
    if draw(st.booleans()):
        values = values * noise(shape, "?", 100)
    return Image(values, block_shape)


def results_of(name, image, *arguments, **options):
    """Return our result and SciPy's."""
    return (
        getattr(cw.ndimage, name)(image.array, *arguments, **options),
        getattr(ni, name)(image.values, *arguments, **options),
    )
