"""Least squares along an axis."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..harness import Values
from .case import Case, Family, Peer


def _places(length: int) -> Any:
    return np.linspace(-1, 1, length)


def _by_polyfit(degree: int) -> Peer:
    def fit(values: Values, axis: int) -> Any:
        lanes = np.moveaxis(values, axis, 0)
        coefficients = np.polyfit(_places(len(lanes)), lanes.reshape(len(lanes), -1), degree)
        return coefficients.reshape(-1, *lanes.shape[1:])

    return fit


def _by_normal_equations(degree: int) -> Peer:
    """The fastest way to skip NaN with NumPy. It is accurate only for places as tame as these."""

    def fit(values: Values, axis: int) -> Any:
        lanes = np.moveaxis(values, axis, -1)
        powers = np.vander(_places(lanes.shape[-1]), degree + 1)
        is_there = ~np.isnan(lanes)
        squares = np.tensordot(is_there, powers[:, :, None] * powers[:, None, :], 1)
        sums = np.where(is_there, lanes, 0) @ powers
        return np.moveaxis(np.linalg.solve(squares, sums[..., None])[..., 0], -1, 0)

    return fit


def _fits() -> Iterator[Case]:
    for name, degree, has_gaps in (("trend", 1, False), ("gappy", 1, True), ("cubic", 3, False)):
        peers = {} if has_gaps else {"numpy": _by_polyfit(degree)}
        yield Case(
            name,
            f"polyfit(x, a, {degree}, axis={{axis}})",
            peers | {"numpy by sums": _by_normal_equations(degree)},
            lambda shape, axis: {"x": _places(shape[axis])},
            has_gaps,
        )


FAMILIES = [Family("fits", _fits)]
