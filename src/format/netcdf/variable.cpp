#include "format/netcdf/variable.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/filters.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_read_only(const std::string& path) {
  fail<ValueError>("{} is in a netCDF or HDF5 file, which cannot be changed; convert it to Zarr",
                   path);
}

using VariablePtr = std::shared_ptr<const FileVariable>;

class VariableReader final : public BlockReader {
 public:
  VariableReader(const FileVariable& variable, bool refuses_absent)
      : variable_(variable), refuses_absent_(refuses_absent) {}

  void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
    const ArrayGeometry& geometry = variable_.geometry;
    const Coords& stored = variable_.stored_shape;
    try {
      if (overlap(block, geometry.block_shape, stored) == Overlap::None) {
        return fill_absent(out, variable_.padding);
      }
      if (!variable_.placement->read(block, out, scratch)) {
        fill_absent(out, geometry.fill_value);
      } else if (variable_.big_endian) {
        swap_bytes(geometry.dtype, out, out);
      }
    } catch (const DataError& error) {
      variable_.file->check_current();
      fail<DataError>("{}: block {}: {}", variable_.path, to_string(block), error.what());
    }
    if (geometry.dtype.is_bool()) normalize_bools(out);
    if (stored != geometry.shape) {
      fill_outside(out.data(), geometry.block_shape,
                   cell_box(block, geometry.block_shape, stored).shape, variable_.padding);
    }
  }

  void expect(const Box& blocks) override {
    // The system reads ahead by itself in a local file.
    if (!variable_.file->is_remote() || variable_.stored_shape != variable_.geometry.shape) return;
    naming_path(variable_.path, [&] { variable_.placement->expect(blocks); });
  }

 private:
  void fill_absent(MutableBytes out, const Scalar& value) const {
    if (refuses_absent_) {
      fail<DataError>(R"(its chunk is absent; without missing="error" it reads as the fill value)");
    }
    fill_bytes(out, value);
  }

  const FileVariable& variable_;
  bool refuses_absent_;
};

class VariableBlocks final : public BlockArray {
 public:
  VariableBlocks(VariablePtr variable, bool refuses_absent)
      : BlockArray(variable->geometry),
        variable_(std::move(variable)),
        refuses_absent_(refuses_absent) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    // Not every source is checked by the plan: one may lie behind a concatenation.
    check_current();
    return std::make_unique<VariableReader>(*variable_, refuses_absent_);
  }

  /// The stored bytes, and the result of one filter.
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return 2 * byte_size(block_shape(), dtype());
  }

  void check_current() const override { variable_->file->check_current(); }
  [[nodiscard]] std::string description() const override { return variable_->path; }
  [[nodiscard]] std::string codec_name() const override { return variable_->codec; }
  [[nodiscard]] std::int64_t stored_bytes() const override {
    check_current();
    return naming_path(variable_->path, [&] { return variable_->placement->stored_bytes(); });
  }

  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& /*shape*/) const override {
    fail_read_only(variable_->path);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    fail_read_only(variable_->path);
  }

 private:
  VariablePtr variable_;
  bool refuses_absent_;
};

class VariableArray final : public StoredArray {
 public:
  explicit VariableArray(VariablePtr variable)
      : variable_(std::move(variable)),
        filling_(std::make_shared<VariableBlocks>(variable_, false)),
        refusing_(std::make_shared<VariableBlocks>(variable_, true)) {}

  [[nodiscard]] std::string path() const override { return variable_->path; }
  [[nodiscard]] bool writable() const override { return false; }
  [[nodiscard]] BlockArrayPtr blocks() const override {
    return refuses_absent_ ? refusing_ : filling_;
  }
  [[nodiscard]] bool is_read_by(const Source& source) const override {
    return &source == filling_.get() || &source == refusing_.get();
  }
  [[nodiscard]] std::recursive_mutex& writer_lock() const override { fail_read_only(path()); }
  void refuse_absent_chunks() override { refuses_absent_ = true; }
  [[nodiscard]] bool refuses_absent_chunks() const override { return refuses_absent_; }
  [[nodiscard]] std::vector<std::string> dims() const override { return variable_->dims; }
  [[nodiscard]] std::string attrs() const override { return variable_->attrs; }
  [[nodiscard]] AttrTypes attr_types() const override { return variable_->attr_types; }
  void set_dims(const std::vector<std::string>& /*dims*/) override { fail_read_only(path()); }
  void set_attrs(const std::string& /*json*/) override { fail_read_only(path()); }

 private:
  VariablePtr variable_;
  BlockArrayPtr filling_;
  BlockArrayPtr refusing_;
  std::atomic<bool> refuses_absent_ = false;
};

}  // namespace

std::shared_ptr<StoredArray> make_file_array(FileVariable variable) {
  if (std::ranges::all_of(variable.dims, &std::string::empty)) variable.dims.clear();
  return std::make_shared<VariableArray>(std::make_shared<FileVariable>(std::move(variable)));
}

std::optional<StoredNode> FileGroup::member(const std::string& name) const {
  if (name.empty()) throw ValueError("a member needs a name");
  check_key(name);
  const std::size_t slash = name.find('/');
  const std::string first = name.substr(0, slash);
  std::optional<StoredNode> node = naming_path(path() + "/" + first, [&] { return child(first); });
  if (!node || slash == std::string::npos) return node;
  const auto* group = std::get_if<std::shared_ptr<StoredGroup>>(&*node);
  return group != nullptr ? (*group)->member(name.substr(slash + 1)) : std::nullopt;
}

void FileGroup::set_attrs(const std::string& /*json*/) { fail_read_only(path()); }
void FileGroup::erase(const std::string& /*name*/) { fail_read_only(path()); }

}  // namespace chunkwise::internal
