"""Reductions by label, and order statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..harness import Values
from .case import Case, Family, Peer


def _group_case(name: str, groups: int) -> Case:
    import flox
    import numbagg

    def labels(length: int) -> Any:
        return np.random.default_rng(0).permutation(length) % groups

    def by_flox(values: Values, axis: int) -> Any:
        lanes = np.moveaxis(values, axis, -1)
        result, *_ = flox.groupby_reduce(lanes, labels(lanes.shape[-1]), func=name)
        return np.moveaxis(result, -1, axis)

    peers: dict[str, Peer] = {"flox": by_flox}
    if grouped := getattr(numbagg, f"group_{name}", None):
        peers["numbagg"] = lambda x, axis: np.moveaxis(
            grouped(x, labels(x.shape[axis]), axis=axis), -1, axis
        )
    return Case(
        f"{name}{groups}",
        f"group_reduce(a, labels, '{name}', {{axis}})",
        peers,
        lambda shape, axis: {"labels": labels(shape[axis])},
        has_gaps=True,
        tolerance=1e-5,
    )


def _groups() -> Iterator[Case]:
    for name in ("nanmean", "nansum", "nanmax", "nanfirst", "nanmedian"):
        yield _group_case(name, 12)
    yield _group_case("nanmean", 365)


def _order_statistics() -> Iterator[Case]:
    import bottleneck

    yield Case("ranks", "nanrankdata(a, {axis})", {"bottleneck": bottleneck.nanrankdata})
    peers: dict[str, Peer] = {"NumPy": lambda x, axis: np.quantile(x, 0.9, axis, method="hazen")}
    yield Case("hazen", "quantile(a, 0.9, {axis}, method='hazen')", peers)

    def weights(length: int) -> Any:
        return 1.0 + np.arange(length) % 7

    peers = {
        "NumPy": lambda x, axis: np.quantile(
            x, 0.9, axis, method="inverted_cdf", weights=weights(x.shape[axis])
        )
    }
    text = "quantile(a, 0.9, {axis}, method='inverted_cdf', weights=w)"
    yield Case("weighted", text, peers, lambda shape, axis: {"w": weights(shape[axis])})


FAMILIES = [Family("groups", _groups), Family("order", _order_statistics)]
