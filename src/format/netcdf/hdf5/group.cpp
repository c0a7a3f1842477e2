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

/// Whether it pays to find a variable's chunks while its file is open anyway.
bool has_few_chunks(const FileVariable& variable) {
  const ArrayGeometry& array = variable.geometry;
  const std::int64_t chunks = product(grid_shape(array.shape, array.block_shape));
  const bool is_coordinate = byte_size(array.shape, array.dtype) <= 16 * kKiB;
  // On a server, the index of any other variable would take a request.
  return chunks <= (is_coordinate ? 1024 : variable.file->remote() ? 0 : 4);
}

/// It keeps what it has read, since opening the file again takes longer than reading a header.
class Hdf5Group final : public FileGroup {
 public:
  /// `lineage` starts with this group and ends with the root.
  Hdf5Group(ReadFilePtr file, std::string path, std::vector<haddr_t> lineage)
      : file_(std::move(file)), path_(std::move(path)), lineage_(std::move(lineage)) {
    file_->bytes()->check_current();
    file_->locked([&] { links_ = links_of(open()); });
  }

  [[nodiscard]] std::string path() const override { return path_; }
  [[nodiscard]] std::string attrs() const override { return attributes().json; }
  [[nodiscard]] AttrTypes attr_types() const override { return attributes().types; }

  [[nodiscard]] std::vector<std::string> names() const override {
    if (const std::scoped_lock lock(mutex_); names_) return *names_;
    file_->bytes()->check_current();
    naming_path(path_, [&] { gather_headers(); });
    std::vector<std::string> names;
    for (const auto& link : links_) {
      bool is_listed = true;
      try {
        file_->locked([&] { is_listed = is_member(member_object(link.second)); });
      } catch (const DataError&) {  // It is listed, and says what is wrong when it is opened.
      }
      if (is_listed) names.push_back(link.first);
    }
    const std::scoped_lock lock(mutex_);
    return *(names_ = std::move(names));
  }

  void preload() const override {
    // Of many variables few are used, beside those that have one axis or none.
    constexpr std::size_t kMostTakenWhole = 32;
    // Threads that took turns at each step would spend their time waking each other.
    std::optional<Lock> lock;
    if (!file_->bytes()->remote()) lock.emplace();
    const std::vector<std::string> members = names();
    for (const std::string& name : members) {
      try {
        if (members.size() > kMostTakenWhole && rank_of(links_.at(name)) > 1) continue;
        const std::shared_ptr<const FileVariable> variable = variable_named(name);
        if (variable && variable->placement && has_few_chunks(*variable)) {
          variable->placement->find_all();
        }
      } catch (const DataError&) {  // It says so when it is opened or read.
      }
    }
    try {
      static_cast<void>(attributes());
    } catch (const DataError&) {  // Likewise
    }
  }

 private:
  // These two need the lock.
  [[nodiscard]] ReadFile::Object open() const { return file_->open(lineage_.front()); }
  [[nodiscard]] ReadFile::Object member_object(const std::string& link) const {
    const ReadFile::Object group = open();
    // By its address it stays open, which spares each later step the opening.
    H5L_info_t info{};
    check(H5Lget_info(group, link.c_str(), &info, H5P_DEFAULT));
    try {
      if (info.type == H5L_TYPE_HARD) return file_->open(info.u.address);
    } catch (const DataError&) {  // Following the link says better what is wrong.
    }
    return {group.handle, follow_link(group, link)};
  }

  /// In a remote file, the members' headers may each lie before their values.
  void gather_headers() const {
    const std::shared_ptr<HeaderPages> pages = file_->bytes()->pages();
    if (!pages) return;
    std::vector<haddr_t> addresses;
    file_->locked([&] { addresses = addresses_in(open()); });
    std::vector<std::uint64_t> offsets(addresses.begin(), addresses.end());
    for (std::uint64_t& offset : offsets) offset += file_->addressing().base;
    pages->gather(offsets);
    // Their attributes may lie elsewhere again. Each round fetches the next piece of them all.
    constexpr int kMostRounds = 3;
    for (int round = 0; round < kMostRounds && !addresses.empty(); ++round) {
      offsets.clear();
      std::erase_if(addresses, [&](haddr_t address) {
        try {
          const auto offset = file_->first_miss([&] { read_attributes(file_->open(address)); });
          if (offset) offsets.push_back(*offset);
          return !offset;
        } catch (const DataError&) {  // It says what is wrong when it is opened.
          return true;
        }
      });
      pages->gather(offsets);
    }
  }

  [[nodiscard]] int rank_of(const std::string& link) const {
    int rank = 0;
    file_->locked([&] {
      const ReadFile::Object object = member_object(link);
      rank = H5Iget_type(object) == H5I_DATASET ? shape_of(object).size() : 0;
    });
    return rank;
  }

  [[nodiscard]] Attrs attributes() const {
    file_->bytes()->check_current();
    if (const std::scoped_lock lock(mutex_); attrs_) return *attrs_;
    TypedAttributes read;
    naming_path(path_, [&] { file_->locked([&] { read = read_attributes(open()); }); });
    const std::scoped_lock lock(mutex_);
    return *(attrs_ = Attrs{dump_json(read.values), read.types});
  }

  /// Null unless the link leads to a variable.
  [[nodiscard]] std::shared_ptr<const FileVariable> variable_named(const std::string& name) const {
    if (const std::scoped_lock lock(mutex_); variables_.contains(name)) return variables_.at(name);
    const std::string& link = links_.at(name);
    std::shared_ptr<FileVariable> variable;
    file_->locked([&] {
      variable = nullptr;
      const ReadFile::Object object = member_object(link);
      if (H5Iget_type(object) != H5I_DATASET || !is_member(object)) return;
      variable = std::make_shared<FileVariable>(
          describe_dataset(file_, object, path_ + "/" + name, lineage_));
      H5L_info_t info{};
      check(H5Lget_info(open(), link.c_str(), &info, H5P_DEFAULT));
      if (info.corder_valid) variable->place = info.corder;
    });
    const std::scoped_lock lock(mutex_);
    return variables_.try_emplace(name, variable).first->second;
  }

  [[nodiscard]] std::optional<StoredNode> child(const std::string& name) const override {
    const auto link = links_.find(name);
    if (link == links_.end()) return std::nullopt;
    file_->bytes()->check_current();
    if (const auto variable = variable_named(name)) return make_variable_array(*variable);
    std::vector<haddr_t> lineage;
    file_->locked([&] {
      const ReadFile::Object object = member_object(link->second);
      if (H5Iget_type(object) == H5I_GROUP) lineage = {address_of(object)};
    });
    if (lineage.empty()) return std::nullopt;
    if (std::ranges::count(lineage_, lineage.front()) != 0) {
      fail<DataError>("it is a link to a group that it lies in, and such a cycle is not followed");
    }
    lineage.insert(lineage.end(), lineage_.begin(), lineage_.end());
    return std::make_shared<Hdf5Group>(file_, path_ + "/" + name, std::move(lineage));
  }

  ReadFilePtr file_;
  std::string path_;
  std::vector<haddr_t> lineage_;
  std::map<std::string, std::string> links_;
  mutable BriefMutex mutex_;
  mutable std::optional<std::vector<std::string>> names_;
  mutable std::optional<Attrs> attrs_;
  mutable std::map<std::string, std::shared_ptr<const FileVariable>> variables_;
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
