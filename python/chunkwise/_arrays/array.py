"""The one array type."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, SupportsIndex, Unpack

import numpy as np

from .. import _core
from .._base.arguments import DimsLike, Ints, as_axis, as_shape, optional_dims
from .._base.attrs import Attributes, attrs_json
from .._base.devices import CPU, DLPACK_CPU, Device, check_device
from .._base.layout import Chunks, Layout, as_layout, cut
from .._base.locations import Location, StorageOptions, as_location
from .._base.text import printable_lines
from .._ranks import calls, cluster
from .._stored import pickling
from . import blocks as _blocks
from . import display, dlpack, numpy_protocols, operations, python_only
from .elements import from_elements, storage_dtype
from .indexing import OuterIndexer, as_index, as_key
from .inspection import API_VERSIONS
from .operands import ArrayLike, NumPyArray, as_new_values, deliver
from .operators import method, method_pair, method_triple

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def _unpacked(arguments: tuple[Any, ...]) -> Any:
    """Read `f(2, 3)` and `f((2, 3))` alike."""
    return arguments[0] if len(arguments) == 1 else arguments


def _read_only(part: Array) -> Array:
    """NumPy's `z.imag[0] = 1` changes `z`. Here it could not, so it must not pass in silence."""
    return operations.broadcast_to(part, part.shape)


class Array(_core.Handle):
    """A stored array, a view or a lazy expression.

    Get one from `asarray`, `wrap`, `open`, `create` or a generator such as `zeros`.
    `np.asarray(a)`, `a.item()`, `a.compute()` and `a.save(path)` evaluate it.
    """

    __slots__ = ("__weakref__",)

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("an Array comes from asarray, wrap, open, create or a generator")

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """Those of `np.asarray(a)`, for libraries that pass them to `as_strided`."""
        shape = self.shape
        return tuple(self.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))

    @property
    def nbytes(self) -> int:
        """The size of the values without compression."""
        return self.size * storage_dtype(self.dtype).itemsize

    @property
    def chunks(self) -> Chunks:
        """The sizes of chunks along each axis, as in Dask. They never affect an evaluation.

        They follow the main operand's, and are what xarray's `to_zarr` stores by default.
        """
        return tuple(map(cut, self.shape, _core.natural_chunk_shape(self)))

    @property
    def fill_value(self) -> Any:
        """What unwritten parts read as, as a NumPy scalar. None for views and expressions."""
        value = _core.fill_value(self)
        return None if value is None else self.dtype.type(value)

    @property
    def dims(self) -> tuple[str | None, ...] | None:
        """The name of each axis, or None if no axis has one."""
        names = _core.dims(self)
        return tuple(name or None for name in names) if any(names) else None

    @dims.setter
    def dims(self, names: DimsLike | None) -> None:
        _core.set_dims(self, optional_dims(names) or [])

    @property
    def attrs(self) -> Attributes:
        """The attributes. Changes are written through."""
        return Attributes(self)

    @attrs.setter
    def attrs(self, attrs: Mapping[str, Any]) -> None:
        _core.set_attrs(self, attrs_json(attrs))

    __repr__ = display.array_text
    _repr_html_ = display.array_html

    # Getting values

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NumPyArray:
        if copy is False:
            raise ValueError("a chunkwise array cannot become a NumPy array without a copy")
        own = self.dtype
        elements = np.empty(self.shape, storage_dtype(own))
        kept = _core.read_into([(self, elements)])
        values = from_elements(elements, own, elements.shape)
        del kept  # The text of strings, which `elements` only points at.
        return values if dtype is None else values.astype(dtype, copy=False)

    def item(self, *position: Any) -> Any:
        """Evaluate the only element, or the one at a flat or full index, to a Python number."""
        if position:
            key = _unpacked(position)
            return (self[key] if isinstance(key, tuple) else self.ravel()[key]).item()
        value = _core.item(self)
        return value.item() if isinstance(value, np.generic) else value

    def tolist(self) -> Any:
        """Evaluate into nested lists."""
        return np.asarray(self).tolist()

    def compute(self, *, comm: Any = None, client: Any = None, **layout: Unpack[Layout]) -> Array:
        """Evaluate into a compressed array in memory. `comm` and `client` are as for `save`."""
        if comm is not None or client is not None:
            return compute(self, comm=comm, client=client, **layout)[0]
        return _core.compute([self], as_layout(layout))[0]

    def copy(self) -> Array:
        """Evaluate into a compressed array in memory that no later write to this one reaches."""
        return _core.copy(self)

    def save(
        self,
        path: Location,
        name: str | None = None,
        dims: DimsLike | None = None,
        attrs: Mapping[str, Any] | None = None,
        format: str | None = None,
        overwrite: bool = False,
        *,
        comm: Any = None,
        client: Any = None,
        storage_options: StorageOptions = None,
        **layout: Unpack[Layout],
    ) -> Array:
        """Evaluate into storage, where the result appears whole or not at all, and return it.

        With `name`, the array goes into a group at `path`, which is what xarray opens.
        `format` is "zarr3" (the default), "zarr2", "nczarr", "netcdf", "b2nd", "b2nd-directory"
        or "npy". The suffixes .nc, .b2nd and .npy choose too, and .zip puts Zarr into a zip file.
        `path` may also be a URL or a store, and `storage_options` are for fsspec, as in `open`.

        The work is shared among the ranks of `comm`, an mpi4py communicator, which all make this
        call; or among the workers of `client`, a Dask client.
        """
        options = (name, dims, attrs, format, overwrite, layout)
        target = as_location(path, storage_options, writes=True)
        saved: Array = cluster.evaluate(comm, client, calls.save, [self], target, *options)
        return saved

    def explain(self) -> str:
        """Describe the passes that evaluating would run, the bytes each reads and its memory."""
        return printable_lines(_core.explain(self))

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an array of shape {self.shape} is not one number")
        return _core.item(self)

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._number(), ndigits)

    def __index__(self) -> int:
        if self.ndim != 0 or self.dtype.kind not in "iu":
            raise TypeError("only an integer array with no axes can serve as an integer")
        return int(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of shape {self.shape} is ambiguous; use any() or all()"
            )
        return bool(_core.item(self))

    def __format__(self, spec: str) -> str:
        return format(self._number(), spec) if spec else repr(self)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    __reduce__ = pickling.reduce_array
    to_bytes = pickling.to_bytes

    blocks = _blocks.blocks
    for_each_block = _blocks.for_each_block

    # Selecting

    def __getitem__(self, key: Any) -> Array:
        return _core.select(self, as_key(key))

    @property
    def oindex(self) -> OuterIndexer:
        """Index with each array or mask selecting on its own axis, to read or to write."""
        return OuterIndexer(self)

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("an array with no axes has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(operations.any(self == value))

    # Changing in place

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        _core.assign(self, as_key(key), as_new_values(value, self))

    def resize(self, *shape: Ints) -> None:
        """Change the shape in place. Elements keep their indices; new ones have the fill value."""
        _core.resize(self, as_shape(_unpacked(shape)))

    def append(self, values: ArrayLike, axis: SupportsIndex = 0) -> None:
        """Add values at the end of an axis, in place."""
        _core.append(self, as_new_values(values, self), as_axis(axis))

    def insert(self, index: Any, values: ArrayLike, axis: SupportsIndex = 0) -> None:
        """Insert values before `index` on an axis, in place."""
        _core.insert(self, as_index(index), as_new_values(values, self), as_axis(axis))

    def delete(self, index: Any, axis: SupportsIndex = 0) -> None:
        """Remove the positions of an axis that an integer, slice or array selects, in place."""
        _core.erase(self, as_index(index), as_axis(axis))

    def fill(self, value: ArrayLike) -> None:
        """Set every element to `value`."""
        self[...] = value

    def sort(
        self,
        axis: SupportsIndex = -1,
        kind: str | None = None,
        *,
        descending: bool = False,
        stable: bool | None = True,
    ) -> None:
        """Sort in place. The function `sort` is lazy instead."""
        self[...] = operations.sort(self, as_axis(axis), kind, descending=descending, stable=stable)

    update_blocks = _blocks.update_blocks

    # The array API standard

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            known = ", ".join(API_VERSIONS)
            raise ValueError(f"unknown array API version {api_version!r}; use one of {known}")
        return sys.modules["chunkwise"]

    @property
    def device(self) -> Device:
        return CPU

    def to_device(self, device: Device, /, *, stream: None = None) -> Array:
        """Return the array itself, since "cpu" is the only device."""
        check_device(device)
        if stream is not None:
            raise ValueError(f"the CPU has no streams, so stream must be None, not {stream!r}")
        return self

    __dlpack__ = dlpack.to_dlpack

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU

    # NumPy's methods

    def reshape(self, *shape: Ints, order: str = "C") -> Array:
        """Return a view with another shape, in the order "C" or "F". One extent may be -1."""
        return operations.reshape(self, _unpacked(shape), order)

    def transpose(self, *axes: Ints | None) -> Array:
        """Return a view with the axes in the given order, or reversed."""
        return operations.permute_dims(self, _unpacked(axes) if axes else None)

    def flatten(self, order: str = "C") -> Array:
        """Return an independent lazy value with one axis, in the order "C" or "F"."""
        return operations.concat([self.ravel(order)])

    @property
    def T(self) -> Array:
        return operations.permute_dims(self)

    @property
    def mT(self) -> Array:
        return operations.matrix_transpose(self)

    @property
    def real(self) -> Array:
        return _read_only(operations.real(self)) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Array:
        return _read_only(operations.imag(self))

    all = operations.all
    any = operations.any
    argmax = operations.argmax
    argmin = operations.argmin
    argsort = operations.argsort
    astype = python_only.astype
    clip = operations.clip
    conj = conjugate = operations.conj
    cumprod = operations.cumprod
    cumsum = operations.cumsum
    dot = operations.dot
    max = operations.max
    mean = operations.mean
    min = operations.min
    nonzero = operations.nonzero
    prod = operations.prod
    ravel = operations.ravel
    repeat = operations.repeat
    round = operations.round
    searchsorted = operations.searchsorted
    squeeze = operations.squeeze
    std = operations.std
    sum = operations.sum
    swapaxes = operations.swapaxes
    take = operations.take
    var = operations.var

    __array_ufunc__ = numpy_protocols.array_ufunc
    __array_function__ = numpy_protocols.array_function

    # Operators

    __abs__ = operations.abs
    __invert__ = operations.bitwise_invert
    __neg__ = operations.negative
    __pos__ = operations.positive

    __eq__ = method(operations.equal)  # type: ignore[assignment]
    __ne__ = method(operations.not_equal)  # type: ignore[assignment]
    __lt__ = method(operations.less)
    __le__ = method(operations.less_equal)
    __gt__ = method(operations.greater)
    __ge__ = method(operations.greater_equal)

    __add__, __radd__, __iadd__ = method_triple(operations.add)
    __sub__, __rsub__, __isub__ = method_triple(operations.subtract)
    __mul__, __rmul__, __imul__ = method_triple(operations.multiply)
    __truediv__, __rtruediv__, __itruediv__ = method_triple(operations.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = method_triple(operations.floor_divide)
    __mod__, __rmod__, __imod__ = method_triple(operations.remainder)
    __pow__, __rpow__, __ipow__ = method_triple(operations.pow)
    __and__, __rand__, __iand__ = method_triple(operations.bitwise_and)
    __or__, __ror__, __ior__ = method_triple(operations.bitwise_or)
    __xor__, __rxor__, __ixor__ = method_triple(operations.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = method_triple(operations.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = method_triple(operations.bitwise_right_shift)
    __divmod__, __rdivmod__ = method_pair(operations.divmod)
    __matmul__, __rmatmul__ = method_pair(operations.matmul)

    def __imatmul__(self, other: ArrayLike) -> Array:
        product = operations.matmul(self, other)
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot replace {self.shape}")
        deliver(product, self)
        return self


_core.set_array_class(Array)


def compute(
    *arrays: ArrayLike, comm: Any = None, client: Any = None, **layout: Unpack[Layout]
) -> tuple[Array, ...]:
    """Evaluate several arrays into compressed memory, sharing their reads.

    `comm` and `client` are as for `Array.save`. Each rank of `comm` gets all of each result.
    """
    return tuple(cluster.evaluate(comm, client, calls.compute, arrays, layout))
