#include "format/npy/remote.hpp"

#include <algorithm>
#include <utility>

#include "array/remote_source.hpp"
#include "base/fail.hpp"
#include "codec/filters.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

class RemoteValues final : public BlockArray, public RemoteSource {
 public:
  RemoteValues(std::string path, std::shared_ptr<const Value> file, const NpyHeader& header)
      : BlockArray({header.shape, header.type.dtype, npy_slab(header), npy_slab(header),
                    Scalar::zero(header.type.dtype)}),
        path_(std::move(path)),
        file_(std::move(file)),
        header_(header),
        strides_(npy_strides(header)) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }
  [[nodiscard]] bool is_remote() const override { return true; }
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override {
    return std::make_unique<Reader>(*this);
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
  class Slab final : public FetchedBlock {
   public:
    Slab(const RemoteValues& array, const Coords& block, const Errands& errands)
        : array_(array), box_(cell_box(block, array.block_shape(), array.shape())) {
      std::uint64_t offset = array.header_.size;
      for (int axis = 0; axis < block.size(); ++axis)
        offset += box_.start[axis] * array.strides_[axis];
      const auto size = static_cast<std::size_t>(byte_size(box_.shape, array.dtype()));
      done_ = errands.start([file = array.file_, offset, size, bytes = bytes_] {
        bytes->resize(size);
        file->read(offset, *bytes);
      });
    }

    void read(MutableBytes out, Scratch& /*scratch*/) override {
      wait_or_stop(done_);
      done_.get();
      const DType dtype = array_.dtype();
      copy_strided({out.data(), dense_strides(array_.block_shape(), dtype.itemsize())},
                   {bytes_->data(), array_.strides_}, box_.shape, dtype.itemsize());
      if (array_.header_.type.big_endian) swap_bytes(dtype, out, out);
      if (dtype.is_bool()) normalize_bools(out);
    }

   private:
    const RemoteValues& array_;
    Box box_;
    std::shared_ptr<Bytes> bytes_ = std::make_shared<Bytes>();
    std::shared_future<void> done_;
  };

  class Reader final : public BlockReader, public Fetcher {
   public:
    explicit Reader(const RemoteValues& array) : array_(array) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      Slab(array_, block, errands_).read(out, scratch);
    }

    std::vector<std::unique_ptr<FetchedBlock>> fetch(std::span<const Coords> blocks) override {
      std::vector<std::unique_ptr<FetchedBlock>> slabs;
      for (const Coords& block : blocks) {
        slabs.push_back(std::make_unique<Slab>(array_, block, errands_));
      }
      return slabs;
    }

   private:
    const RemoteValues& array_;
    Errands errands_;
  };

  std::string path_;
  std::shared_ptr<const Value> file_;
  NpyHeader header_;
  Coords strides_;
};

}  // namespace

void fail_npy_read_only(const std::string& path) {
  fail<ValueError>("{} is a .npy file, which cannot be changed; convert it to Zarr", path);
}

BlockArrayPtr remote_npy_values(std::string path, std::shared_ptr<const Value> file,
                                const NpyHeader& header) {
  return std::make_shared<RemoteValues>(std::move(path), std::move(file), header);
}

}  // namespace chunkwise::internal
