"""Objects to wrap, which count how often their parts are read."""

from collections import Counter

import numpy as np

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


class CountedElements:
    """`reads` has the shape of `values`, and counts the reads of each element."""

    def __init__(self, values, chunks):
        self.values, self.chunks = values, chunks
        self.shape, self.dtype = values.shape, values.dtype
        self.reads = np.zeros(values.shape, int)

    def __getitem__(self, key):
        self.reads[key] += 1
        return self.values[key]
