#pragma once

#include "codec/stages.hpp"

namespace chunkwise::internal {

/// Axis `i` of the result is axis `order[i]` of `values`.
Coords permute(const Coords& values, const Coords& order);

/// `order` is a permutation of the block's axes, as for `permute`.
FilterPtr make_transpose(const Coords& order);

/// Replaces the bits of each value by their difference from those of the value before it.
FilterPtr make_delta();

/// Puts the most significant byte of each value first.
FilterPtr make_big_endian();

/// Reverses the bytes of each number or character. The two buffers may be the same one.
void swap_bytes(DType dtype, ByteView from, MutableBytes to);

/// Turns each byte other than 0 into 1.
void normalize_bools(MutableBytes values);

/// The byte shuffle, as a step of its own.
ByteCodecPtr make_shuffle(std::size_t itemsize);

}  // namespace chunkwise::internal
