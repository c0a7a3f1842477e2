#include "format/zarr/documents.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "format/attributes.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kConsolidated = "consolidated_metadata";

std::recursive_mutex& editing() {
  static std::recursive_mutex mutex;
  return mutex;
}

std::unique_ptr<Value> open_document(const Location& node) {
  try {
    return node.store->open(node.child(kDocumentName).key);
  } catch (const IoError& error) {
    if (error.code() != ENOTDIR) throw;
    return nullptr;
  }
}

void check_document(const Json& document) {
  constexpr std::array<std::string_view, 12> kFields = {
      "zarr_format",        "node_type",  "attributes", "shape",           "data_type",
      "chunk_grid",         "fill_value", "codecs",     "dimension_names", "storage_transformers",
      "chunk_key_encoding", kConsolidated};
  if (const Json& version = required_member(document, "zarr_format"); version != 3) {
    fail<DataError>("'zarr_format' is {}, not 3", excerpt(version));
  }
  if (const std::string kind = string_member(document, "node_type");
      kind != "array" && kind != "group") {
    fail<DataError>("'node_type' is \"{}\", not \"array\" or \"group\"", kind);
  }
  if (const Json* attrs = find_member(document, "attributes");
      attrs != nullptr && !attrs->is_object()) {
    fail<DataError>("'attributes' must be an object, not {}", excerpt(*attrs));
  }
  for (auto field = document.begin(); field != document.end(); ++field) {
    if (std::ranges::count(kFields, field.key()) != 0) continue;
    const Json* needed = field->is_object() ? find_member(*field, "must_understand") : nullptr;
    if (needed == nullptr || *needed != false)
      fail<DataError>("unsupported field '{}'", field.key());
  }
}

/// A node that cannot be read is no part of consolidated metadata, and ends the search for it.
std::optional<Json> readable_document(const Location& node) {
  try {
    return read_document(node);
  } catch (const DataError&) {
    return std::nullopt;
  } catch (const IoError& error) {
    if (error.code() != EACCES) throw;
    return std::nullopt;
  }
}

/// zarr-python needs the members of each group next to one another, after those of less depth.
using Listing = std::map<std::pair<std::ptrdiff_t, std::string>, Json>;

void add_entry(Listing& listing, const std::string& name, Json document) {
  listing[{std::ranges::count(name, '/'), name}] = std::move(document);
}

void add_nodes(Listing& listing, const Location& root, const std::string& name, bool with_members) {
  std::optional<Json> document = readable_document(root.child(name));
  if (!document) return;
  if (is_group(*document)) {
    (*document)[kConsolidated] = {
        {"kind", "inline"}, {"must_understand", false}, {"metadata", Json::object()}};
    for (const std::string& member :
         with_members ? member_names(root.child(name)) : std::vector<std::string>()) {
      add_nodes(listing, root, join_key(name, member), true);
    }
  }
  add_entry(listing, name, std::move(*document));
}

void refresh_entries(Json& entries, const Location& root, const std::string& name) {
  Listing listing;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (!(entry.key() + '/').starts_with(name + '/')) add_entry(listing, entry.key(), *entry);
  }
  add_nodes(listing, root, name, true);
  for (std::string above = parent_key(name); !above.empty(); above = parent_key(above)) {
    add_nodes(listing, root, above, false);
  }
  Json::object_t sorted;
  sorted.reserve(listing.size());
  for (auto& [place, document] : listing) sorted.push_back({place.second, std::move(document)});
  entries = std::move(sorted);
}

}  // namespace

bool has_document(const Location& node) { return open_document(node) != nullptr; }

std::optional<Json> read_document(const Location& node) {
  const std::unique_ptr<Value> value = open_document(node);
  if (!value) return std::nullopt;
  try {
    if (value->size() > kMaxJsonBytes) {
      fail<DataError>("its {} bytes are past the limit of {}", value->size(), kMaxJsonBytes);
    }
    std::string text(value->size(), '\0');
    value->read(0, std::as_writable_bytes(std::span(text)));
    Json document = parse_json(text);
    check_document(document);
    return {std::move(document)};
  } catch (const DataError& error) {
    fail<DataError>("{}: {}", node.child(kDocumentName).path(), error.what());
  }
}

Json existing_document(const Location& node) {
  std::optional<Json> document = read_document(node);
  if (!document) fail_io("open", node.path(), ENOENT);
  return std::move(*document);
}

bool is_group(const Json& document) { return string_member(document, "node_type") == "group"; }

std::string attrs_of(const Json& document) {
  const Json* attrs = find_member(document, "attributes");
  return attrs != nullptr ? dump_json(*attrs) : "{}";
}

void set_attrs_of(Json& document, const std::string& attrs) {
  document["attributes"] = parse_json(checked_attrs(attrs));
}

Json group_document(const std::string& attrs) {
  Json document = {{"zarr_format", 3}, {"node_type", "group"}};
  set_attrs_of(document, attrs);
  return document;
}

void write_document(const Location& node, const Json& document) {
  const std::string text = dump_json(document, JsonStyle::Stored) + '\n';
  if (std::ssize(text) > kMaxJsonBytes) {
    fail<ValueError>("the metadata of {} would have {} bytes, past the limit of {}", node.path(),
                     text.size(), kMaxJsonBytes);
  }
  node.store->put(node.child(kDocumentName).key, std::as_bytes(std::span(text)));
}

void edit_document(const Location& node, const std::function<void(Json&)>& edit) {
  const std::scoped_lock lock(editing());
  Json document = existing_document(node);
  edit(document);
  // Others write these nulls, which the specification does not allow.
  for (const char* key : {kConsolidated, "dimension_names"}) {
    if (find_member(document, key) == nullptr) document.erase(key);
  }
  write_document(node, document);
  refresh_consolidated(node);
}

void refresh_consolidated(const Location& node) {
  const std::scoped_lock lock(editing());
  for (Location group = node; !group.key.empty();) {
    group = group.parent();
    std::optional<Json> document = readable_document(group);
    if (!document || !is_group(*document)) return;
    const Json::json_pointer entries = Json::json_pointer() / kConsolidated / "metadata";
    if (!document->contains(entries) || !document->at(entries).is_object()) continue;
    refresh_entries(document->at(entries), group,
                    node.key.substr(group.key.empty() ? 0 : group.key.size() + 1));
    write_document(group, *document);
  }
}

std::vector<std::string> member_names(const Location& group) {
  std::vector<std::string> names = group.store->list(group.key);
  std::erase_if(names, [&](const std::string& name) {
    try {
      return !has_document(group.child(name));
    } catch (const IoError& error) {
      if (error.code() != EACCES) throw;
      return false;
    }
  });
  return names;
}

}  // namespace chunkwise::internal
