"""All rows in python-blosc2, with byte shuffle."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import blosc2

from .harness import Values, Work
from .jobs import JOBS, Job


def _parameters(codec: str, threads: int) -> dict[str, Any]:
    blosc2.set_nthreads(threads)
    filters = [blosc2.Filter.SHUFFLE]
    return {
        "cparams": {
            "codec": blosc2.Codec[codec],
            "clevel": 5,
            "filters": filters,
            "nthreads": threads,
        },
        "dparams": {"nthreads": threads},
    }


def compress(values: Values, codec: str, threads: int) -> Any:
    """`codec` is "LZ4" or "ZSTD"."""
    return blosc2.asarray(values, **_parameters(codec, threads))


def contenders(operands: Sequence[Values], threads: int) -> dict[str, Work]:
    arrays = [compress(values, "LZ4", threads) for values in operands]
    print(f"  python-blosc2's compression ratio: {arrays[0].cratio:.2f}")

    def evaluate(job: Job) -> Any:
        result = job.formula(blosc2, *arrays)
        if isinstance(result, blosc2.LazyArray):
            return result.compute(**_parameters("LZ4", threads))
        # Its reductions and slices give NumPy arrays.
        return compress(result, "LZ4", threads) if job.result == "array" else result

    copies: dict[str, Work] = {
        "compress": partial(compress, operands[0], "LZ4", threads),
        "decompress": lambda: arrays[0][...],
    }
    return copies | {job.name: partial(evaluate, job) for job in JOBS}
