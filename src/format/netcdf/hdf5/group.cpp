#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "format/netcdf/hdf5/attributes.hpp"
#include "format/netcdf/hdf5/dataset.hpp"
#include "format/netcdf/hdf5/file_lock.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/hdf5/scales.hpp"
#include "format/netcdf/netcdf.hpp"

namespace chunkwise::internal {

namespace hdf5 {
namespace {

/// Named types and bare dimensions are neither arrays nor groups.
bool is_member(hid_t object) {
  const H5I_type_t kind = H5Iget_type(object);
  return kind == H5I_GROUP || (kind == H5I_DATASET && !is_bare_dimension(object));
}

class Hdf5Group final : public FileGroup {
 public:
  /// `lineage` starts with this group and ends with the root.
  Hdf5Group(ReadFilePtr file, std::string path, std::vector<haddr_t> lineage)
      : file_(std::move(file)), path_(std::move(path)), lineage_(std::move(lineage)) {
    const Lock lock;
    links_ = links_of(open());
  }

  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] std::string attrs() const override { return dump_json(attributes().values); }
  [[nodiscard]] AttrTypes attr_types() const override { return attributes().types; }

  [[nodiscard]] std::vector<std::string> names() const override {
    const Lock lock;
    if (names_) return *names_;
    const ReadFile::Object group = naming_path(path_, [&] { return open(); });
    std::vector<std::string> names;
    for (const auto& [name, link] : links_) {
      try {
        if (!is_member(follow_link(group, link))) continue;
      } catch (const DataError&) {  // It is listed, and says what is wrong when it is opened.
      }
      names.push_back(name);
    }
    names_ = names;
    return names;
  }

 private:
  [[nodiscard]] ReadFile::Object open() const {
    file_->bytes()->check_current();
    return file_->open(lineage_.front());
  }

  [[nodiscard]] TypedAttributes attributes() const {
    const Lock lock;
    return naming_path(path_, [&] { return read_attributes(open()); });
  }

  [[nodiscard]] std::optional<StoredNode> child(const std::string& name) const override {
    const auto link = links_.find(name);
    if (link == links_.end()) return std::nullopt;
    const Lock lock;
    const ReadFile::Object group = open();
    const Id object = follow_link(group, link->second);
    if (!is_member(object)) return std::nullopt;
    const std::string path = path_ + "/" + name;
    if (H5Iget_type(object) == H5I_DATASET) {
      FileVariable variable = describe_dataset(file_, object, path, lineage_);
      H5L_info_t info{};
      check(H5Lget_info(group, link->second.c_str(), &info, H5P_DEFAULT));
      if (info.corder_valid) variable.place = info.corder;
      return make_variable_array(std::move(variable));
    }
    std::vector lineage{address_of(object)};
    if (std::ranges::count(lineage_, lineage.front()) != 0) {
      fail<DataError>("it is a link to a group that it lies in, and such a cycle is not followed");
    }
    lineage.insert(lineage.end(), lineage_.begin(), lineage_.end());
    return std::make_shared<Hdf5Group>(file_, path, std::move(lineage));
  }

  ReadFilePtr file_;
  std::string path_;
  std::vector<haddr_t> lineage_;
  std::map<std::string, std::string> links_;
  mutable std::optional<std::vector<std::string>> names_;
};

}  // namespace
}  // namespace hdf5

std::optional<StoredNode> open_hdf5(const Location& file, const std::string& inner) {
  hdf5::check_no_writer(file);
  const std::shared_ptr<StoredGroup> root = naming_path(file.path(), [&] {
    const auto opened = std::make_shared<hdf5::ReadFile>(file);
    return std::make_shared<hdf5::Hdf5Group>(opened, file.path(), std::vector{opened->root()});
  });
  return inner.empty() ? root : root->member(inner);
}

}  // namespace chunkwise::internal
