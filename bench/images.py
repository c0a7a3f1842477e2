"""The races of `cw.ndimage`, on a volume of uint16 with many blobs."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import chunkwise as cw

from .budget import run_program
from .harness import OURS, Row, Settings, Values, matches, race, report, report_mean, require

_SHAPE = (256, 1024, 1024)
THRESHOLD = 700
_WEIGHTS = np.random.default_rng(0).random((3, 3, 3)) / 14

#: Each takes a module with SciPy's names, and an image or its mask.
_FILTERS: dict[str, Callable[[Any, Any], Any]] = {
    "gaussian": lambda ni, a: ni.gaussian_filter(a, 2),
    "gaussian2d": lambda ni, a: ni.gaussian_filter(a, (0, 4, 4)),
    "uniform": lambda ni, a: ni.uniform_filter(a, 5),
    "convolve": lambda ni, a: ni.convolve(a, _WEIGHTS),
    "sobel": lambda ni, a: ni.sobel(a),
    "laplace": lambda ni, a: ni.laplace(a),
    "median": lambda ni, a: ni.median_filter(a, (1, 3, 3)),
    "maximum": lambda ni, a: ni.maximum_filter(a, 5),
    "erosion": lambda ni, a: ni.binary_erosion(a),
    "closing": lambda ni, a: ni.binary_closing(a, iterations=2),
}
_ON_MASKS = ("erosion", "closing")


def volume(shape: tuple[int, ...]) -> cw.Array:
    """Return, lazily, blobs that are some ten elements wide, with a camera's noise."""
    random = cw.random.default_rng(0)
    coarse = random.standard_normal([extent // 8 for extent in shape], dtype="float32")
    blobs = cw.maximum(cw.ndimage.zoom(coarse, 8, order=1, mode="nearest") - 0.6, 0)
    return (400 + 2000 * blobs + 20 * random.standard_normal(shape)).astype("uint16")


class _DaskImage:
    """dask-image under SciPy's names."""

    def __getattr__(self, name: str) -> Any:
        from dask_image import ndfilters, ndmorph

        return getattr(ndmorph if name.startswith("binary") else ndfilters, name)


def _with_dask(call: Callable[[Any, Any], Any], values: Values, threads: int) -> Any:
    import dask.array

    chunked = dask.array.from_array(values, chunks=(128, 256, 256), name=False)
    return call(_DaskImage(), chunked).compute(scheduler="threads", num_workers=threads)


def _filter_row(name: str, values: Values, settings: Settings) -> Row:
    import scipy.ndimage

    call, ours = _FILTERS[name], cw.asarray(values)
    contenders: dict[str, Callable[[], Any]] = {
        OURS: lambda: call(cw.ndimage, ours).compute(),
        "SciPy": partial(call, scipy.ndimage, values),
        "dask-image": partial(_with_dask, call, values, settings.threads),
    }
    return Row(name, contenders, matches(call(scipy.ndimage, values)))


def images(settings: Settings) -> None:
    """filters and labels of 512 MiB against SciPy, on one thread, and dask-image"""
    import scipy.ndimage

    values = np.asarray(volume(_SHAPE))
    mask = values > THRESHOLD
    rows = (
        _filter_row(name, mask if name in _ON_MASKS else values, settings)
        for name in _FILTERS
        if settings.wants(name)
    )
    report_mean(race("Filters on 256 x 1024 x 1024 uint16", rows, settings), least=4, least_row=2)
    if not settings.wants("label"):
        return
    ours = cw.asarray(mask)
    contenders = {
        OURS: lambda: cw.ndimage.label(ours)[0].compute(),
        "SciPy": lambda: scipy.ndimage.label(mask)[0],
    }
    row = Row("label", contenders, matches(scipy.ndimage.label(mask)[0]))
    report("label", race("Labels of its blobs", [row], settings).get("label"), least=1)


_ANALYSIS = f"""
import sys, numpy, chunkwise as cw
cw.config(memory="256MiB", threads=int(sys.argv[3]))
image = cw.open(sys.argv[1])
labels, count = cw.ndimage.label(cw.ndimage.gaussian_filter(image, 2) > {THRESHOLD})
numpy.save(sys.argv[2], cw.ndimage.sum_labels(image, labels, cw.arange(1, count + 1)))
"""


def within_budget(settings: Settings) -> None:
    """a Gaussian, a threshold, labels and their sums, of 4 GiB from disk and of an eighth"""
    import scipy.ndimage

    # Blank borders keep the objects of each tile apart, so that SciPy needs to see only one.
    tile = np.pad(np.asarray(volume((232, 488, 496))), 12)
    labels, count = scipy.ndimage.label(scipy.ndimage.gaussian_filter(tile, 2) > THRESHOLD)
    sums = scipy.ndimage.sum_labels(tile, labels, np.arange(1, count + 1))
    source, target = settings.scratch / "a.zarr", settings.scratch / "sums.npy"
    seconds = []
    for copies in ((1, 2, 2), (4, 2, 4)):
        image = cw.tile(cw.asarray(tile), copies).save(source, overwrite=True)
        words = [sys.executable, "-c", _ANALYSIS, source, target, settings.threads]
        seconds.append(
            run_program(f"Objects of {image.shape}, in 256 MiB", settings, words).seconds
        )
        expected = np.sort(np.tile(sums, np.prod(copies)))
        require(np.array_equal(np.sort(np.load(target)), expected), "the table of objects")
    report("the time for eight times the size", seconds[1] / seconds[0], most=9)
