#include "format/tiff/page.hpp"

#include <fmt/format.h>
#include <tiff.h>

#include <algorithm>
#include <unordered_set>

#include "base/fail.hpp"
#include "format/tiff/geo.hpp"
#include "store/background.hpp"

namespace chunkwise::internal::tiff {

namespace {

void check_page_count(std::int64_t count) {
  if (count > kMaxPages) fail<DataError>("it has more pages than the limit of {}", kMaxPages);
}

std::vector<ByteRange> read_segments(const Reader& reader, const Directory& directory,
                                     const Encoding& encoding) {
  const bool has_tiles = directory.count(TIFFTAG_TILEOFFSETS) != 0;
  const auto offsets = directory.integers(has_tiles ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
  auto sizes = directory.integers(has_tiles ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
  if (sizes.empty() && encoding.is_raw()) sizes.resize(offsets.size(), UINT64_MAX);
  const Coords grid = grid_shape(encoding.shape, encoding.segment);
  if (std::cmp_less(std::min(offsets.size(), sizes.size()), product(grid))) {
    fail<DataError>("a page has {} strips or tiles, but lists only {}", product(grid),
                    std::min(offsets.size(), sizes.size()));
  }
  std::vector<ByteRange> segments(product(grid));
  Coords position(kPageRank, 0);
  for (std::size_t i = 0; i < segments.size(); ++i, advance(position, grid)) {
    if (offsets[i] == 0) continue;
    segments[i] = {offsets[i], sizes[i]};
    if (encoding.is_raw()) {
      const Coords held = encoding.segment_box(position).shape;
      segments[i].size = held[kDepth] * held[kRows] * encoding.row_bytes();
      if (sizes[i] < segments[i].size) {
        fail<DataError>("a strip or tile has {} bytes, and not the {} of its values", sizes[i],
                        segments[i].size);
      }
    }
    reader.check_range(segments[i].offset, segments[i].size);
  }
  return segments;
}

bool are_adjacent(const std::vector<ByteRange>& segments) {
  const auto is_apart = [](const ByteRange& a, const ByteRange& b) {
    return a.size == 0 || a.offset + a.size != b.offset;
  };
  return std::ranges::adjacent_find(segments, is_apart) == segments.end();
}

/// Uncompressed strips that follow each other become one for each plane. Any run of its rows can
/// then be read at once.
void join_raw_strips(Encoding& encoding, std::vector<ByteRange>& segments) {
  if (!encoding.is_raw() || encoding.is_tiled || segments.size() == 1 || !are_adjacent(segments)) {
    return;
  }
  encoding.segment[kRows] = encoding.shape[kRows];
  const std::uint64_t size = encoding.shape[kRows] * encoding.row_bytes();
  std::vector<ByteRange> joined(encoding.shape[kPlanes] * encoding.shape[kDepth]);
  for (std::size_t i = 0; i < joined.size(); ++i) joined[i] = {segments[0].offset + i * size, size};
  segments = std::move(joined);
}

class PageWalk {
 public:
  explicit PageWalk(Reader& reader) : reader_(reader) {}

  Pages main_chain() {
    Pages pages;
    for (std::uint64_t offset = reader_.first_directory(); offset != 0;) {
      if (!seen_.insert(offset).second) {
        fail<DataError>("its directories loop: the one at byte {} comes twice", offset);
      }
      const Directory directory(reader_, offset);
      const std::shared_ptr<Page> page = page_of(directory, offset);
      page->children = children_of(directory);
      pages.push_back(page);
      offset = directory.next();
    }
    return pages;
  }

 private:
  /// They may be listed, chained, or both.
  Pages children_of(const Directory& parent) {
    Pages children;
    std::unordered_set<std::uint64_t> taken;
    for (std::uint64_t offset : parent.integers(TIFFTAG_SUBIFD)) {
      while (offset != 0 && !seen_.contains(offset) && taken.insert(offset).second) {
        const Directory directory(reader_, offset);
        if (directory.count(TIFFTAG_IMAGEWIDTH) != 0)
          children.push_back(page_of(directory, offset));
        offset = directory.next();
      }
    }
    return children;
  }

  std::shared_ptr<Page> page_of(const Directory& directory, std::uint64_t offset) {
    check_stop();
    check_page_count(++count_);
    Encoding encoding = encoding_of(directory, reader_.is_big_endian());
    const auto page = std::make_shared<Page>(Page{reader_.file(), offset, nullptr});
    if (encoding.objection.empty()) {
      page->segments = read_segments(reader_, directory, encoding);
      join_raw_strips(encoding, page->segments);
    }
    std::shared_ptr<const Encoding>& last = encodings_[encoding.shape[kColumns]];
    if (!last || *last != encoding) last = std::make_shared<Encoding>(std::move(encoding));
    page->encoding = last;
    const std::int64_t kind = directory.integer(TIFFTAG_SUBFILETYPE, 0);
    page->is_reduced = (kind & FILETYPE_REDUCEDIMAGE) != 0;
    page->is_mask = (kind & FILETYPE_MASK) != 0;
    if (directory.text(TIFFTAG_IMAGEDESCRIPTION, 1) == "{") {
      std::string note = directory.text(TIFFTAG_IMAGEDESCRIPTION);
      if (note.find("\"shape\"") != std::string::npos) page->shape_note = std::move(note);
    }
    page->placement = placement_of(directory);
    return page;
  }

  Reader& reader_;
  std::int64_t count_ = 0;
  /// The directories of the main chain.
  std::unordered_set<std::uint64_t> seen_;
  /// The last one of each width, which most pages can share.
  std::map<std::int64_t, std::shared_ptr<const Encoding>> encodings_;
};

}  // namespace

Pages read_pages(Reader& reader) {
  Pages pages = PageWalk(reader).main_chain();
  if (pages.empty()) throw DataError("it has no pages");
  // Zeiss's LSM and Hamamatsu's NDPI let their offsets wrap, which would give other pages' values.
  if (reader.offset_bytes() == 4 && reader.size() > UINT32_MAX && pages.size() > 1) {
    throw DataError("it is larger than 4 GiB and no BigTIFF, so its offsets cannot be trusted");
  }
  return pages;
}

bool are_alike(const Page& a, const Page& b) {
  return a.encoding->shape == b.encoding->shape && a.encoding->dtype == b.encoding->dtype;
}

Pages pages_from(const Reader& reader, const PagePtr& first, std::int64_t count) {
  const std::vector<ByteRange>& segments = first->segments;
  if (!first->encoding->objection.empty()) throw DataError(first->encoding->objection);
  if (!first->encoding->is_raw() || !are_adjacent(segments) || segments.back().size == 0) {
    fail<DataError>("it has one directory for {} planes, which are not stored plainly", count);
  }
  check_page_count(count);
  const std::uint64_t start = segments.front().offset;
  const auto step =
      static_cast<std::int64_t>(segments.back().offset + segments.back().size - start);
  reader.check_range(start, checked_multiply(step, count));
  Pages pages{first};
  for (std::int64_t i = 1; i < count; ++i) {
    Page page{first->file, first->directory, first->encoding, segments};
    for (ByteRange& segment : page.segments) segment.offset += i * step;
    pages.push_back(std::make_shared<Page>(std::move(page)));
  }
  return pages;
}

}  // namespace chunkwise::internal::tiff
