#include "format/zarr/consolidated.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "chunkwise/error.hpp"
#include "format/zarr/documents.hpp"

namespace chunkwise::internal {

namespace {

/// A file that cannot be read is no part of consolidated metadata, and ends the search for it.
template <class Read>
std::optional<Json> if_readable(Read read) {
  try {
    return read();
  } catch (const DataError&) {
    return std::nullopt;
  } catch (const IoError& error) {
    if (error.code() != EACCES) throw;
    return std::nullopt;
  }
}

std::optional<Json> readable_document(const Location& node) {
  return if_readable([&] { return read_document(node); });
}

std::optional<Json> readable_file(const Location& node, const char* name) {
  return if_readable([&] { return read_json_file(node, name); });
}

/// The entries of one group's consolidated metadata: one for each node in v3, and for each file
/// in v2.
class Listing {
 public:
  Listing(Location root, bool v2) : root_(std::move(root)), v2_(v2) {}

  /// The name "" is the root's, whose members stay as they are.
  void refresh(Json& entries, const std::string& name) {
    for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
      const bool outdated = name.empty() ? parent_key(entry.key()).empty()
                                         : (entry.key() + '/').starts_with(name + '/');
      if (!outdated) add_entry(entry.key(), *entry);
    }
    add_nodes(name, !name.empty());
    for (std::string above = parent_key(name); !above.empty(); above = parent_key(above)) {
      add_nodes(above, false);
    }
    Json::object_t sorted;
    sorted.reserve(entries_.size());
    for (auto& [place, value] : entries_) sorted.push_back({place.second, std::move(value)});
    entries = std::move(sorted);
  }

 private:
  void add_entry(const std::string& key, Json value) {
    entries_[{std::ranges::count(key, '/'), key}] = std::move(value);
  }

  void add_nodes(const std::string& name, bool with_members) {
    const Location node = root_.child(name);
    std::optional<Json> document = readable_document(node);
    if (!document) return;
    if (with_members && is_group(*document)) {
      for (const std::string& member : member_names(node)) add_nodes(join_key(name, member), true);
    }
    if (v2_) {
      for (const char* file : {kV2ArrayName, kV2GroupName, kV2AttrsName}) {
        if (auto value = readable_file(node, file)) add_entry(join_key(name, file), *value);
      }
    } else if (!is_v2(*document)) {
      if (is_group(*document)) {
        (*document)[kConsolidatedField] = {
            {"kind", "inline"}, {"must_understand", false}, {"metadata", Json::object()}};
      }
      add_entry(name, std::move(*document));
    }
  }

  Location root_;
  bool v2_;
  /// zarr-python needs the members of each group next to one another, after those of less depth.
  std::map<std::pair<std::ptrdiff_t, std::string>, Json> entries_;
};

/// Returns whether there is a group.
bool refresh_in(const Location& group, const std::string& name) {
  std::optional<Json> file = readable_document(group);
  if (!file || !is_group(*file)) return false;
  const bool v2 = is_v2(*file);
  if (v2) file = readable_file(group, kV2ConsolidatedName);
  const Json::json_pointer entries =
      (v2 ? Json::json_pointer() : Json::json_pointer() / kConsolidatedField) / "metadata";
  // Only in v2 does a group list itself.
  if ((v2 || !name.empty()) && file && file->contains(entries) && file->at(entries).is_object()) {
    Listing(group, v2).refresh(file->at(entries), name);
    write_json_file(group, v2 ? kV2ConsolidatedName : kDocumentName, *file);
  }
  return true;
}

}  // namespace

std::recursive_mutex& metadata_editing() {
  static std::recursive_mutex mutex;
  return mutex;
}

void refresh_consolidated(const Location& node) {
  const std::scoped_lock lock(metadata_editing());
  refresh_in(node, "");
  for (Location group = node; !group.key.empty();) {
    group = group.parent();
    if (!refresh_in(group, node.key.substr(group.key.empty() ? 0 : group.key.size() + 1))) return;
  }
}

}  // namespace chunkwise::internal
