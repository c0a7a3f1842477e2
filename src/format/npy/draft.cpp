#include <fcntl.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "format/new_file.hpp"
#include "format/npy/header.hpp"
#include "format/npy/npy.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

/// Copies blocks into the mapped file, since a block's rows lie far apart in it.
class NpyWriter final : public BlockWriter {
 public:
  NpyWriter(const std::string& path, const ArraySpec& spec, std::shared_ptr<bool> complete)
      : geometry_(spec.geometry),
        rounding_(spec.codec.keep_bits ? spec.codec.codec : nullptr),
        complete_(std::move(complete)) {
    const std::string header = npy_header_for(geometry_.shape, geometry_.dtype);
    const File file = File::open(path, O_RDWR | O_CREAT | O_EXCL);
    file.allocate(header.size() + byte_size(geometry_.shape, geometry_.dtype));
    mapping_ = file.map(true);
    values_ = {std::ranges::copy(std::as_bytes(std::span(header)), mapping_.get()).out,
               dense_strides(geometry_.shape, geometry_.dtype.itemsize())};
  }

  [[nodiscard]] const ArrayGeometry& geometry() const override { return geometry_; }
  [[nodiscard]] std::int64_t open_chunk_bytes() const override { return 0; }

  [[nodiscard]] std::unique_ptr<ChunkWriter> open_chunk(const Coords& /*chunk*/) override {
    return std::make_unique<Chunk>(*this);
  }

  BlockArrayPtr commit() override {
    mapping_.reset();
    *complete_ = true;
    return nullptr;
  }

 private:
  class Chunk final : public ChunkWriter {
   public:
    explicit Chunk(const NpyWriter& writer) : writer_(writer) {}

    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      const ArrayGeometry& array = writer_.geometry_;
      const Scratch::Frame frame(scratch);
      if (writer_.rounding_) {
        const MutableBytes rounded = scratch.take(values.size());
        writer_.rounding_->encode(block_layout(array), values, rounded, scratch);
        values = rounded;
      }
      const std::size_t itemsize = array.dtype.itemsize();
      const Box box = cell_box(block, array.block_shape, array.shape);
      copy_strided(
          writer_.values_.at(box.start),
          {const_cast<std::byte*>(values.data()), dense_strides(array.block_shape, itemsize)},
          box.shape, itemsize);
    }

    void commit(Scratch& /*scratch*/) override {}

   private:
    const NpyWriter& writer_;
  };

  ArrayGeometry geometry_;
  CodecPtr rounding_;
  std::shared_ptr<bool> complete_;
  std::shared_ptr<std::byte> mapping_;
  Strided values_;
};

class NpyDraft final : public Draft {
 public:
  NpyDraft(const Location& target, const DraftOptions& options)
      : path_(target.path()), file_(target, ".npy", options) {
    if (!options.member.empty()) refuse_group();
  }

  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& /*shape*/,
                             DType dtype) const override {
    if (dtype == string_) {
      fail<ValueError>(
          R"({} is a .npy file, whose strings have one length; save astype("U32") or the like)",
          path_);
    }
    if (!layout.codec.empty() && layout.codec != "none") {
      fail<ValueError>("{} is a .npy file, which is not compressed; leave the codec out", path_);
    }
    return {.codec = R"(["bytes"])", .keep_bits = layout.keep_bits};
  }

  void add_group(const std::string& /*name*/, const std::string& /*attrs*/) override {
    refuse_group();
  }

  std::unique_ptr<BlockWriter> add_array(const std::string& /*name*/,
                                         const ArraySpec& spec) override {
    return std::make_unique<NpyWriter>(file_.stage().file(), spec, complete_);
  }

  StoredNode commit() override {
    if (!*complete_) throw std::logic_error("the draft is not complete");
    return file_.commit("");
  }

 private:
  [[noreturn]] void refuse_group() const {
    fail<ValueError>("{} is a .npy file, which holds one array and no group", path_);
  }

  std::string path_;
  NewFile file_;
  std::shared_ptr<bool> complete_ = std::make_shared<bool>(false);
};

}  // namespace

std::unique_ptr<Draft> begin_npy_draft(const Location& target, const DraftOptions& options) {
  return std::make_unique<NpyDraft>(target, options);
}

}  // namespace chunkwise::internal
