"""`xarray.map_blocks`: a function of datasets, called lazily on each chunk in NumPy's arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from .. import _core
from .._arrays import operations
from .._arrays.array import Array
from .._arrays.operands import NumPyArray
from .asked_chunks import sizes_for
from .data import adopted, unlabelled
from .gufuncs import converted
from .pieces import Form, is_lazy_type, map_pieces
from .reads import variables_of

#: The sizes of the chunks along each dimension that has several.
Cuts = dict[Hashable, tuple[int, ...]]


def _is_labelled(x: Any) -> bool:
    return isinstance(x, xr.DataArray | xr.Dataset)


def _as_dataset(x: Any) -> Any:
    return x._to_temp_dataset() if isinstance(x, xr.DataArray) else x


def _cuts(variables: Sequence[Any], template: Any) -> Cuts:
    """Cut only where the script has asked, since the function may need the rest whole.

    If that leaves one chunk beyond the budget, the script counts on the chunks of its files.
    """
    sizes: Cuts = {}
    for variable in variables:
        for dim, wish in zip(variable.dims, variable.data.asked or ()):
            if wish is not None:
                sizes.setdefault(dim, sizes_for(wish, variable.sizes[dim]))
    is_whole = all(len(own) == 1 for own in sizes.values())
    if is_whole and sum(x.nbytes for x in variables) > _core.memory() // 4:
        for dim, own in max(variables, key=lambda x: x.nbytes).chunksizes.items():
            if template.sizes.get(dim) == sum(own):
                sizes.setdefault(dim, own)
    return {dim: own for dim, own in sizes.items() if len(own) > 1}


def _cuts_of_result(cuts: Cuts, template: Any) -> Cuts:
    own = {}
    for dim, sizes in cuts.items():
        is_kept = template.sizes.get(dim) == sum(sizes)
        own[dim] = sizes if is_kept else template.chunksizes.get(dim, ())
        shares = [divmod(size * template.sizes.get(dim, 0), sum(sizes)) for size in sizes]
        if len(own[dim]) != len(sizes) and all(whole and not rest for whole, rest in shares):
            own[dim] = tuple(whole for whole, _ in shares)  # As after `coarsen`.
        if len(own[dim]) != len(sizes):
            raise ValueError(
                f"map_blocks needs one block of the result for each of the {len(sizes)} chunks "
                f"along {dim!r}, and the template has {len(own[dim])}; give a template that has "
                "them, or join the input's with .chunk()"
            )
    return own


def _inferred_template(func: Callable[..., Any], args: Sequence[Any], kwargs: Any) -> Any:
    """As with Dask, call the function on no elements. Dimensions that it keeps are as before."""
    labelled = list(filter(_is_labelled, args))
    empty = [
        x.isel(dict.fromkeys(x.dims, np.arange(0))).compute() if _is_labelled(x) else x
        for x in args
    ]
    try:
        tried = func(*empty, **kwargs)
    except Exception as error:
        message = "cannot infer what the function of map_blocks returns; give it a template"
        raise ValueError(message) from error
    if not _is_labelled(tried):
        raise TypeError(f"the function must return a DataArray or a Dataset, not {type(tried)}")
    sizes = dict(tried.sizes) | {dim: n for x in labelled for dim, n in x.sizes.items()}
    known = {name: x for one in labelled for name, x in one.coords.variables.items()}

    def grown(name: Hashable, x: Any) -> Any:
        if name in known and known[name].dims == x.dims:
            return known[name]
        shape = [sizes[dim] for dim in x.dims]
        if list(x.shape) == shape:
            return x
        return xr.Variable(
            x.dims, np.broadcast_to(np.zeros((), x.dtype), shape), x.attrs, x.encoding
        )

    small = _as_dataset(tried)
    whole = xr.Dataset(
        {name: grown(None, small.variables[name]) for name in small.data_vars},
        {name: grown(name, small.variables[name]) for name in small.coords},
        small.attrs,
    )
    return tried._from_temp_dataset(whole) if isinstance(tried, xr.DataArray) else whole


def _arranged(dims: Sequence[Hashable], cuts: Cuts) -> list[Hashable]:
    return [*cuts, *(dim for dim in dims if dim not in cuts)]


def _is_regular(sizes: Sequence[int]) -> bool:
    return set(sizes[:-1]) == {sizes[0]} and sizes[-1] <= sizes[0]


def _padded_positions(sizes: Sequence[int]) -> NumPyArray:
    """The engine's pieces have one size, so shorter chunks repeat their last position."""
    starts = itertools.accumulate(sizes, initial=0)
    return np.concatenate([a + np.minimum(range(max(sizes)), n - 1) for a, n in zip(starts, sizes)])


def _piece(cuts: Cuts) -> tuple[int, ...]:
    return tuple(map(max, cuts.values()))


def _operand(variable: Any, cuts: Cuts) -> tuple[Array, tuple[int, ...]]:
    values = unlabelled(variable.set_dims(_arranged(variable.dims, cuts)).data)
    for axis, (dim, sizes) in enumerate(cuts.items()):
        if dim in variable.dims and not _is_regular(sizes):
            values = operations.take(values, _padded_positions(sizes), axis)
    return values, _piece(cuts)


def _form(variable: Any, cuts: Cuts) -> Form:
    lengths = dict(variable.sizes)
    for dim, sizes in cuts.items():
        if dim in lengths and not _is_regular(sizes):
            lengths[dim] = len(sizes) * max(sizes)
    shape = tuple(lengths.get(dim, 1) for dim in _arranged(variable.dims, cuts))
    return Form(shape, _piece(cuts), variable.dtype)


def _restored(values: Array, variable: Any, cuts: Cuts) -> Any:
    """Undo the arrangement and the padding."""
    for axis, (dim, sizes) in enumerate(cuts.items()):
        if dim in variable.dims and not _is_regular(sizes):
            kept = [number * max(sizes) + np.arange(n) for number, n in enumerate(sizes)]
            values = operations.take(values, np.concatenate(kept), axis)
    whole = xr.Variable(_arranged(variable.dims, cuts), values)
    whole = whole.isel({dim: 0 for dim in cuts if dim not in variable.dims})
    asked = tuple(cuts.get(dim, -1) for dim in variable.dims)
    data = adopted(whole.transpose(*variable.dims).data, asked)
    return xr.Variable(variable.dims, data, variable.attrs, variable.encoding)


def _box(cuts: Cuts, numbers: Sequence[int]) -> dict[Hashable, slice]:
    starts = {dim: sum(cuts[dim][:number]) for dim, number in zip(cuts, numbers)}
    return {dim: slice(a, a + cuts[dim][n]) for (dim, a), n in zip(starts.items(), numbers)}


class ChunkCall:
    """The call of the function on one chunk. Users' pickles name this class."""

    def __init__(self, func: Callable[..., Any], args: Sequence[Any], kwargs: Any) -> None:
        self.func, self.args, self.kwargs = func, args, kwargs
        self.cuts: Cuts = {}
        self.result_cuts: Cuts = {}
        self.template: Any = None
        #: The variables of the template that the function computes.
        self.outputs: dict[Hashable, Form] = {}

    def _filled(self, arg: Any, box: Mapping[Hashable, slice], fetched: Any) -> Any:
        part = arg.isel(box, missing_dims="ignore")
        for variable in variables_of(part):
            if isinstance(variable._data, Array):
                whole = xr.Variable(_arranged(variable.dims, self.cuts), next(fetched))
                own = {dim: slice(n) for dim, n in variable.sizes.items()}
                whole = whole.isel({dim: own.get(dim, 0) for dim in whole.dims})
                variable.data = whole.transpose(*variable.dims).data
        return part.copy(deep=False).load()

    def _check(self, result: Any, expected: Any) -> None:
        for kind in ("coords", "data_vars"):
            if odd := set(getattr(result, kind)) ^ set(getattr(expected, kind)):
                raise ValueError(f"the function's result and the template differ in {kind}: {odd}")
        for dim, length in expected.sizes.items():
            if result.sizes.get(dim) != length:
                raise ValueError(
                    f"the function returned {result.sizes.get(dim)} positions along {dim!r}, "
                    f"and the template's chunk has {length}"
                )
        for name, index in expected.xindexes.items():
            if name in result.xindexes and not index.equals(result.xindexes[name]):
                raise ValueError(f"the function returned other labels of {name!r} than expected")
        for name in expected.coords.keys() - expected.xindexes.keys() - self.outputs.keys():
            passed = expected.variables[name]
            if not passed.equals(result.variables[name]):
                raise ValueError(
                    f"the function has changed the coordinate {name!r}; give map_blocks a template "
                    "that has its new values"
                )

    def __call__(self, numbers: tuple[int, ...], values: list[NumPyArray]) -> list[NumPyArray]:
        box, fetched = _box(self.cuts, numbers), iter(values)
        args = [self._filled(x, box, fetched) if _is_labelled(x) else x for x in self.args]
        returned = self.func(*args, **self.kwargs)
        if not _is_labelled(returned):
            raise TypeError(f"the function must return a DataArray or a Dataset, not {returned!r}")
        result = _as_dataset(returned)
        self._check(result, self.template.isel(_box(self.result_cuts, numbers)))
        outputs = []
        for name, form in self.outputs.items():
            dims = _arranged(self.template.variables[name].dims, self.cuts)
            own = converted(result.variables[name].set_dims(dims).values, form.dtype)
            widths = [(0, full - n) for full, n in zip(form.shape_of(numbers), own.shape)]
            outputs.append(np.pad(own, widths) if np.any(widths) else own)
        return outputs


def _without_values(x: Any) -> Any:
    """Return the object with stand-ins for its Arrays, so that a pickle has those only once."""
    x = x.copy(deep=False)
    for variable in variables_of(x):
        if isinstance(variable._data, Array):
            variable.data = operations.zeros(variable.shape, bool)
    return x


def _is_same(coordinate: Any, other: Any) -> bool:
    """Whether a coordinate of the template is an input's, which the function merely passes on."""
    return bool(other.chunks is None and coordinate.chunks is None and coordinate.equals(other))


def _called_at_once(func: Callable[..., Any], args: Sequence[Any], kwargs: Any, cuts: Cuts) -> Any:
    """For results that the engine cannot hold, such as objects."""
    if not cuts:
        return func(*(x.compute() if _is_labelled(x) else x for x in args), **kwargs)
    (dim, sizes), *others = cuts.items()
    boxes = [_box({dim: sizes}, [number]) for number in range(len(sizes))]
    parts = [
        [x.isel(box, missing_dims="ignore") if _is_labelled(x) else x for x in args]
        for box in boxes
    ]
    results = [_called_at_once(func, part, kwargs, dict(others)) for part in parts]
    options = {"data_vars": "minimal"} if isinstance(results[0], xr.Dataset) else {}
    return xr.concat(results, dim, coords="minimal", compat="override", **options)


def map_blocks(
    original: Callable[..., Any],
    func: Callable[..., Any],
    obj: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    template: Any = None,
) -> Any:
    if not any(isinstance(x._data, Array) for x in variables_of(obj)):
        return original(func, obj, args, kwargs, template)
    if template is not None and not _is_labelled(template):
        raise TypeError(f"the template must be a DataArray or a Dataset, not {type(template)}")
    kwargs, given = dict(kwargs or {}), [obj, *args]
    labelled = xr.align(*filter(_is_labelled, given), join="exact", copy=False)
    lazy = [x for one in labelled for x in variables_of(one) if isinstance(x._data, Array)]
    if template is None:
        template = _inferred_template(func, given, kwargs)
    wanted = _as_dataset(template)
    computed = {name: x for name, x in wanted.variables.items() if name not in wanted.xindexes}
    for one in labelled:
        for name, x in one.coords.variables.items():
            if name in wanted.coords and name in computed and _is_same(x, computed[name]):
                del computed[name]
    if not all(is_lazy_type(x.dtype) and x.size for x in [*computed.values(), *lazy]):
        return _called_at_once(func, given, kwargs, _cuts(lazy, wanted))

    call = ChunkCall(func, [_without_values(x) if _is_labelled(x) else x for x in given], kwargs)
    call.cuts = _cuts(lazy, wanted)
    call.result_cuts = _cuts_of_result(call.cuts, wanted)
    call.template = _without_values(wanted)
    call.outputs = {name: _form(x, call.result_cuts) for name, x in computed.items()}
    operands = [_operand(x, call.cuts) for x in lazy]
    outputs = map_pieces(call, operands, list(call.outputs.values()))
    result = wanted.copy(deep=False)
    for (name, variable), values in zip(computed.items(), outputs):
        result._variables[name] = _restored(values, variable, call.result_cuts)
    return template._from_temp_dataset(result) if isinstance(template, xr.DataArray) else result
