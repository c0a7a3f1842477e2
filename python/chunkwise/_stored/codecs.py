"""The codecs for numbers that the engine lacks, from numcodecs and zarr-python's registry.

The engine's workers call them, one block at a time. The rest of an array's codecs stay its own.
"""

from __future__ import annotations

import json
import re
import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np

from .. import _core
from .._base.dtypes import as_dtype
from .._base.places import class_names

_NUMCODECS = "numcodecs."
#: The codecs that make Python's objects of what a file says, some by running it.
_FOR_OBJECTS = re.compile(r"pickle|dill|marshal|joblib|yaml|msgpack|json|vlen|categorize", re.I)


def _plain(result: Any) -> Any:
    """Return the bytes of what a codec has given."""
    if not isinstance(result, np.ndarray):
        return result
    if result.dtype.hasobject:
        raise ValueError("it gives objects, not numbers")
    return np.ascontiguousarray(result).reshape(-1).view(np.uint8)


class Codec:
    """As `BridgedCodec` in bridge.hpp. It is given `values` of this shape and type, or bytes."""

    encoded_values: tuple[tuple[int, ...], np.dtype[Any]] | None = None

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], gets_values: bool) -> None:
        self._form = (shape, dtype) if gets_values else (-1, np.dtype(np.uint8))

    @staticmethod
    def _array(data: bytes, shape: Any, dtype: np.dtype[Any]) -> Any:
        return np.frombuffer(data, dtype).reshape(shape)


class _FromNumcodecs(Codec):
    def __init__(self, codec: Any, *form: Any) -> None:
        super().__init__(*form)
        self._codec = codec

    def encode(self, data: bytes) -> Any:
        return _plain(self._codec.encode(self._array(data, *self._form)))

    def decode(self, data: bytes) -> Any:
        values = self._codec.decode(data)
        if self._codec.codec_id == "pcodec" and self._form[1] != np.uint8:
            # Its stream names its own type, and times may be stored as their counts.
            expected = self._form[1] if self._form[1].kind not in "mM" else values.dtype
            if values.dtype not in (expected, np.dtype(f"i{expected.itemsize}")):
                raise ValueError(f"it holds {values.dtype}, not {expected}")
        return _plain(values)


class _FromZarr(Codec):
    def __init__(self, codec: Any, shape: tuple[int, ...], dtype: np.dtype[Any], fill: bytes):
        from zarr.abc.codec import ArrayArrayCodec, BytesBytesCodec
        from zarr.core.array_spec import ArrayConfig, ArraySpec
        from zarr.core.buffer import cpu
        from zarr.dtype import parse_dtype

        self.is_on_bytes = isinstance(codec, BytesBytesCodec)
        super().__init__(shape, dtype, not self.is_on_bytes)
        self._buffers = cpu.buffer_prototype
        self._spec = ArraySpec(
            shape,
            parse_dtype(dtype, zarr_format=3),
            np.frombuffer(fill, dtype)[0],
            ArrayConfig.from_dict({}),
            self._buffers,
        )
        self._codec = codec.evolve_from_array_spec(self._spec)
        if isinstance(codec, ArrayArrayCodec):
            result = self._codec.resolve_metadata(self._spec)
            self.encoded_values = result.shape, as_dtype(result.dtype.to_native_dtype())

    def _run(self, method: Any, data: bytes, form: Any) -> Any:
        from zarr.core.sync import sync

        given: Any
        if form is None:
            given = self._buffers.buffer.from_bytes(data)
        else:
            given = self._buffers.nd_buffer.from_numpy_array(self._array(data, *form).copy())
        (result,) = sync(method([(given, self._spec)]))
        values = result.as_numpy_array()
        return _plain(values.astype(values.dtype.newbyteorder("="), copy=False))

    def encode(self, data: bytes) -> Any:
        return self._run(self._codec.encode, data, None if self.is_on_bytes else self._form)

    def decode(self, data: bytes) -> Any:
        return self._run(self._codec.decode, data, self.encoded_values)


def _named_codecs(setting: Any) -> list[str]:
    """Return the names of the codecs in a configuration, as one that wraps others has them."""
    if isinstance(setting, list):
        return [name for item in setting for name in _named_codecs(item)]
    if not isinstance(setting, dict):
        return []
    own = [setting[key] for key in ("id", "name") if isinstance(setting.get(key), str)]
    return own + _named_codecs(list(setting.values()))


def _refuse_objects(*names: str) -> None:
    if any(map(_FOR_OBJECTS.search, names)):
        raise ValueError("a codec for Python's objects is never run, as it may run the file's code")


def _numcodecs_codec(name: str, settings: dict[str, Any]) -> Any:
    """Return None if there is none of that name."""
    needed = ["numcodecs", "pcodec"] if name == "pcodec" else ["numcodecs"]
    if lacking := [package for package in needed if find_spec(package) is None]:
        extra = "pcodec" if name == "pcodec" else "zarr"
        raise ImportError(f"it needs {' and '.join(lacking)}: pip install 'chunkwise[{extra}]'")
    from numcodecs import errors, get_codec

    try:
        return get_codec(settings | {"id": name})
    except errors.UnknownCodecError:
        return None


def _zarr_codec(name: str, settings: dict[str, Any]) -> Any:
    """Return None if there is none of that name."""
    if find_spec("zarr") is None:
        return None
    from zarr.registry import get_codec_class

    try:
        kind = get_codec_class(name)
    except (KeyError, ValueError):
        return None
    with warnings.catch_warnings(action="ignore"):
        return kind.from_dict({"name": name, "configuration": settings})


def _find(
    name: str,
    configuration: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    fill: bytes,
    follows_serializer: bool,
    gets_values: bool,
) -> Codec | None:
    settings = json.loads(configuration)
    _refuse_objects(name, *_named_codecs(settings))
    # For any other of numcodecs' that comes first, only zarr-python knows whether it gives bytes.
    is_direct = name.startswith(_NUMCODECS) and (follows_serializer or name.endswith(".pcodec"))
    if is_direct:
        codec = _numcodecs_codec(name.removeprefix(_NUMCODECS), settings)
    else:
        codec = _zarr_codec(name, settings)
    if codec is None:
        return None
    _refuse_objects(*class_names(type(codec)))
    if is_direct:
        return _FromNumcodecs(codec, shape, dtype, gets_values)
    bridged = _FromZarr(codec, shape, dtype, fill)
    if bridged.is_on_bytes != follows_serializer:
        raise ValueError("it is on the wrong side of the codec that turns values into bytes")
    return bridged


def install() -> None:
    _core.set_codec_finder(_find)
