"""A second decoder, written from docs/pack-format.md, reads the frozen pack blocks.

Each NAME.pack in tests/data/pack has its values in NAME.bin. Names end in the dtype and shape.
They stand for what users have stored: add files, but never change one.
"""

import struct
from pathlib import Path

import numpy as np
import pytest

from chunkwise import _core

FROZEN = sorted((Path(__file__).parents[1] / "data" / "pack").glob("*.pack"))


class Cursor:
    def __init__(self, data):
        self.data = data
        self.position = 0

    def take(self, size):
        self.position += size
        assert self.position <= len(self.data)
        return self.data[self.position - size : self.position]

    def number(self, size, signed=False):
        return int.from_bytes(self.take(size), "little", signed=signed)

    def mask(self):
        return np.unpackbits(np.frombuffer(self.take(8), "u1"), bitorder="little").astype(bool)

    def at_end(self):
        return self.position == len(self.data)


class Decoder:
    """Decodes blocks of one item size, and notes in `seen` the features that it meets."""

    def __init__(self, itemsize):
        self.itemsize = itemsize
        self.bits = 64 if itemsize == 8 else 32
        self.word = np.dtype(f"<u{self.bits // 8}")
        self.seen = set()

    def block(self, data, count):
        cursor = Cursor(data)
        assert cursor.number(1) == 1
        pages = [self.page(cursor, min(65536, count - i)) for i in range(0, count, 65536)]
        assert cursor.at_end()
        if len(pages) > 1:
            self.seen.add("pages")
        return b"".join(pages)

    def page(self, cursor, count):
        kind = cursor.number(1)
        self.seen.add(f"kind {kind}")
        if kind == 0:
            return cursor.take(count * self.itemsize)
        if kind == 1:
            return cursor.take(self.itemsize) * count
        scaling, exponent = cursor.number(1), cursor.number(2, signed=True)
        near, far, base = cursor.number(2), cursor.number(2), cursor.number(self.word.itemsize)
        stream = self.split_stream(cursor)
        words = self.stream(*stream, -(-count // 64), near, far, base, self.patches(cursor))
        words = self.unscale(np.array(words, self.word), scaling, exponent)
        if kind == 3:
            self.overwrite_holes(cursor, words)
        return words[:count].astype(f"<u{self.itemsize}").tobytes()

    def split_stream(self, cursor):
        row_count, control_size = cursor.number(2), cursor.number(2)
        rows = np.frombuffer(cursor.take(64 * row_count), self.word).reshape(-1, 512 // self.bits)
        lanes = [int.from_bytes(lane.tobytes(), "little") for lane in rows.T]
        return lanes, Cursor(cursor.take(control_size))

    def patches(self, cursor):
        count = cursor.number(4)
        patches = []
        if count >= 64:
            self.seen.add("patch stream")
            patches = self.stream(*self.split_stream(cursor), count // 64, 1, 16, 0, [])
        return patches + [cursor.number(self.word.itemsize) for _ in range(count % 64)]

    def residuals(self, lanes, low, high):
        if high < low:
            self.seen.add("run")
            return [0] * 64
        width = high - low + 1
        residuals = []
        for i in range(64):
            lanes[i % len(lanes)], field = divmod(lanes[i % len(lanes)], 1 << width)
            residuals.append((field << low) - (1 << high))
        return residuals

    def stream(self, lanes, control, groups, near, far, base, patches):
        x = []
        predictions = [
            lambda: base,
            lambda: x[-near],
            lambda: x[-far],
            lambda: x[-near] + x[-far] - x[-near - far],
        ]
        while len(x) < 64 * groups:
            descriptor = control.number(2)
            low, high, predictor = descriptor & 63, descriptor >> 6 & 63, descriptor >> 12 & 3
            self.seen.add(f"predictor {predictor}")
            if predictor in (1, 3) and near < 16:
                self.seen.add("short lag")
            for _ in range(max(1, low - high)):
                residuals = self.residuals(lanes, low, high)
                if descriptor >> 15:
                    self.seen.add("patched")
                    for i in np.flatnonzero(control.mask()):
                        residuals[i] = patches.pop(0)
                if descriptor >> 14 & 1:
                    self.seen.add("flips")
                    for i in np.flatnonzero(control.mask()):
                        residuals[i] ^= 1 << (self.bits - 1)
                for residual in residuals:
                    x.append((residual + predictions[predictor]()) % (1 << self.bits))
        assert len(x) == 64 * groups and control.at_end() and not patches
        return x

    def unscale(self, words, scaling, exponent):
        self.seen.add(f"scaling {scaling}")
        real = np.dtype(f"<f{self.word.itemsize}").type
        signed = words.view(f"<i{self.word.itemsize}")
        if scaling == 1:
            return (signed.astype(real) * real(2.0**exponent)).view(self.word)
        if scaling == 2:
            magnitudes = np.where(signed < 0, ~signed, signed).astype(real) / real(10**exponent)
            return np.where(signed < 0, -magnitudes, magnitudes).view(self.word)
        return words

    def overwrite_holes(self, cursor, words):
        hole, period = cursor.number(self.word.itemsize), cursor.number(2)
        groups = len(words) // 64
        codes = cursor.number(-(-groups // 4))
        masks = []
        for group in range(groups):
            code = codes >> 2 * group & 3
            self.seen.add(f"hole code {code}")
            if code < 2:
                masks.append(np.full(64, code == 1))
            else:
                masks.append(cursor.mask() if code == 2 else masks[-period])
        words[np.concatenate(masks)] = hole


def decode_frozen(path):
    _, dtype, shape = path.stem.split("-")
    decoder = Decoder(np.dtype(dtype).itemsize)
    count = int(np.prod([int(extent) for extent in shape.split("x")]))
    return decoder.block(path.read_bytes(), count), decoder


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_the_specification_decodes_a_frozen_block(path):
    values, _ = decode_frozen(path)
    assert values == path.with_suffix(".bin").read_bytes()


@pytest.mark.parametrize("bits", [32, 64])
def test_the_frozen_blocks_use_the_whole_format(bits):
    decoders = [decode_frozen(path)[1] for path in FROZEN]
    seen = set().union(*(decoder.seen for decoder in decoders if decoder.bits == bits))
    expected = {f"{name} {i}" for name in ("kind", "predictor", "hole code") for i in range(4)}
    expected |= {f"scaling {i}" for i in range(3)}
    expected |= {"run", "short lag", "patched", "patch stream", "flips"}
    # Pages do not depend on the word, and two pages of 8-byte values would be a large file.
    assert seen == expected | ({"pages"} if bits == 32 else set())


def random_page(rng, bits, count):
    """Return a valid page with lags, widths and predictors that no encoder would choose."""
    near, far = int(rng.integers(1, 141)), int(rng.integers(16, 156))
    reaches = [0, near, far, near + far]
    control, position, usual = b"", 0, rng.integers(4)
    for start in range(0, count, 64):
        predictor = int(usual if rng.random() < 0.8 else rng.integers(4))
        predictor *= start >= reaches[predictor]
        low, high = sorted(rng.integers(bits, size=2).tolist())
        flips = rng.random() < 0.1
        control += (low | high << 6 | predictor << 12 | flips << 14).to_bytes(2, "little")
        control += rng.bytes(8) * flips
        position += (high - low + 1) * bits // 8
    rows = -(-position // bits)
    header = struct.pack("<BBhHH", 2, 0, 0, near, far) + rng.bytes(bits // 8)
    stream = struct.pack("<HH", rows, len(control)) + rng.bytes(64 * rows) + control
    return header + stream + bytes(4)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_the_engine_decodes_any_valid_page_as_the_specification_does(dtype):
    rng = np.random.default_rng(0)
    for _ in range(150):
        values = np.empty(rng.integers(1, 900), dtype)
        decoder = Decoder(values.itemsize)
        block = b"\1" + random_page(rng, decoder.bits, values.size)
        _core.pack_decode(np.frombuffer(block, "u1"), values, values.shape, values.dtype)
        assert values.tobytes() == decoder.block(block, values.size)
