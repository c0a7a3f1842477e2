#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/range_fetcher.hpp"
#include "format/tiff/encoding.hpp"

namespace chunkwise::internal::tiff {

inline constexpr std::int64_t kMaxPages = std::int64_t{1} << 22;

struct Page;
using PagePtr = std::shared_ptr<const Page>;
using Pages = std::vector<PagePtr>;

/// What one directory describes. All its segments lie within the file.
struct Page {
  std::shared_ptr<const OpenFile> file;
  std::uint64_t directory;
  std::shared_ptr<const Encoding> encoding;
  /// In C order. One that a sparse file leaves out has the size 0.
  std::vector<ByteRange> segments{};
  bool is_reduced = false;
  bool is_mask = false;
  /// Its description, if that may be the JSON in which tifffile states an array's shape.
  std::string shape_note{};
  /// The same text for pages with the same georeferencing and no-data value.
  std::string placement{};
  /// Its SubIFDs, which are mostly copies at lower resolutions.
  Pages children{};
};

/// The pages of the file's main chain; at least one. Throws DataError if the file is truncated or
/// its directories loop.
Pages read_pages(Reader& reader);

/// Whether the pages have one shape and type, so that they can be parts of one array.
bool are_alike(const Page& a, const Page& b);

/// `first` and the planes that follow it with no directories of their own, `count` in all. ImageJ
/// and others store long stacks so. Throws DataError unless they are there, uncompressed.
Pages pages_from(const Reader& reader, const PagePtr& first, std::int64_t count);

}  // namespace chunkwise::internal::tiff
