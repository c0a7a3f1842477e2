"""The pack codec for zarr-python, which finds this module through an entry point."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec

from .. import _core
from .._base.dtypes import as_dtype

if TYPE_CHECKING:
    from zarr.core.array_spec import ArraySpec
    from zarr.core.buffer import Buffer, NDBuffer

NAME = "chunkwise.pack"


@dataclass(frozen=True)
class PackCodec(ArrayBytesCodec):
    """The Zarr v3 array-to-bytes codec "chunkwise.pack". It has no configuration."""

    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        if data.get("name") != NAME or data.get("configuration"):
            raise ValueError(f"expected the codec {NAME} with no configuration, not {data}")
        return cls()

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        as_dtype(array_spec.dtype.to_native_dtype())  # Refuses other types before any write.
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a packed chunk depends on its values")

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        dtype = as_dtype(chunk_spec.dtype.to_native_dtype())
        encoded = np.ascontiguousarray(chunk_data.as_numpy_array())
        values = np.empty(chunk_spec.shape, dtype)
        await asyncio.to_thread(_core.pack_decode, encoded, values, chunk_spec.shape, dtype)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        dtype = as_dtype(chunk_spec.dtype.to_native_dtype())
        values = np.require(chunk_data.as_numpy_array(), dtype, ["C", "A"])
        encoded = await asyncio.to_thread(_core.pack_encode, values, chunk_spec.shape, dtype)
        return chunk_spec.prototype.buffer.from_bytes(encoded)
