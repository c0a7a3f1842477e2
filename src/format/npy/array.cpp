#include <cerrno>
#include <utility>

#include "array/block_grid.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/coders/filters.hpp"
#include "format/file_array.hpp"
#include "format/npy/header.hpp"
#include "format/npy/npy.hpp"
#include "store/files/file.hpp"
#include "store/files/file_stamp.hpp"
#include "store/files/guarded_mapping.hpp"
#include "store/files/kept_file.hpp"
#include "store/files/mapping_share.hpp"

namespace chunkwise::internal {

namespace {

/// A local file in memory, with what it looked like when it was opened.
struct Mapped final : Value {
  Mapped(const File& file, const FileStamp& seen, std::shared_ptr<void> taken)
      : stamp(seen), share(std::move(taken)), mapping(file) {}

  [[nodiscard]] std::uint64_t size() const override { return stamp.size; }
  void read(std::uint64_t offset, MutableBytes out) const override {
    std::copy_n(mapping.data() + offset, out.size(), out.begin());
  }

  FileStamp stamp;
  std::shared_ptr<void> share;
  GuardedMapping mapping;
};

ArrayGeometry geometry_of(const NpyHeader& header, bool is_mapped) {
  const Scalar zero = Scalar::zero(header.type.dtype);
  if (is_mapped) return choose_geometry(header.shape, zero.dtype(), zero, {}, std::nullopt);
  return {header.shape, zero.dtype(), npy_slab(header), npy_slab(header), zero};
}

/// The values of `file`. Unless that is `mapped`, they are read in slabs, each of which is one
/// range. Slabs are fetched ahead of the workers, also from a local file.
class NpyValues final : public FileBlocks {
 public:
  NpyValues(std::string path, const NpyHeader& header, std::shared_ptr<const Value> file,
            const Mapped* mapped)
      : FileBlocks(geometry_of(header, mapped != nullptr), std::move(path), "a .npy file",
                   mapped == nullptr),
        header_(header),
        file_(std::move(file)),
        mapped_(mapped),
        values_{mapped != nullptr ? mapped_->mapping.data() + header.size : nullptr,
                npy_strides(header)} {}

  /// A slab is large enough for a request of its own.
  [[nodiscard]] std::int64_t group_of(const Coords& block) const override {
    return ravel(block, grid_shape(shape(), block_shape()));
  }

  [[nodiscard]] RangePlan plan(std::span<const Coords> blocks) const override {
    RangePlan plan{file_, {}, std::bind_front(&NpyValues::read, this)};
    for (const Coords& block : blocks) plan.ranges.push_back({range_of(box_of(block))});
    return plan;
  }

  /// A file's bools may be any byte, so they are not used in place.
  [[nodiscard]] const Strided* memory() const override {
    const bool as_they_are = mapped_ != nullptr && !header_.type.big_endian && !dtype().is_bool();
    return as_they_are && header_.size % swap_size(dtype()) == 0 ? &values_ : nullptr;
  }

  /// `np.save` writes in place. The mapping outlasts a file that is replaced or removed. Without a
  /// mapping, each read checks the file.
  void check_current() const override {
    if (mapped_ == nullptr) return;
    const std::optional<FileStamp> now = stamp_of(description());
    const FileStamp& stamp = mapped_->stamp;
    if (now && now->inode == stamp.inode && now != stamp) fail_changed(description());
    if (mapped_->mapping.is_intact()) return;
    if (now == stamp) fail_io("read", description(), EIO);
    fail_changed(description());
  }

  [[nodiscard]] std::string codec_name() const override { return "none"; }
  [[nodiscard]] std::int64_t stored_bytes() const override { return byte_size(shape(), dtype()); }

 private:
  [[nodiscard]] Box box_of(const Coords& block) const {
    return cell_box(block, block_shape(), shape());
  }

  [[nodiscard]] ByteRange range_of(const Box& slab) const {
    return {header_.size + dot(slab.start, values_.strides),
            static_cast<std::uint64_t>(byte_size(slab.shape, dtype()))};
  }

  void read(const Coords& block, const Value& file, MutableBytes out, Scratch& scratch) const {
    const Box box = box_of(block);
    const std::size_t itemsize = dtype().itemsize();
    const Strided to{out.data(), dense_strides(block_shape(), itemsize)};
    if (mapped_ != nullptr) {
      copy_strided(to, values_.at(box.start), box.shape, itemsize);
    } else if (const auto [offset, size] = range_of(box); header_.fortran_order) {
      const Scratch::Frame frame(scratch);
      const MutableBytes slab = scratch.take(size);
      file.read(offset, slab);
      copy_strided(to, {slab.data(), values_.strides}, box.shape, itemsize);
    } else {
      file.read(offset, out.first(size));
    }
    if (header_.type.big_endian) swap_bytes(dtype(), out, out);
    if (dtype().is_bool()) normalize_bools(out);
  }

  NpyHeader header_;
  std::shared_ptr<const Value> file_;
  const Mapped* mapped_;
  Strided values_;
};

}  // namespace

std::optional<StoredNode> open_npy(const Location& location, const std::string& inner) {
  if (!inner.empty()) return std::nullopt;
  const std::string path = location.path();
  std::unique_ptr<Value> value = location.store->open(location.key);
  if (!value) fail_io("open", path, ENOENT);
  return opening_file(path, [&] {
    const File* file = value->file();
    // The header is checked against the size that the file had when it was opened.
    FileStamp stamp = file != nullptr ? file->stamp() : FileStamp();
    stamp.size = static_cast<std::int64_t>(value->size());
    const NpyHeader header = read_npy_header(*value);
    const auto share = file != nullptr ? take_mapping_share(stamp.size) : nullptr;
    const auto mapped = share ? std::make_shared<Mapped>(*file, stamp, share) : nullptr;
    if (mapped && file->stamp() != stamp) fail_changed(path);
    const std::shared_ptr<const Value> bytes =
        mapped ? std::shared_ptr<Value>(mapped) : kept_file(std::move(value));
    return make_file_array(std::make_shared<NpyValues>(path, header, bytes, mapped.get()));
  });
}

}  // namespace chunkwise::internal
