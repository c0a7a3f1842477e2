#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "chunkwise/storage.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// What it takes to make an array again, here or in another process.

struct BytesOptions {
  /// "zarr3" (the default) or "zarr2", each in a zip file, or "b2nd".
  std::string format{};

  // As in Layout. With neither shape, the array keeps its partition.
  std::optional<Shape> chunk_shape{};
  std::optional<Shape> block_shape{};
  std::string codec{};
  std::optional<Favor> favor{};
  std::optional<int> keep_bits{};
};

/// Evaluates into the content of a .zip or .b2nd file, with the dims and attributes.
std::vector<std::byte> to_bytes(const Array& array, const BytesOptions& options = {});

/// The array in such a file, in compressed memory and with no CF decoding. Unless `layout` says
/// otherwise it keeps its partition, and its codec if that is lossless and serves in memory.
/// Throws DataError if the bytes are damaged or hold something else.
Array from_bytes(std::span<const std::byte> bytes, const Layout& layout = {});

/// An array in memory with the same values, dims and attributes, which no later write to `array`
/// reaches. If that is in memory itself, the two share their blocks and layout.
Array copy(const Array& array);

/// What `open` takes to give an array or a group again.
struct Origin {
  /// More than one only with `options.concat`.
  std::vector<std::string> paths;
  OpenOptions options;
};

/// Empty for views, expressions and arrays in memory.
std::optional<Origin> origin(const Array& array);
Origin origin(const Group& group);

}  // namespace chunkwise
#pragma GCC visibility pop
