#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/bytes.hpp"
#include "format/tiff/encoding.hpp"

namespace chunkwise::internal::tiff {

/// libtiff's decompressor for segments of one encoding and height. It gives their rows as they were
/// before compression: in the file's byte order, and with the predictor still applied.
///
/// libtiff decodes only what belongs to an open file, so it is shown a tiny one in memory that
/// describes one such segment. It never touches the real file, and each worker can have its own.
class LibraryDecoder {
 public:
  /// JPEG learns from the `first` segment how its colours are subsampled.
  LibraryDecoder(const Encoding& encoding, std::int64_t rows, ByteView first);
  LibraryDecoder(const LibraryDecoder&) = delete;
  LibraryDecoder& operator=(const LibraryDecoder&) = delete;
  ~LibraryDecoder();

  /// Fills all of `plain`, or throws DataError.
  void decode(MutableBytes encoded, MutableBytes plain);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// Reverses the order of the bits in each byte.
void reverse_bits(MutableBytes bytes);

}  // namespace chunkwise::internal::tiff
