#include "format/zarr/metadata/nczarr_index.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/metadata.hpp"
#include "format/zarr/metadata/nczarr.hpp"

namespace chunkwise::internal {

namespace {

/// Throws unless the group's lists are there to be changed.
void check_lists(const Location& group, const Json& document) {
  check_nczarr_editable(document);
  const Json& lists = document["attributes"][kNczarrGroup];
  if (!lists.is_object() || !lists.value("dimensions", Json()).is_object() ||
      !lists.value("arrays", Json()).is_array() || !lists.value("groups", Json()).is_array()) {
    fail<DataError>("{}: {} is malformed: {}", group.path(), kNczarrGroup, excerpt(lists));
  }
}

void take_off(Json& list, const std::string& name) {
  std::erase(list.get_ref<Json::array_t&>(), Json(name));
}

void put_on(Json& list, Json& other_list, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    take_off(other_list, name);
    if (std::find(list.begin(), list.end(), Json(name)) == list.end()) list.push_back(name);
  }
}

}  // namespace

NczarrIndex::NczarrIndex(const Location& target, const Location& top) : root_(target) {
  std::vector<Json> above;
  while (!root_.key.empty()) {
    const Location group = root_.parent();
    const Json document = read_document(group).value_or(Json());
    if (document.is_null() ? group.key.size() < top.key.size() : !is_nczarr(document)) break;
    if (!document.is_null()) check_lists(group, document);
    base_ = join_key(last_part(root_.key), base_);
    root_ = group;
    above.push_back(document);
    if (!document.is_null() && nczarr_part(document, kNczarrRoot) != nullptr) break;
  }
  std::string path = base_;
  for (const Json& document : above) {
    path = parent_key(path);
    Listing& listing = listings_[path];
    if (!path.empty()) listings_[parent_key(path)].groups.push_back(last_part(path));
    if (document.is_null()) continue;
    for (const auto& [name, entry] : document["attributes"][kNczarrGroup]["dimensions"].items()) {
      const Json size = entry.is_object() ? entry.value("size", Json()) : entry;
      listing.dimensions[name] = size.is_number_integer() ? size.get<std::int64_t>() : -1;
    }
  }
}

void NczarrIndex::add(const std::string& key, Json& document) {
  const std::string path = join_key(base_, key);
  const std::string group = parent_key(path);
  if (is_group(document)) {
    const bool is_new = listings_.try_emplace(path).second;
    if (is_new && !path.empty()) listings_[group].groups.push_back(last_part(path));
    return;
  }
  if (path.empty()) fail<ValueError>("an NCZarr array lies in a group; give it a name (--name)");
  listings_[group].arrays.push_back(last_part(path));
  if (is_nczarr_scalar(document)) return;
  Json& attrs = document["attributes"];
  for (std::size_t axis = 0; axis < document["shape"].size(); ++axis) {
    attrs[kNczarrArray]["dimension_references"].push_back(
        find_dimension(group, attrs["_ARRAY_DIMENSIONS"][axis], document["shape"][axis]));
  }
}

std::string NczarrIndex::find_dimension(const std::string& group, const std::string& name,
                                        std::int64_t size) {
  for (std::string above = group;; above = parent_key(above)) {
    const auto& dimensions = listings_[above].dimensions;
    const auto found = dimensions.find(name);
    if (found != dimensions.end() && found->second == size) return '/' + join_key(above, name);
    if (found != dimensions.end() && above == group) {
      fail<ValueError>("the dimension '{}' has the size {} in its group, and cannot also have {}",
                       name, found->second, size);
    }
    if (found != dimensions.end() || above.empty()) break;
  }
  listings_[group].dimensions[name] = size;
  return '/' + join_key(group, name);
}

void NczarrIndex::write_inside(const StorePtr& store) const {
  for (const auto& [path, listing] : listings_) {
    if (path.size() < base_.size()) continue;
    const std::size_t start = base_.empty() ? 0 : std::min(base_.size() + 1, path.size());
    write({store, path.substr(start)}, path);
  }
}

void NczarrIndex::write_above() const {
  for (std::string path = base_; !path.empty();) {
    path = parent_key(path);
    write(root_.child(path), path);
  }
}

void NczarrIndex::write(const Location& group, const std::string& path) const {
  const Listing& listing = listings_.at(path);
  edit_document(group, [&](Json& document) {
    check_lists(group, document);
    Json& lists = document["attributes"][kNczarrGroup];
    for (const auto& [name, size] : listing.dimensions) {
      // To netCDF, only an unlimited dimension can be empty.
      lists["dimensions"].emplace(name,
                                  size != 0 ? Json(size) : Json{{"size", 0}, {"unlimited", 1}});
    }
    put_on(lists["arrays"], lists["groups"], listing.arrays);
    put_on(lists["groups"], lists["arrays"], listing.groups);
    if (path.empty() && nczarr_part(document, kNczarrRoot) == nullptr) {
      document["attributes"][kNczarrRoot] = {{"version", "2.0.0"}};
      set_attrs_of(document, attrs_of(document));
    }
  });
}

void unlist_nczarr_member(const Location& member) {
  const Location group = member.parent();
  if (const std::optional<Json> found = read_document(group); !found || !is_nczarr(*found)) return;
  edit_document(group, [&](Json& document) {
    check_lists(group, document);
    for (const char* list : {"arrays", "groups"}) {
      take_off(document["attributes"][kNczarrGroup][list], last_part(member.key));
    }
  });
}

}  // namespace chunkwise::internal
