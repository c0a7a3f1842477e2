"""Changing an operand in the middle of an evaluation."""

import itertools

import chunkwise as cw


def interrupted_by(action, array, call=3, block_shape=None):
    """Return a lazy copy of `array`, which runs `action` as it computes that block, from 1."""
    calls = itertools.count(1)

    def copy(block):
        if next(calls) == call:
            action()
        return block

    return cw.map_blocks(copy, array, dtype=array.dtype, block_shape=block_shape)
