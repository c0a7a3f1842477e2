#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/scratch.hpp"
#include "format/range_fetcher.hpp"
#include "format/tiff/library.hpp"

struct libdeflate_decompressor;

namespace chunkwise::internal::tiff {

/// Reads strips or tiles of one encoding, which must outlive it. For one thread.
class SegmentReader {
 public:
  explicit SegmentReader(const Encoding& encoding) : encoding_(encoding) {}

  /// Fills `values` with the `rows` that are stored at `range`. Throws DataError.
  void read(const Value& file, ByteRange range, std::int64_t rows, MutableBytes values,
            Scratch& scratch);

 private:
  /// Fills the start of `room` with `rows`. Some programs pad the last strip to a whole one.
  void decompress(MutableBytes encoded, std::int64_t rows, MutableBytes room);
  std::size_t inflate(ByteView encoded, MutableBytes room);

  const Encoding& encoding_;
  std::shared_ptr<libdeflate_decompressor> inflater_;
  std::optional<LibraryDecoder> library_;
  std::int64_t library_rows_ = 0;
};

}  // namespace chunkwise::internal::tiff
