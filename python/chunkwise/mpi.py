"""Collective I/O: time steps and checkpoints of arrays that are spread over MPI ranks.

Every compute rank makes each call, with the same arguments except for its own buffers and boxes.
A call that fails on one rank raises on all. Importing this module needs no MPI.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, SupportsFloat, SupportsIndex, Unpack

from . import _core
from ._base import arguments as _arguments
from ._base import attrs as _attrs
from ._base import dtypes as _dtypes
from ._base import layout as _layout
from ._ranks import distribution as _distribution
from ._ranks import transport as _transport
from ._ranks.distribution import Distribution

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._base.arguments import DimsLike, Ints, PathLike
    from ._base.layout import Layout
    from ._ranks.distribution import Box, Local, Spread

__all__ = ["Checkpoint", "Distribution", "Run", "Team"]


def __dir__() -> list[str]:
    return __all__


def _words(error: BaseException) -> str:
    return str(error).encode(errors="backslashreplace").decode()


def _array_options(
    dtype: DTypeLike | None, dims: DimsLike | None, attrs: Mapping[str, Any] | None, layout: Layout
) -> _core.ArrayOptions:
    return _core.ArrayOptions(
        _dtypes.optional_dtype(dtype),
        _arguments.optional_dims(dims),
        _attrs.optional_json(attrs),
        _layout.as_layout(layout),
    )


#: In the order of their making, which is the same on all ranks.
_teams: weakref.WeakKeyDictionary[Team, None] = weakref.WeakKeyDictionary()
os.register_at_fork(after_in_child=_teams.clear)


@atexit.register
def _leave_open_teams() -> None:
    """Save the last time step of teams that were never closed, while Python and MPI still run."""
    error = getattr(sys, "last_value", None)
    for team in list(_teams):
        if error is None:
            team._handle.leave_unclosed()
        else:
            team.__exit__(type(error), error, None)


class Team:
    """The ranks of an mpi4py communicator, or this process alone if there is none.

    `servers` of them own the files. By default all do, beside computing. With `dedicated`, the
    servers (one by default) call `serve` and nothing else.
    """

    def __init__(
        self,
        comm: Any = None,
        servers: SupportsIndex | None = None,
        dedicated: bool = False,
        max_message_bytes: int | str = "64MiB",
    ) -> None:
        transport = None if comm is None else _transport.MpiTransport(comm)
        count, limit, refusal = None, 0, None
        try:
            count = None if servers is None else _arguments.as_int(servers, "servers", bits=32)
            limit = _layout.as_byte_count(max_message_bytes)
        except (TypeError, ValueError) as error:
            refusal = error
        if comm is not None:  # There is no team yet to carry the news.
            refusal = comm.allreduce(refusal, op=lambda first, second: first or second)
        if refusal:
            raise refusal
        self._handle = _core.Team(transport, count, bool(dedicated), limit)
        _teams[self] = None
        #: Among the compute ranks; -1 on a dedicated server.
        self.rank = self._handle.rank()
        #: The number of compute ranks.
        self.size = self._handle.size()
        #: True on dedicated servers only.
        self.is_server = self.rank < 0
        #: The communicator of the compute ranks; on a dedicated server, that of the servers.
        self.comm: Any = comm.Split(int(self.is_server)) if dedicated else comm

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        else:  # The other ranks may be anywhere, so waiting for them could hang.
            self._handle.leave(f"{type(error).__name__}: {_words(error)}")

    def serve(self) -> None:
        """Work for the compute ranks until they close the team. Raise if one leaves it."""
        self._handle.serve()

    def distribute(
        self, shape: Ints, axes: Sequence[Spread], *, ghosts: Ints = 0, grid: Ints | None = None
    ) -> Distribution:
        """Spread an array over a grid of ranks. Each axis is "block", ("cyclic", k) or None.

        `ghosts` is one width or one for each axis. `grid` gives the ranks along each axis, or along
        each divided one.
        """
        with self._checking():
            given: Any = [axes] if isinstance(axes, str) else axes
            spreads = [_distribution.as_spread(axis) for axis in given]
            extents = _arguments.as_shape(shape)
            widths = _arguments.as_shape(ghosts, "ghosts")
            ranks = _arguments.optional_shape(grid) or []
        handle = self._handle.distribute(extents, spreads, widths, ranks)
        return Distribution(handle, "cyclic" if any(run for _, run in spreads) else "block")

    def boxes(self, shape: Ints, my_boxes: Iterable[Box], *, ghosts: Ints = 0) -> Distribution:
        """Take this rank's boxes, as tuples of slices. All ranks' must cover `shape` just once."""
        with self._checking():
            extents = _arguments.as_shape(shape)
            regions = [_distribution.as_region(box, extents) for box in my_boxes]
            widths = _arguments.as_shape(ghosts, "ghosts")
        return Distribution(self._handle.boxes(extents, regions, widths), "boxes")

    def write(
        self,
        path: PathLike,
        local: Local,
        part: Distribution,
        *,
        dtype: DTypeLike | None = None,
        dims: DimsLike | None = None,
        attrs: Mapping[str, Any] | None = None,
        overwrite: bool = False,
        **layout: Unpack[Layout],
    ) -> None:
        """Store a Zarr v3 array, which appears whole or not at all and is durable on return."""
        with self._checking():
            place, spread = _arguments.as_path(path), _distribution.handle_of(part)
            buffers = _distribution.as_local(local, part, to_fill=False)
            options = _array_options(dtype, dims, attrs, layout)
        self._handle.write(place, buffers, spread, options, bool(overwrite))

    def read(self, path: PathLike, local: Local, part: Distribution) -> None:
        """Fill `local`, and its ghost cells inside the domain, from any stored array."""
        with self._checking():
            place, spread = _arguments.as_path(path), _distribution.handle_of(part)
            buffers = _distribution.as_local(local, part, to_fill=True)
        self._handle.read(place, buffers, spread)

    def close(self) -> None:
        """Finish what runs in the background, and let the servers go."""
        self._handle.close()

    @contextlib.contextmanager
    def _checking(self) -> Iterator[None]:
        """Surround the conversion of arguments, so that a failure there reaches all ranks."""
        try:
            yield
        except Exception as error:
            self._handle.refuse(isinstance(error, TypeError), _words(error) or repr(error))
            raise


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint that a run has restarted from."""

    step: int
    attrs: dict[str, Any]


class Run:
    """A simulation's time steps and checkpoints, in one Zarr group.

    Only the last `keep` checkpoints stay; by default all do. Buffers are free when a call returns.
    """

    def __init__(self, team: Team, path: PathLike, keep: SupportsIndex | None = None) -> None:
        if not isinstance(team, Team):
            raise TypeError(f"team must be a Team, not {type(team).__name__}")
        with team._checking():
            place = _arguments.as_path(path)
            count = None if keep is None else _arguments.as_int(keep, "keep", bits=32)
        self._team = team
        self._parts: dict[str, Distribution] = {}
        self._warnings: list[bytes] = []
        self._handle = _core.Run(team._handle, place, count, self._warnings.append)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        else:
            self._handle.abandon()

    def define(
        self,
        name: str,
        part: Distribution,
        *,
        dtype: DTypeLike | None = None,
        dims: DimsLike | None = None,
        attrs: Mapping[str, Any] | None = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Say how an array is spread, and how one step of it is stored.

        What loses values (`dtype`, `keep_bits`, a lossy codec) applies to the series only. Floats
        are packed into an integer `dtype` by the `attrs` scale_factor, add_offset and _FillValue.
        """
        with self._team._checking():
            name, spread = _arguments.as_text(name, "name"), _distribution.handle_of(part)
            options = _array_options(dtype, dims, attrs, layout)
        self._handle.define(name, spread, options)
        self._parts[name] = part

    def restart(
        self, fields: Mapping[str, Local], step: SupportsIndex | None = None
    ) -> Checkpoint | None:
        """Fill `fields` from the newest sound checkpoint, or that of `step`, and rewind to it.

        Returns None if there are no checkpoints, and raises if all are damaged. With no `fields`,
        `step` needs no checkpoint: `restart({}, step=n)` keeps the time steps up to `n`.
        """
        with self._team._checking():
            buffers = self._buffers(fields, to_fill=True)
            number = None if step is None else _arguments.as_int(step, "step")
        saved = self._handle.restart(buffers, number)
        while self._warnings:
            words = self._warnings.pop(0).decode(errors="backslashreplace")
            warnings.warn(words, RuntimeWarning, stacklevel=2)
        return None if saved is None else Checkpoint(saved.step, json.loads(saved.attrs))

    def timestep(
        self, step: SupportsIndex, fields: Mapping[str, Local], time: SupportsFloat | None = None
    ) -> None:
        """Append any defined arrays to the series. Further calls for the same step may add others.

        It may finish in the background or wait in memory, and raise at a later call.
        """
        with self._team._checking():
            number, buffers = _arguments.as_int(step, "step"), self._buffers(fields, to_fill=False)
            moment = None if time is None else float(time)
        self._handle.timestep(number, buffers, moment)

    def read_timestep(self, step: SupportsIndex, fields: Mapping[str, Local]) -> float | None:
        """Fill `fields` from the series, and return the step's time if it has one."""
        with self._team._checking():
            number, buffers = _arguments.as_int(step, "step"), self._buffers(fields, to_fill=True)
        return self._handle.read_timestep(number, buffers)

    def checkpoint(
        self,
        step: SupportsIndex,
        fields: Mapping[str, Local],
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        """Store `fields` without loss. They and all earlier time steps are durable on return."""
        with self._team._checking():
            number, buffers = _arguments.as_int(step, "step"), self._buffers(fields, to_fill=False)
            text = _attrs.optional_json(attrs) or "{}"
        self._handle.checkpoint(number, buffers, text)

    def wait(self) -> None:
        """Return once all time steps are durable."""
        self._handle.wait()

    def close(self) -> None:
        """Wait, and unlock the run."""
        self._handle.close()

    def _buffers(self, fields: Mapping[str, Local], *, to_fill: bool) -> dict[Any, _core.Local]:
        if not isinstance(fields, Mapping):
            raise TypeError(f"fields must map names to buffers, not be a {type(fields).__name__}")
        return {
            _arguments.as_text(name, "an array's name"): _distribution.as_local(
                local, self._parts.get(name), to_fill=to_fill
            )
            for name, local in fields.items()
        }
