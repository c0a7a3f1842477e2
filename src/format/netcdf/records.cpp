#include "format/netcdf/records.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

/// The box of at most `elements` elements that is one run in C order. Where it must cut an axis,
/// it cuts it into even parts, each a whole multiple of `unit`.
Coords run_of(const Coords& shape, std::int64_t elements, const Coords& unit) {
  Coords units = grid_shape(shape, unit);
  std::int64_t room = elements / product(unit);
  for (int axis = shape.size(); axis-- > 0;) {
    const std::int64_t extent = std::max<std::int64_t>(units[axis], 1);
    const std::int64_t taken = ceil_div(extent, ceil_div(extent, std::max<std::int64_t>(room, 1)));
    room = taken == extent ? room / extent : 0;
    units[axis] = taken * unit[axis];
  }
  return units;
}

class Records final : public BlockPlacement {
 public:
  Records(InputFilePtr file, const ArrayGeometry& geometry, std::uint64_t offset,
          std::uint64_t record_stride)
      : file_(std::move(file)),
        geometry_(geometry),
        offset_(offset),
        strides_(dense_strides(geometry.shape, geometry.dtype.itemsize())) {
    if (record_stride != 0 && std::cmp_not_equal(record_stride, strides_[0])) {
      strides_[0] = static_cast<std::int64_t>(record_stride);
      interleaved_ = true;
    }
  }

  bool read(const Coords& block, const Value& file, MutableBytes out,
            Scratch& scratch) const override {
    const Box box = cell_box(block, geometry_.block_shape, geometry_.shape);
    const std::uint64_t start = offset_ + dot(box.start, strides_);
    const std::size_t bytes = byte_size(box.shape, geometry_.dtype);
    if (!interleaved_ || box.shape[0] == 1) {
      file.read(start, out.first(bytes));
      return true;
    }
    const std::size_t records = box.shape[0];
    const std::size_t piece = bytes / records;
    const std::size_t stride = strides_[0];
    // Reading through other variables costs less than asking again, up to a point.
    const bool skips = file_->remote() || stride - piece > 8 * kKiB;
    const std::size_t batch = skips ? 1 : 256 * kKiB / stride + 1;
    for (std::size_t first = 0; first < records; first += batch) {
      const Scratch::Frame frame(scratch);
      const std::size_t count = std::min(batch, records - first);
      const MutableBytes read = scratch.take((count - 1) * stride + piece);
      file.read(start + first * stride, read);
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&out[(first + i) * piece], &read[i * stride], piece);
      }
    }
    return true;
  }

  [[nodiscard]] std::vector<ByteRange> ranges(const Coords& block) const override {
    const Box box = cell_box(block, geometry_.block_shape, geometry_.shape);
    const std::int64_t pieces = interleaved_ ? box.shape[0] : 1;
    const std::uint64_t size = byte_size(box.shape, geometry_.dtype) / pieces;
    std::vector<ByteRange> ranges{{offset_ + dot(box.start, strides_), size}};
    while (std::ssize(ranges) < pieces)
      ranges.push_back({ranges.back().offset + strides_[0], size});
    file_->check_range(ranges.back().offset, size);
    return ranges;
  }

  [[nodiscard]] std::int64_t stored_bytes() const override {
    return byte_size(geometry_.shape, geometry_.dtype);
  }

 private:
  InputFilePtr file_;
  ArrayGeometry geometry_;
  std::uint64_t offset_;
  Coords strides_;
  bool interleaved_ = false;
};

}  // namespace

ArrayGeometry geometry_of_runs(const Coords& shape, const Scalar& fill_value) {
  const DType dtype = fill_value.dtype();
  try {
    check_shape(shape, dtype);
  } catch (const ValueError& error) {
    throw DataError(error.what());
  }
  const auto itemsize = static_cast<std::int64_t>(dtype.itemsize());
  const Coords block = run_of(shape, 2 * default_block_bytes() / itemsize, Coords(shape.size(), 1));
  return {shape, dtype, run_of(shape, 16 * kMiB / itemsize, block), block, fill_value};
}

std::shared_ptr<BlockPlacement> place_records(InputFilePtr file, const ArrayGeometry& geometry,
                                              std::uint64_t offset, std::uint64_t record_stride) {
  return std::make_shared<Records>(std::move(file), geometry, offset, record_stride);
}

}  // namespace chunkwise::internal
