#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "array/block_grid.hpp"
#include "array/direct_writer.hpp"
#include "base/fail.hpp"
#include "format/new_file.hpp"
#include "format/npy/header.hpp"
#include "format/npy/npy.hpp"
#include "store/files/file.hpp"
#include "store/files/mapping_share.hpp"

namespace chunkwise::internal {

namespace {

/// The blocks for a file that is too large to map, each of which is one range of it.
std::optional<Shape> unmapped_blocks(const Coords& shape, DType dtype) {
  if (byte_size(shape, dtype) <= most_mapped_bytes()) return {};
  return npy_slab({.type = {dtype}, .shape = shape, .fortran_order = false, .size = 0}).to_shape();
}

/// Copies blocks into the mapped file, since a block's rows lie far apart in it; or else writes
/// those of `unmapped_blocks`.
class NpyWriter final : public DirectWriter {
 public:
  NpyWriter(const std::string& path, const ArraySpec& spec, std::shared_ptr<bool> complete)
      : DirectWriter(spec.geometry),
        rounding_(spec.codec.keep_bits ? spec.codec.codec : nullptr),
        complete_(std::move(complete)),
        file_(File::open(path, O_RDWR | O_CREAT | O_EXCL)),
        strides_(dense_strides(geometry().shape, geometry().dtype.itemsize())) {
    const ArrayGeometry& array = geometry();
    const std::string header = npy_header_for(array.shape, array.dtype);
    header_bytes_ = std::ssize(header);
    file_.allocate(header_bytes_ + byte_size(array.shape, array.dtype));
    file_.write(0, {{std::as_bytes(std::span(header))}});
    if (unmapped_blocks(array.shape, array.dtype) != array.block_shape.to_shape()) {
      mapping_ = file_.map(true);
    }
  }

  BlockArrayPtr commit() override {
    mapping_.reset();
    *complete_ = true;
    return nullptr;
  }

 private:
  void put(const Coords& block, ByteView values, Scratch& scratch) override {
    const ArrayGeometry& array = geometry();
    const Scratch::Frame frame(scratch);
    if (rounding_) {
      const MutableBytes rounded = scratch.take(values.size());
      rounding_->encode(block_layout(array), values, rounded, scratch);
      values = rounded;
    }
    const std::size_t itemsize = array.dtype.itemsize();
    const Box box = cell_box(block, array.block_shape, array.shape);
    const std::int64_t offset = header_bytes_ + dot(box.start, strides_);
    if (!mapping_) return file_.write(offset, {{values.first(byte_size(box.shape, array.dtype))}});
    copy_strided(
        {mapping_.get() + offset, strides_},
        {const_cast<std::byte*>(values.data()), dense_strides(array.block_shape, itemsize)},
        box.shape, itemsize);
  }

  CodecPtr rounding_;
  std::shared_ptr<bool> complete_;
  File file_;
  Coords strides_;
  std::int64_t header_bytes_ = 0;
  std::shared_ptr<std::byte> mapping_;
};

class NpyDraft final : public Draft {
 public:
  NpyDraft(const Location& target, const DraftOptions& options)
      : path_(target.path()), file_(target, ".npy", options) {
    if (!options.member.empty()) refuse_group();
  }

  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& shape,
                             DType dtype) const override {
    if (dtype == string_) {
      fail<ValueError>(
          R"({} is a .npy file, whose strings have one length; save astype("U32") or the like)",
          path_);
    }
    if (!layout.codec.empty() && layout.codec != "none") {
      fail<ValueError>("{} is a .npy file, which is not compressed; leave the codec out", path_);
    }
    const std::optional<Shape> blocks = unmapped_blocks(shape, dtype);
    return {.chunk_shape = blocks,
            .block_shape = blocks,
            .codec = R"(["bytes"])",
            .keep_bits = layout.keep_bits};
  }

  [[nodiscard]] bool keeps_attributes() const override { return false; }

  void add_group(const std::string& /*name*/, const Attrs& /*attrs*/) override { refuse_group(); }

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
