"""Arrays spread over ranks. It imports no peer, since each rank of a job would pay for that."""

import time

import numpy as np

SHAPE = (13, 10, 17)
GHOST = -1


def field(step=0, shape=SHAPE, dtype="float64"):
    """Return the whole array of a step. No two values are equal, and none is zero or `GHOST`."""
    count = np.prod(shape, dtype=int)
    return (np.random.default_rng(step).permutation(count) + 1.1).reshape(shape).astype(dtype)


def scattered_boxes(shape, rank, ranks, seed=0):
    """Return a rank's boxes of a random cutting. Of three ranks or more, the second gets none."""
    rng = np.random.default_rng(seed)
    boxes = [tuple(slice(0, extent) for extent in shape)]
    for _ in range(2 * ranks + 1):
        box = boxes.pop(0)
        axis = np.argmax([part.stop - part.start for part in box])
        start, stop = box[axis].start, box[axis].stop
        cut = int(rng.integers(start + 1, stop))
        boxes += [
            (*box[:axis], slice(*ends), *box[axis + 1 :]) for ends in ((start, cut), (cut, stop))
        ]
    owners = rng.choice([number for number in range(ranks) if number != 1 or ranks < 3], len(boxes))
    return [box for box, owner in zip(boxes, owners) if owner == rank]


LAYOUTS = {
    "slabs": lambda team: team.distribute(SHAPE, ("block", None, None)),
    "blocks": lambda team: team.distribute(SHAPE, ("block", "block", "block"), ghosts=2),
    "cyclic": lambda team: team.distribute(SHAPE, (("cyclic", 2), None, "cyclic")),
    "mixed": lambda team: team.distribute(
        SHAPE, ("block", ("cyclic", 3), None), ghosts=(1, 0, 2), grid=(1, team.size)
    ),
    "copies": lambda team: team.distribute(SHAPE, (None, None, None)),
    "boxes": lambda team: team.boxes(SHAPE, scattered_boxes(SHAPE, team.rank, team.size), ghosts=1),
}


def as_given(buffers):
    return buffers[0] if len(buffers) == 1 else buffers or None


def blank(part, dtype="float64", order="C"):
    return as_given([np.full(shape, GHOST, dtype, order) for shape in part.padded_shapes])


def _each(local):
    return local if isinstance(local, list) else [] if local is None else [local]


def share_of(whole, part, order="C"):
    """Return this rank's buffers, with `GHOST` in the ghost cells."""
    local = blank(part, whole.dtype, order)
    for buffer, interior, box in zip(_each(local), part.interiors, part.boxes, strict=True):
        buffer[interior] = whole[box]
    return local


def assert_filled(local, whole, part):
    """Check that buffers from `blank` hold `whole`, and still `GHOST` outside the domain."""
    padded = np.pad(whole, [(width, width) for width in part.ghosts], constant_values=GHOST)
    for number, buffer in enumerate(_each(local)):
        if 0 in part.local_shapes[number]:
            continue
        axes = [part.indices(axis, number) for axis in range(whole.ndim)]
        grown = [
            np.r_[at, at[-1] + 1 + np.arange(2 * width)] for at, width in zip(axes, part.ghosts)
        ]
        np.testing.assert_array_equal(buffer, padded[np.ix_(*grown)], strict=True)


def meet(comm):
    """A barrier that leaves the CPU to the ranks that still work."""
    request = comm.Ibarrier()
    while not request.Test():
        time.sleep(0.005)
