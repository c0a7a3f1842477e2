"""Fourier transforms."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import chunkwise as cw

from .case import Case, Family, Peer


def _case(name: str, text: str, call: Callable[..., Any]) -> Case:
    """`call` takes the module of transforms, the values, the axis and that module's options."""
    import scipy.fft

    peers: dict[str, Peer] = {
        "NumPy": lambda x, axis: call(np.fft, x, axis),
        "SciPy": lambda x, axis: call(scipy.fft, x, axis, workers=cw.config().threads),
    }
    return Case(name, text, peers, tolerance=1e-5)


def _transforms() -> Iterator[Case]:
    yield _case(
        "spectrum",
        "abs(fft.rfft(a, axis={axis}))",
        lambda fft, x, axis, **options: np.abs(fft.rfft(x, axis=axis, **options)),
    )
    yield _case(
        "there_and_back",
        "fft.irfft(fft.rfft(a, axis={axis}), axis={axis})",
        lambda fft, x, axis, **options: fft.irfft(
            fft.rfft(x, axis=axis, **options), axis=axis, **options
        ),
    )
    yield _case(
        "planes",
        "abs(fft.rfft2(a, axes=(1, {axis})))",
        lambda fft, x, axis, **options: np.abs(fft.rfft2(x, axes=(1, axis), **options)),
    )


FAMILIES = [Family("fft", _transforms)]
