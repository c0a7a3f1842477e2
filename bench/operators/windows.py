"""Rolling reductions, and what is carried along an axis."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..harness import Values
from .case import Case, Family, Peer


def _rolling_case(name: str, window: int) -> Case:
    import bottleneck
    import numbagg

    # numbagg's variances have one degree of freedom less.
    ddof = int(name == "std")
    options = {"ddof": ddof} if ddof else {}
    peers: dict[str, Peer] = {
        "bottleneck": lambda x, axis: getattr(bottleneck, f"move_{name}")(
            x, window, axis=axis, **options
        )
    }
    if moving := getattr(numbagg, f"move_{name}", None):
        peers["numbagg"] = lambda x, axis: moving(x, window=window, axis=axis)
    text = f"rolling(a, {window}, '{name}', {{axis}}, ddof={ddof})"
    # The running sums of bottleneck leave a trace, which the root of a variance near 0 magnifies.
    return Case(f"{name}{window}", text, peers, tolerance=1e-4 if name == "std" else 1e-6)


def _rolling() -> Iterator[Case]:
    for name in ("mean", "std", "max", "median"):
        yield from (_rolling_case(name, window) for window in (365, 5))


def _interpolated(values: Values, axis: int) -> Any:
    places = np.arange(values.shape[axis])

    def fill(lane: Values) -> Any:
        known = ~np.isnan(lane)
        return np.interp(places, places[known], lane[known], np.nan, np.nan)

    return np.apply_along_axis(fill, axis, values)


def _carries() -> Iterator[Case]:
    import bottleneck
    import numbagg

    peers: dict[str, Peer] = {
        "bottleneck": lambda x, axis: bottleneck.push(x, axis=axis),
        "numbagg": lambda x, axis: numbagg.ffill(x, axis=axis),
    }
    yield Case("ffill", "ffill(a, {axis})", peers, has_gaps=True)
    peers = {"numbagg": lambda x, axis: numbagg.bfill(x, limit=2, axis=axis)}
    yield Case("bfill2", "bfill(a, {axis}, 2)", peers, has_gaps=True)
    yield Case("linear", "interpolate_na(a, {axis})", {"NumPy": _interpolated}, has_gaps=True)
    yield Case("maximum", "accumulate(a, 'maximum', {axis})", {"NumPy": np.maximum.accumulate})
    peers = {"numbagg": lambda x, axis: numbagg.move_exp_nanmean(x, alpha=0.1, axis=axis)}
    yield Case("ewm", "ewm_mean(a, 0.1, {axis})", peers, has_gaps=True)


FAMILIES = [Family("rolling", _rolling), Family("carries", _carries)]
