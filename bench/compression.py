"""Compression ratios and speeds on real fields, and the automatic choice of a codec."""

import statistics
from functools import partial
from typing import Any

import numpy as np

import chunkwise as cw

from . import data
from .harness import Settings, Values, Work, report, require, timed
from .in_memory import compression_ratio


def _best(work: Work, settings: Settings) -> float:
    return min(timed(work) for _ in range(settings.repeats))


def _compress(values: Values, **layout: Any) -> cw.Array:
    array = cw.asarray(values, **layout)
    require(np.asarray(array).tobytes() == values.tobytes(), f"a round trip with {layout}")
    return array


def _compare_codecs(name: str, values: Values, settings: Settings) -> dict[str, float]:
    from . import peer_blosc2

    packed = _compress(values, codec="pack")
    ratios = {"pack": compression_ratio(packed)}
    works: dict[str, tuple[Work, Work]] = {
        "pack": (partial(cw.asarray, values, codec="pack"), partial(np.asarray, packed))
    }
    for codec in ("LZ4", "ZSTD"):
        compress = partial(peer_blosc2.compress, values, codec, settings.threads)
        array = compress()
        ratios[codec] = values.nbytes / array.cbytes
        works[codec] = (compress, partial(array.__getitem__, ...))
    line = f"  {name:<33}"
    for codec, pair in works.items():
        encode, decode = (values.nbytes / _best(work, settings) / 1e9 for work in pair)
        line += f"{ratios[codec]:9.2f}{encode:6.1f}{decode:6.1f}"
    print(line)
    return ratios


def pack(settings: Settings) -> None:
    """pack's ratio and speed on each field, against python-blosc2's LZ4 and zstd"""
    print("\nRatio, then GB/s to encode and to decode")
    print(f"  {'field':<33}{'pack':>21}{'Blosc2 LZ4':>21}{'Blosc2 zstd:5':>21}")
    first = _compare_codecs("field(0)", data.synthetic()[0], settings)
    report("pack's ratio over zstd's on field(0)", first["pack"] / first["ZSTD"], least=1)
    fields = [
        _compare_codecs(name, values, settings) for name, values in data.real_fields(settings)
    ]
    if not fields:
        return
    means = {codec: statistics.geometric_mean(row[codec] for row in fields) for codec in first}
    for codec, mean in means.items():
        report(f"{codec}'s geometric mean ratio on {len(fields)} real fields", mean, unit="")
    report("pack's over LZ4's", means["pack"] / means["LZ4"], least=1)
    report("pack's over zstd's", means["pack"] / means["ZSTD"])


_RIVALS = (
    "pack",
    "gzip",
    "none",
    *(
        f"{codec}{shuffle}"
        for codec in ("lz4", "zstd", "zstd:9")
        for shuffle in ("", ",noshuffle", ",bitshuffle", ",delta")
    ),
)


def _layout_of(array: cw.Array) -> dict[str, Any]:
    return {"chunk_shape": array.chunk_shape, "block_shape": array.block_shape}


def favor(settings: Settings) -> None:
    """favor="size" against every lossless codec, on each real field (minutes)"""
    print('\nfavor="size": the chosen codec and its ratio, then the best on the same blocks')
    excess = []
    for name, values in data.real_fields(settings):
        chosen = _compress(values, favor="size")
        layout = _layout_of(chosen)
        ratios = {
            codec: compression_ratio(cw.asarray(values, codec=codec, **layout)) for codec in _RIVALS
        }
        best, ratio = max(ratios, key=ratios.__getitem__), compression_ratio(chosen)
        print(f"  {name:<33}{chosen.codec!s:>26.26}{ratio:7.2f}{best:>20}{ratios[best]:7.2f}")
        excess.append(100 * (ratios[best] / ratio - 1))
    report("the most by which the choice is larger", max(excess, default=None), "%", most=5)


def favor_cost(settings: Settings) -> None:
    """favor="size" on 256 MiB against the codec that it chooses"""
    print('\nThe cost of favor="size"')
    values = data.synthetic()[0]
    chosen = _compress(values, favor="size")
    choose = partial(cw.asarray, values, favor="size")
    given = partial(cw.asarray, values, codec=chosen.codec, **_layout_of(chosen))
    times = [(timed(choose), timed(given)) for _ in range(settings.repeats)]
    with_choice, without = map(min, zip(*times))
    print(f"  field(0) with {chosen.codec}: {without:.3f} s; choosing too: {with_choice:.3f} s")
    report("the cost of choosing", 100 * (with_choice / without - 1), "%", most=10)
