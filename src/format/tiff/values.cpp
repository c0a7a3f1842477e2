#include "format/tiff/values.hpp"

#include <algorithm>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/tiff/segment.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// Strips are often a single row, or a whole page. The size is the same on every CPU, since the
/// ranks of a cluster must see the same blocks.
Coords page_block(const Encoding& encoding) {
  constexpr std::int64_t kBlockBytes = 256 * kKiB;
  Coords block = encoding.segment;
  if (encoding.is_tiled) return block;
  const std::int64_t step = encoding.is_raw() ? 1 : block[kRows];
  const std::int64_t step_bytes =
      byte_size({step, block[kColumns], block[kSamples]}, encoding.dtype);
  const std::int64_t steps = std::max<std::int64_t>(kBlockBytes / step_bytes, 1);
  block[kRows] = std::min(steps * step, encoding.shape[kRows]);
  return block;
}

ArrayGeometry geometry_of(const Image& image) {
  for (const PagePtr& page : image.pages) {
    if (page && !page->encoding->objection.empty()) throw DataError(page->encoding->objection);
  }
  const Encoding& encoding = *image.first_page().encoding;
  const Coords of_page = page_block(encoding);
  Coords shape;
  Coords block;
  for (const Axis& axis : image.axes) {
    shape.push_back(axis.length);
    block.push_back(axis.of_page == Axis::kAcrossPages ? 1 : of_page[axis.of_page]);
  }
  check_shape(shape, encoding.dtype);
  const std::optional<Scalar> no_data = json_number(member_of(image.attrs, kFill));
  return {shape, encoding.dtype, block, block,
          no_data ? no_data->cast(encoding.dtype) : Scalar::zero(encoding.dtype)};
}

Box intersection(const Box& a, const Box& b) {
  Box both = a;
  for (int axis = 0; axis < kPageRank; ++axis) {
    both.start[axis] = std::max(a.start[axis], b.start[axis]);
    both.shape[axis] =
        std::min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis]) - both.start[axis];
  }
  return both;
}

/// Calls `visit(range, held)` for each segment that reaches into `box`, with the box that this
/// range of the file holds. Of an uncompressed segment, only the rows that are needed count.
template <class Visit>
void for_each_segment(const Page& page, const Box& box, Visit visit) {
  const Encoding& encoding = *page.encoding;
  const Coords grid = grid_shape(encoding.shape, encoding.segment);
  const Box inside = intersection(box, {Coords(kPageRank, 0), encoding.shape});
  Box cells = inside;
  for (int axis = 0; axis < kPageRank; ++axis) {
    cells.start[axis] /= encoding.segment[axis];
    cells.shape[axis] = ceil_div(inside.start[axis] + inside.shape[axis], encoding.segment[axis]) -
                        cells.start[axis];
  }
  for (std::int64_t number = 0; number < product(cells.shape); ++number) {
    const Coords position = position_in(cells, number);
    Box held = encoding.segment_box(position);
    ByteRange range = page.segments[ravel(position, grid)];
    if (encoding.is_raw() && held.shape[kDepth] == 1) {
      const Box needed = intersection(held, inside);
      range.offset += (needed.start[kRows] - held.start[kRows]) * encoding.row_bytes();
      if (range.size != 0) range.size = needed.shape[kRows] * encoding.row_bytes();
      held.start[kRows] = needed.start[kRows];
      held.shape[kRows] = needed.shape[kRows];
    }
    visit(range, held);
  }
}

/// Whether `held` is a run of whole rows of the block `box`, and so can be decoded in place.
bool is_run_of(const Box& held, const Box& box) {
  return intersection(held, box).shape == held.shape &&
         held.shape[kColumns] == box.shape[kColumns] &&
         (held.shape[kDepth] == 1 || held.shape[kRows] == box.shape[kRows]);
}

/// Where `position` lies in the values of `box`, which are at `data` in C order.
Strided view_at(std::byte* data, const Box& box, Coords position, std::size_t itemsize) {
  for (int axis = 0; axis < kPageRank; ++axis) position[axis] -= box.start[axis];
  return Strided{data, dense_strides(box.shape, itemsize)}.at(position);
}

/// In order and with no overlaps. Segments with the same values may be stored once.
std::vector<ByteRange> ranges_of(const Page& page, const Box& box) {
  std::vector<ByteRange> all;
  for_each_segment(page, box, [&](const ByteRange& range, const Box& /*held*/) {
    if (range.size != 0) all.push_back(range);
  });
  std::ranges::sort(all, {}, &ByteRange::offset);
  std::vector<ByteRange> merged;
  for (const ByteRange& range : all) {
    if (merged.empty() || range.offset > merged.back().offset + merged.back().size) {
      merged.push_back(range);
    }
    ByteRange& last = merged.back();
    last.size = std::max(last.size, range.offset + range.size - last.offset);
  }
  return merged;
}

}  // namespace

ImageValues::ImageValues(std::shared_ptr<const Image> image, std::string path, bool is_strict)
    : FileBlocks(geometry_of(*image), std::move(path), kKind, image->first_page().file->is_remote),
      image_(std::move(image)),
      first_page_(image_->first_page()),
      is_strict_(is_strict) {
  for (const PagePtr& page : image_->pages) {
    if (!page) continue;
    const Encoding& encoding = *page->encoding;
    // The encoded bytes, and their values if those are not decoded in place.
    const std::int64_t bytes =
        byte_size(encoding.is_raw() ? block_shape() : encoding.segment, dtype());
    reader_bytes_ = std::max(reader_bytes_, 2 * bytes);
  }
}

ImageValues::Place ImageValues::place_of(const Coords& block) const {
  Place place{0, nullptr, {Coords(kPageRank, 0), Coords(kPageRank, 1)}};
  for (int i = 0; i < block.size(); ++i) {
    const Axis& axis = image_->axes[i];
    if (axis.of_page == Axis::kAcrossPages) {
      place.number = place.number * axis.length + block[i];
    } else {
      place.box.start[axis.of_page] = block[i] * block_shape()[i];
      place.box.shape[axis.of_page] = block_shape()[i];
    }
  }
  place.page = image_->pages[place.number].get();
  return place;
}

const OpenFile& ImageValues::file_of(const Coords& block) const {
  const Page* page = place_of(block).page;
  return *(page != nullptr ? page : &first_page_)->file;
}

std::int64_t ImageValues::group_of(const Coords& block) const {
  return reinterpret_cast<std::intptr_t>(&file_of(block));
}

RangePlan ImageValues::plan(std::span<const Coords> blocks) const {
  RangePlan plan{file_of(blocks.front()).bytes, {}, std::bind_front(&ImageValues::read, this)};
  if (!is_remote()) return plan;
  for (const Coords& block : blocks) {
    const Place place = place_of(block);
    plan.ranges.push_back(place.page != nullptr ? ranges_of(*place.page, place.box)
                                                : std::vector<ByteRange>());
  }
  return plan;
}

void ImageValues::read(const Coords& block, const Value& file, MutableBytes out,
                       Scratch& scratch) const {
  const Place place = place_of(block);
  try {
    if (place.page == nullptr) return fill_absent(out);
    read_page(place, file, out, scratch);
  } catch (const DataError& error) {
    fail<DataError>("{}: page {}, from row {} and column {}: {}", file_of(block).path, place.number,
                    place.box.start[kRows], place.box.start[kColumns], error.what());
  }
}

void ImageValues::read_page(const Place& place, const Value& file, MutableBytes out,
                            Scratch& scratch) const {
  const std::size_t itemsize = dtype().itemsize();
  SegmentReader reader(*place.page->encoding);
  for_each_segment(*place.page, place.box, [&](const ByteRange& range, const Box& held) {
    const Scratch::Frame frame(scratch);
    const Box both = intersection(held, place.box);
    const Strided target = view_at(out.data(), place.box, both.start, itemsize);
    const bool is_in_place = is_run_of(held, place.box);
    const std::size_t size = byte_size(held.shape, dtype());
    const MutableBytes values = is_in_place ? MutableBytes(target.data, size) : scratch.take(size);
    if (range.size == 0) {
      fill_absent(values);
    } else {
      reader.read(file, range, held.shape[kDepth] * held.shape[kRows], values, scratch);
    }
    if (is_in_place) return;
    copy_strided(target, view_at(values.data(), held, both.start, itemsize), both.shape, itemsize);
  });
}

void ImageValues::fill_absent(MutableBytes values) const {
  if (is_strict_) throw DataError(R"(the file leaves it out, and missing="error")");
  fill_bytes(values, geometry().fill_value);
}

std::string ImageValues::codec_name() const {
  return compression_name(first_page_.encoding->compression);
}

std::int64_t ImageValues::stored_bytes() const {
  std::uint64_t bytes = 0;
  for (const PagePtr& page : image_->pages) {
    if (!page) continue;
    for (const ByteRange& segment : page->segments) bytes += segment.size;
  }
  return static_cast<std::int64_t>(bytes);
}

}  // namespace chunkwise::internal::tiff
