#include "format/netcdf/variable.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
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

class VariableBlocks final : public BlockArray,
                             public RemoteSource,
                             public RangePlanner,
                             public std::enable_shared_from_this<VariableBlocks> {
 public:
  VariableBlocks(VariablePtr variable, bool refuses_absent)
      : BlockArray(variable->geometry),
        variable_(std::move(variable)),
        refuses_absent_(refuses_absent) {}

  [[nodiscard]] bool is_remote() const override { return variable_->file->remote() != nullptr; }
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override {
    return make_range_fetcher(shared_from_this());
  }

  [[nodiscard]] RangePlan plan(std::span<const Coords> blocks) const override {
    RangePlan plan{variable_->file->remote(), {}, std::bind_front(&VariableBlocks::read, this)};
    for (const Coords& block : blocks) {
      std::vector<ByteRange>& ranges = plan.ranges.emplace_back();
      if (is_stored(block)) naming(block, [&] { ranges = variable_->placement->ranges(block); });
    }
    return plan;
  }

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }

  /// The stored bytes, and the result of one filter.
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return 2 * byte_size(block_shape(), dtype());
  }

  void check_current() const override { variable_->file->check_current(); }
  [[nodiscard]] Missing missing() const override {
    return refuses_absent_ ? Missing::Error : Missing::Auto;
  }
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
  class Reader final : public BlockReader {
   public:
    explicit Reader(const VariableBlocks& array)
        : array_(array), fetcher_(array.is_remote() ? array.fetcher() : nullptr) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      // A block may be thousands of records, which are not to be fetched one by one.
      if (fetcher_) return fetcher_->fetch({&block, 1}).front()->read(out, scratch);
      array_.read(block, *array_.variable_->file, out, scratch);
    }

   private:
    const VariableBlocks& array_;
    std::unique_ptr<Fetcher> fetcher_;
  };

  [[nodiscard]] bool is_stored(const Coords& block) const {
    return overlap(block, block_shape(), variable_->stored_shape) != Overlap::None;
  }

  template <class Work>
  void naming(const Coords& block, Work work) const {
    try {
      work();
    } catch (const DataError& error) {
      check_current();
      fail<DataError>("{}: block {}: {}", variable_->path, to_string(block), error.what());
    }
  }

  void read(const Coords& block, const Value& file, MutableBytes out, Scratch& scratch) const {
    naming(block, [&] {
      if (is_stored(block) && variable_->placement->read(block, file, out, scratch)) {
        if (variable_->big_endian) swap_bytes(dtype(), out, out);
      } else if (refuses_absent_) {
        throw DataError(R"(its chunk is absent; with missing="fill" it reads as the fill value)");
      } else {
        fill_bytes(out, is_stored(block) ? geometry().fill_value : variable_->padding);
      }
    });
    if (dtype().is_bool()) normalize_bools(out);
    if (const Coords& stored = variable_->stored_shape; stored != shape() && is_stored(block)) {
      fill_outside(out.data(), block_shape(), cell_box(block, block_shape(), stored).shape,
                   variable_->padding);
    }
  }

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
  [[nodiscard]] TurnMutex& writer_lock() const override { fail_read_only(path()); }
  void set_missing(Missing missing) override { refuses_absent_ = missing == Missing::Error; }
  [[nodiscard]] Missing missing() const override { return blocks()->missing(); }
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
  const auto named = [&](const std::string& part) {
    return naming_path(path() + "/" + part, [&] { return child(part); });
  };
  // SciPy lets the name of a classic variable hold slashes.
  const std::size_t slash = name.find('/');
  if (auto whole = named(name); whole || slash == std::string::npos) return whole;
  const std::optional<StoredNode> node = named(name.substr(0, slash));
  if (!node) return std::nullopt;
  const auto* group = std::get_if<std::shared_ptr<StoredGroup>>(&*node);
  return group != nullptr ? (*group)->member(name.substr(slash + 1)) : std::nullopt;
}

void FileGroup::set_attrs(const std::string& /*json*/) { fail_read_only(path()); }
void FileGroup::erase(const std::string& /*name*/) { fail_read_only(path()); }

}  // namespace chunkwise::internal
