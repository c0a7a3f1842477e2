#include "format/netcdf/variable.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/coders/filters.hpp"
#include "codec/json.hpp"
#include "format/netcdf/netcdf.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kKind = "in a netCDF or HDF5 file";

using VariablePtr = std::shared_ptr<const FileVariable>;

class VariableBlocks final : public FileBlocks {
 public:
  VariableBlocks(VariablePtr variable, bool refuses_absent)
      : FileBlocks(variable->geometry, variable->path, kKind, variable->file->remote() != nullptr),
        variable_(std::move(variable)),
        refuses_absent_(refuses_absent) {}

  [[nodiscard]] const FileVariable& variable() const { return *variable_; }

  [[nodiscard]] RangePlan plan(std::span<const Coords> blocks) const override {
    RangePlan plan{variable_->file, {}, std::bind_front(&VariableBlocks::read, this)};
    if (!is_remote()) return plan;
    plan.file = variable_->file->remote();
    for (const Coords& block : blocks) {
      std::vector<ByteRange>& ranges = plan.ranges.emplace_back();
      if (variable_->placement && is_stored(block))
        naming(block, [&] { ranges = variable_->placement->ranges(block); });
    }
    return plan;
  }

  /// The stored bytes, and the result of one filter.
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return 2 * byte_size(block_shape(), dtype());
  }

  void check_current() const override { variable_->file->check_current(); }
  [[nodiscard]] Missing missing() const override {
    return refuses_absent_ ? Missing::Error : Missing::Auto;
  }
  [[nodiscard]] std::string codec_name() const override { return variable_->codec; }
  [[nodiscard]] std::int64_t stored_bytes() const override {
    check_current();
    if (!variable_->placement) return 0;
    return naming_path(variable_->path, [&] { return variable_->placement->stored_bytes(); });
  }

 private:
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
      if (variable_->placement && is_stored(block) &&
          variable_->placement->read(block, file, out, scratch)) {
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

}  // namespace

std::shared_ptr<StoredArray> make_variable_array(FileVariable variable) {
  if (std::ranges::all_of(variable.dims, &std::string::empty)) variable.dims.clear();
  const auto shared = std::make_shared<const FileVariable>(std::move(variable));
  return make_file_array(std::make_shared<VariableBlocks>(shared, false), shared->dims,
                         shared->attrs, std::make_shared<VariableBlocks>(shared, true));
}

std::string netcdf_storage_of(const BlockArray& blocks) {
  const auto* own = dynamic_cast<const VariableBlocks*>(&blocks);
  if (own == nullptr) return "";
  const FileVariable& variable = own->variable();
  Json storage{{"place", variable.place}, {"unlimited", variable.unlimited_dims}};
  if (variable.filters) storage["filters"] = *variable.filters;
  if (variable.is_chunked) storage["chunks"] = variable.geometry.chunk_shape.to_shape();
  return dump_json(storage);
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

void FileGroup::edit_attrs(const AttrsEdit& /*edit*/) { fail_read_only(path(), kKind); }
void FileGroup::erase(const std::string& /*name*/) { fail_read_only(path(), kKind); }

}  // namespace chunkwise::internal
