#include "format/zarr/metadata/consolidated.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "codec/json_text.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// A file that cannot be read adds nothing to consolidated metadata, and ends the search for it.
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

/// zarr-python needs the members of each group next to one another, after those of less depth.
/// Each gets one line, which keeps the file of a large group short.
Json by_depth(std::map<std::string, Json> entries) {
  std::multimap<std::ptrdiff_t, std::string> keys;
  for (const auto& [key, value] : entries) keys.emplace(std::ranges::count(key, '/'), key);
  Json::object_t sorted;
  sorted.reserve(entries.size());
  for (const auto& [depth, key] : keys) {
    Json& entry = entries[key];
    if (!entry.is_binary()) entry = verbatim(dump_json(entry, JsonStyle::Listed));
    sorted.push_back({key, std::move(entry)});
  }
  return sorted;
}

Json::json_pointer entries_in_file(bool v2) {
  return (v2 ? Json::json_pointer() : Json::json_pointer() / kConsolidatedField) / "metadata";
}

/// The entries of one group's consolidated metadata: one for each node in v3, and for each file
/// in v2.
class Listing {
 public:
  Listing(Location root, bool v2) : root_(std::move(root)), v2_(v2) {}

  /// Renews what `file` says of the node `name`, which is "" for the root, and stores the file.
  void rewrite(Json& file, const std::string& name, bool with_members) {
    Json& entries = file.at(entries_in_file(v2_));
    for (auto& [key, entry] : naming_path(root_.path(), [&] { return members_of(entries); })) {
      const bool outdated =
          name.empty() ? parent_key(key).empty() : (key + '/').starts_with(name + '/');
      (outdated ? outdated_ : entries_)[key] = std::move(entry);
    }
    add_nodes(name, with_members);
    for (std::string above = parent_key(name); !above.empty(); above = parent_key(above)) {
      add_nodes(above, false);
    }
    entries = by_depth(std::move(entries_));
    write_json_file(root_, v2_ ? kV2ConsolidatedName : kDocumentName, file);
  }

 private:
  /// A node that this process cannot read is still a member for those who can.
  void keep_entries_of(const std::string& name) {
    for (const auto& [key, value] : outdated_) {
      if ((key + '/').starts_with(name + '/')) entries_[key] = value;
    }
  }

  void add_nodes(const std::string& name, bool with_members) {
    const Location node = root_.child(name);
    bool is_absent = false;
    std::optional<Json> document = if_readable([&] {
      std::optional<Json> found = read_document(node);
      is_absent = !found && !unplaced_result(node);
      return found;
    });
    if (!document) {
      if (!is_absent) keep_entries_of(name);
      return;
    }
    if (with_members && is_group(*document)) {
      for (const std::string& member : member_names(node)) add_nodes(join_key(name, member), true);
    }
    if (v2_) {
      for (const char* file : {kV2ArrayName, kV2GroupName, kV2AttrsName}) {
        if (auto value = readable_file(node, file)) entries_[join_key(name, file)] = *value;
      }
    } else if (!is_v2(*document) && !name.empty()) {
      if (is_group(*document)) set_consolidated(*document, {});
      entries_[name] = std::move(*document);
    }
  }

  Location root_;
  bool v2_;
  std::map<std::string, Json> outdated_;
  std::map<std::string, Json> entries_;
};

/// The file of a group that holds its consolidated metadata. Empty if it has none.
std::optional<Json> consolidated_file(const Location& group, const Json& document) {
  const bool v2 = is_v2(document);
  std::optional<Json> file = v2 ? readable_file(group, kV2ConsolidatedName) : document;
  const Json::json_pointer entries = entries_in_file(v2);
  if (!file || !file->contains(entries)) return std::nullopt;
  if (!file->at(entries).is_object() && !file->at(entries).is_binary()) return std::nullopt;
  return file;
}

/// Updates the entries for the node `name`. Returns whether there is a group.
bool refresh_in(const Location& place, const std::string& name) {
  bool found = false;
  revise_document(place, [&](const Location& group) {
    const std::optional<Json> document = readable_document(group);
    found = document && is_group(*document);
    // Only in v2 does a group list itself.
    if (!found || (!is_v2(*document) && name.empty())) return;
    if (std::optional<Json> file = consolidated_file(group, *document)) {
      Listing(group, is_v2(*document)).rewrite(*file, name, !name.empty());
    }
  });
  return found;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion)
void set_consolidated(Json& group, std::map<std::string, Json> members) {
  // A group is listed without its members, which follow under their paths.
  for (auto& [name, member] : members) {
    if (is_group(member)) set_consolidated(member, {});
  }
  group[kConsolidatedField] = {
      {"kind", "inline"}, {"must_understand", false}, {"metadata", by_depth(std::move(members))}};
}

Json consolidated_members(const Json& group) {
  const Json::json_pointer entries = entries_in_file(false);
  return group.contains(entries) ? parse_json(dump_json(group.at(entries))) : Json();
}

void consolidate(const Location& group) {
  if (group.store->traits().holds_only_nodes) return;
  revise_document(group, [](const Location& guarded) {
    Json file = existing_document(guarded);
    const bool v2 = is_v2(file);
    if (v2) {
      file = {{"zarr_consolidated_format", 1}, {"metadata", Json::object()}};
    } else {
      set_consolidated(file, {});
    }
    Listing(guarded, v2).rewrite(file, "", true);
  });
}

std::optional<std::vector<std::string>> consolidated_names(const Location& group) {
  std::string inner;
  for (Location above = group;; above = above.parent()) {
    const std::optional<Json> document = readable_document(above);
    if (!document || !is_group(*document)) return std::nullopt;
    if (const std::optional<Json> file = consolidated_file(above, *document)) {
      const bool v2 = is_v2(*document);
      bool lists_group = inner.empty();
      std::set<std::string> names;
      // Parsed whole, so that `verify` finds any damage.
      const Json entries = naming_path(above.child(kDocumentName).path(), [&] {
        return v2 ? file->at(entries_in_file(v2)) : consolidated_members(*file);
      });
      for (const auto& entry : entries.items()) {
        const std::string node = v2 ? parent_key(entry.key()) : entry.key();
        lists_group = lists_group || node == inner;
        if (is_key(node) && parent_key(node) == inner) names.insert(last_part(node));
      }
      if (lists_group) return {{names.begin(), names.end()}};
    }
    if (above.key.empty()) return std::nullopt;
    inner = join_key(last_part(above.key), inner);
  }
}

void refresh_consolidated(const Location& node) {
  const StopScope uninterrupted([] {});
  try {
    refresh_in(node, "");
    for (Location group = node; !group.key.empty();) {
      group = group.parent();
      if (!refresh_in(group, node.key.substr(group.key.empty() ? 0 : group.key.size() + 1))) return;
    }
  } catch (const IoError& error) {
    throw IoError(fmt::format("{} has been written, but consolidated metadata may lack that: {}",
                              node.path(), error.what()),
                  error.code());
  }
}

}  // namespace chunkwise::internal
