#include "base/fail.hpp"
#include "format/conventions/markers.hpp"
#include "format/netcdf/classic_header.hpp"
#include "format/netcdf/netcdf.hpp"
#include "format/netcdf/records.hpp"

namespace chunkwise::internal {

namespace {

class ClassicGroup final : public FileGroup {
 public:
  explicit ClassicGroup(const Location& location)
      : file_(std::make_shared<InputFile>(location)), header_(read_classic_header(*file_)) {}

  [[nodiscard]] std::string path() const override { return file_->path(); }
  [[nodiscard]] std::string attrs() const override { return dump_json(header_.attributes.values); }
  [[nodiscard]] AttrTypes attr_types() const override { return header_.attributes.types; }

  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (const auto& [name, variable] : header_.variables) names.push_back(name);
    return names;
  }

 private:
  [[nodiscard]] std::optional<StoredNode> child(const std::string& name) const override {
    const auto found = header_.variables.find(name);
    if (found == header_.variables.end()) return std::nullopt;
    const ClassicVariable& stored = found->second;
    if (stored.shape.size() > kMaxRank) {
      fail<DataError>("it has {} axes, past the limit of {}", stored.shape.size(), kMaxRank);
    }
    TypedAttributes attributes = stored.attributes;
    const DType dtype = attributes.apply_to_variable(stored.dtype);
    const Scalar fill_value = netcdf_fill_value(attributes.values, dtype);
    imply_default_fill(attributes.types, fill_value, true);
    const ArrayGeometry geometry = geometry_of_runs(stored.shape, fill_value);
    const std::uint64_t stride = stored.in_records ? header_.record_bytes : 0;
    return make_variable_array(
        {.file = file_,
         .path = path() + "/" + name,
         .geometry = geometry,
         .big_endian = dtype.itemsize() > 1,
         .stored_shape = geometry.shape,
         .padding = fill_value,
         .dims = stored.dims,
         .attrs = {dump_json(attributes.values), attributes.types},
         .placement = place_records(file_, geometry, stored.offset, stride),
         .place = stored.place,
         .unlimited_dims = {stored.dims.begin(),
                            stored.dims.begin() + (stored.in_records ? 1 : 0)}});
  }

  InputFilePtr file_;
  ClassicHeader header_;
};

}  // namespace

std::optional<StoredNode> open_netcdf(const Location& file, const std::string& inner) {
  const std::shared_ptr<StoredGroup> root =
      naming_path(file.path(), [&] { return std::make_shared<ClassicGroup>(file); });
  return inner.empty() ? root : root->member(inner);
}

}  // namespace chunkwise::internal
