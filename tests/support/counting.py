"""An array that counts how often each of its blocks is read."""

from collections import Counter

import chunkwise as cw


class Counted:
    """`array` reads `values` in blocks of `chunks`, and `reads` counts them by their start."""

    def __init__(self, values, chunks):
        self.values, self.chunks = values, chunks
        self.shape, self.dtype = values.shape, values.dtype
        self.reads = Counter()

    def __getitem__(self, key):
        self.reads[tuple(part.start for part in key)] += 1
        return self.values[key]

    @property
    def array(self):
        return cw.wrap(self)
