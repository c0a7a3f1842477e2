#include <cerrno>
#include <utility>

#include "array/block_grid.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/filters.hpp"
#include "format/npy/header.hpp"
#include "format/npy/npy.hpp"
#include "format/npy/remote.hpp"
#include "store/file.hpp"
#include "store/file_stamp.hpp"
#include "store/guarded_mapping.hpp"
#include "store/kept_file.hpp"
#include "store/mapping_share.hpp"

namespace chunkwise::internal {

namespace {

class MappedValues final : public BlockArray {
 public:
  MappedValues(std::string path, const File& file, const FileStamp& stamp, const NpyHeader& header,
               std::shared_ptr<void> share)
      : BlockArray(choose_geometry(header.shape, header.type.dtype, Scalar::zero(header.type.dtype),
                                   {}, std::nullopt)),
        path_(std::move(path)),
        stamp_(stamp),
        header_(header),
        share_(std::move(share)),
        mapping_(file),
        values_{mapping_.data() + header.size, npy_strides(header)} {
    if (file.stamp() != stamp_) fail_changed();
  }

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }

  /// A file's bools may be any byte, so they are not used in place.
  [[nodiscard]] const Strided* memory() const override {
    const bool as_they_are = !header_.type.big_endian && !dtype().is_bool();
    return as_they_are && header_.size % swap_size(dtype()) == 0 ? &values_ : nullptr;
  }

  /// `np.save` writes in place. The mapping outlasts a file that is replaced or removed.
  void check_current() const override {
    const std::optional<FileStamp> now = stamp_of(path_);
    if (now && now->inode == stamp_.inode && now != stamp_) fail_changed();
    if (mapping_.is_intact()) return;
    if (now == stamp_) fail_io("read", path_, EIO);
    fail_changed();
  }

  [[nodiscard]] std::string description() const override { return path_; }
  [[nodiscard]] std::string codec_name() const override { return "none"; }
  [[nodiscard]] std::int64_t stored_bytes() const override { return byte_size(shape(), dtype()); }

  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& /*shape*/) const override {
    fail_npy_read_only(path_);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    fail_npy_read_only(path_);
  }

 private:
  class Reader final : public BlockReader {
   public:
    explicit Reader(const MappedValues& array) : array_(array) {}

    void read(const Coords& block, MutableBytes out, Scratch& /*scratch*/) override {
      const DType dtype = array_.dtype();
      const Box box = cell_box(block, array_.block_shape(), array_.shape());
      copy_strided({out.data(), dense_strides(array_.block_shape(), dtype.itemsize())},
                   array_.values_.at(box.start), box.shape, dtype.itemsize());
      if (array_.header_.type.big_endian) swap_bytes(dtype, out, out);
      if (dtype.is_bool()) normalize_bools(out);
    }

   private:
    const MappedValues& array_;
  };

  [[noreturn]] void fail_changed() const {
    fail<StaleError>("{} has changed since it was opened; open it again", path_);
  }

  std::string path_;
  FileStamp stamp_;
  NpyHeader header_;
  std::shared_ptr<void> share_;
  GuardedMapping mapping_;
  Strided values_;
};

class NpyArray final : public StoredArray {
 public:
  explicit NpyArray(BlockArrayPtr values) : values_(std::move(values)) {}

  [[nodiscard]] std::string path() const override { return values_->description(); }
  [[nodiscard]] bool writable() const override { return false; }
  [[nodiscard]] BlockArrayPtr blocks() const override { return values_; }
  [[nodiscard]] bool is_read_by(const Source& source) const override {
    return &source == values_.get();
  }
  [[nodiscard]] TurnMutex& writer_lock() const override { fail_npy_read_only(path()); }
  [[nodiscard]] std::vector<std::string> dims() const override { return {}; }
  [[nodiscard]] std::string attrs() const override { return "{}"; }
  void set_dims(const std::vector<std::string>& /*dims*/) override { fail_npy_read_only(path()); }
  void set_attrs(const std::string& /*json*/) override { fail_npy_read_only(path()); }

 private:
  BlockArrayPtr values_;
};

}  // namespace

std::optional<StoredNode> open_npy(const Location& location, const std::string& inner) {
  if (!inner.empty()) return std::nullopt;
  const std::string path = location.path();
  std::unique_ptr<Value> value = location.store->open(location.key);
  if (!value) fail_io("open", path, ENOENT);
  try {
    const File* file = value->file();
    // The header is checked against the size that the file had when it was opened.
    FileStamp stamp = file != nullptr ? file->stamp() : FileStamp();
    stamp.size = static_cast<std::int64_t>(value->size());
    const NpyHeader header = read_npy_header(*value);
    if (const auto share = file != nullptr ? take_mapping_share(stamp.size) : nullptr) {
      return std::make_shared<NpyArray>(
          std::make_shared<MappedValues>(path, *file, stamp, header, share));
    }
    return std::make_shared<NpyArray>(remote_npy_values(path, kept_file(std::move(value)), header));
  } catch (const IoError&) {
    throw;
  } catch (const StaleError&) {
    throw;
  } catch (const Error& error) {
    fail<DataError>("{}: {}", path, error.what());
  }
}

}  // namespace chunkwise::internal
