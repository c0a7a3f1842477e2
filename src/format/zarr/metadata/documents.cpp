#include "format/zarr/metadata/documents.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "codec/json_text.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/nczarr.hpp"
#include "format/zarr/metadata/ome.hpp"
#include "format/zarr/metadata/save_record.hpp"
#include "store/files/file.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

namespace {

std::unique_ptr<Value> open_file(const Location& node, const char* name) {
  try {
    return node.store->open(node.child(name).key);
  } catch (const IoError& error) {
    if (error.code() != ENOTDIR) throw;
    return nullptr;
  }
}

void check_version(const Json& document, int expected) {
  if (const Json& version = required_member(document, "zarr_format"); version != expected) {
    fail<DataError>("'zarr_format' is {}, not {}", excerpt(version), expected);
  }
}

void check_document(const Json& document) {
  constexpr std::array<std::string_view, 12> kFields = {
      "zarr_format",        "node_type",
      "attributes",         "shape",
      "data_type",          "chunk_grid",
      "fill_value",         "codecs",
      "dimension_names",    "storage_transformers",
      "chunk_key_encoding", kConsolidatedField};
  check_version(document, 3);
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
    if (member_of(*field, "must_understand") != false) {
      fail<DataError>("unsupported field '{}'", field.key());
    }
  }
}

Json parse_v2_document(std::string_view text) {
  Json document = parse_json(text);
  check_version(document, 2);
  return document;
}

/// Old stores with a folder for each axis do not say so, and would read as all fill.
bool has_nested_chunks(const Location& array, const Json& document) {
  const Json* shape = find_member(document, "shape");
  if (find_member(document, "dimension_separator") != nullptr || shape == nullptr ||
      shape->size() < 2) {
    return false;
  }
  const auto is_nested = [](std::string_view name) {
    return name.substr(0, name.find('/')).find_first_not_of("0123456789") == std::string::npos;
  };
  const StoreTraits traits = array.store->traits();
  try {
    if (!traits.lists_coarsely) {
      const auto some = array.store->list_all(array.key, 100);
      return some ? std::ranges::any_of(*some, is_nested, &ListedKey::key)
                  : std::ranges::any_of(array.store->list(array.key), is_nested);
    }
  } catch (const IoError& error) {
    if (!traits.may_refuse || !is_refusal(error)) throw;
  }
  std::string first = array.child("0").key;
  for (std::size_t axis = 1; axis < shape->size(); ++axis) first += "/0";
  return is_served({array.store, first});
}

Json parse_object(std::string_view text) {
  Json value = parse_json(text);
  if (!value.is_object()) fail<DataError>("expected an object, found {}", excerpt(value));
  return value;
}

/// Consolidated metadata is most of a large group's document, and is seldom wanted.
Json parse_without_members(std::string_view text) {
  const std::string_view entries = text_under(text, {kConsolidatedField, "metadata"});
  if (!entries.starts_with('{')) return parse_json(text);
  const auto start = static_cast<std::size_t>(entries.data() - text.data());
  Json document =
      parse_json(fmt::format("{}0{}", text.substr(0, start), text.substr(start + entries.size())));
  if (Json& field = document[kConsolidatedField]; field.is_object()) {
    field["metadata"] = verbatim(entries);
  }
  return document;
}

Json parse_document(std::string_view text) {
  Json document = parse_without_members(text);
  check_document(document);
  return document;
}

/// Parses and checks the text of one kind of file.
using Parser = Json (*)(std::string_view text);

std::optional<Json> parse_checked(const Value* value, const Location& file, Parser parse) {
  if (value == nullptr) return std::nullopt;
  return naming_path(file.path(), [&] {
    if (value->size() > kMaxJsonBytes) {
      fail<DataError>("its {} bytes are past the limit of {}", value->size(), kMaxJsonBytes);
    }
    return std::optional<Json>(parse(value->text()));
  });
}

std::optional<Json> read_checked(const Location& node, const char* name, Parser parse) {
  return parse_checked(open_file(node, name).get(), node.child(name), parse);
}

/// The files that a v2 node might have. One request after another for each would take long, so a
/// store with latency is asked for all at once. A failure counts only if that file is read.
class V2Files {
 public:
  /// With `refusal_is_absence`, a file that is refused counts as absent.
  V2Files(const Location& node, bool refusal_is_absence)
      : node_(node), refusal_is_absence_(refusal_is_absence) {
    if (!node.store->traits().has_latency) return;
    const std::array names{kV2ArrayName, kV2GroupName, kV2AttrsName,
                           ".nczgroup",  ".nczvar",    ".nczarray"};
    for (const char* name : names) fetched_.try_emplace(name);
    node.store->for_each(names.size(), [&](std::size_t i) {
      try {
        fetched_.at(names[i]).file = open_file(node, names[i]);
      } catch (const IoError&) {
        fetched_.at(names[i]).failure = std::current_exception();
      }
    });
  }

  std::optional<Json> read(const char* name, Parser parse = parse_object) const try {
    const auto found = fetched_.find(name);
    if (found == fetched_.end()) return read_checked(node_, name, parse);
    if (found->second.failure) std::rethrow_exception(found->second.failure);
    return parse_checked(found->second.file.get(), node_.child(name), parse);
  } catch (const IoError& error) {
    if (!refusal_is_absence_ || error.code() != EACCES) throw;
    return std::nullopt;
  }

 private:
  struct Outcome {
    std::unique_ptr<Value> file;
    std::exception_ptr failure;
  };

  const Location& node_;
  bool refusal_is_absence_;
  std::map<std::string_view, Outcome> fetched_;
};

std::optional<Json> read_v2_document(const Location& place, bool refusal_is_absence) {
  const V2Files files(place, refusal_is_absence);
  std::optional<Json> document = files.read(kV2ArrayName, parse_v2_document);
  const bool is_array = document.has_value();
  if (!is_array) document = files.read(kV2GroupName, parse_v2_document);
  if (!document) return std::nullopt;
  if (is_array && has_nested_chunks(place, *document)) (*document)["dimension_separator"] = "/";
  (*document)["node_type"] = is_array ? "array" : "group";
  (*document)["attributes"] = files.read(kV2AttrsName).value_or(Json::object());
  read_nczarr_files(*document, [&](const char* name) { return files.read(name); });
  if (is_array) mark_ome_background(place, *document);
  return document;
}

/// What a document of v2 has in its .zarray or .zgroup.
Json main_part(Json whole) {
  whole.erase("node_type");
  whole.erase("attributes");
  whole.erase(kZeroIsBackground);
  return whole;
}

std::string file_text_of(const Json& object) { return dump_json(object, JsonStyle::Stored) + '\n'; }

/// Writes the files that differ from those of `old`, if that is not null. The attributes of a new
/// node go first, so that it appears whole. Later they go last, as new names of axes may count on a
/// new fill value.
void write_files(const Location& node, const Json& document, const Json& old) {
  if (!is_v2(document)) {
    write_json_file(node, kDocumentName, document);
    return;
  }
  const Json& attrs = document["attributes"];
  if (old.is_null() && !attrs.empty()) write_json_file(node, kV2AttrsName, attrs);
  if (old.is_null() || dump_json(main_part(old)) != dump_json(main_part(document))) {
    write_json_file(node, main_file_of(document), main_part(document));
  }
  if (!old.is_null() && dump_json(attrs) != dump_json(old["attributes"])) {
    write_json_file(node, kV2AttrsName, attrs);
  }
}

}  // namespace

std::optional<Json> read_json_file(const Location& node, const char* name) {
  return read_checked(node, name, parse_object);
}

void write_json_file(const Location& node, const char* name, const Json& object) {
  const std::string text = file_text_of(object);
  if (std::ssize(text) > kMaxJsonBytes) {
    fail<ValueError>("the metadata of {} would have {} bytes, past the limit of {}", node.path(),
                     text.size(), kMaxJsonBytes);
  }
  node.store->put(node.child(name).key, std::as_bytes(std::span(text)));
}

bool has_document(const Location& node) {
  return open_file(node, kDocumentName) || open_file(node, kV2ArrayName) ||
         open_file(node, kV2GroupName);
}

std::optional<Json> read_document(const Location& node) {
  try {
    if (auto document = read_checked(node, kDocumentName, parse_document)) return document;
  } catch (const IoError& error) {
    if (!node.store->traits().may_refuse || error.code() != EACCES) throw;
    // A server that refuses this key and gives those of v2 refuses whatever it does not have.
    if (std::optional<Json> document = read_v2_document(node, true)) return document;
    throw;
  }
  return read_v2_document(node, false);
}

Json existing_document(const Location& node) {
  std::optional<Json> document = read_document(node);
  if (!document) fail_io("open", node.path(), ENOENT);
  return std::move(*document);
}

bool is_group(const Json& document) { return string_member(document, "node_type") == "group"; }

bool is_v2(const Json& document) { return document["zarr_format"] == 2; }

const char* main_file_of(const Json& document) {
  if (!is_v2(document)) return kDocumentName;
  return is_group(document) ? kV2GroupName : kV2ArrayName;
}

std::string main_file_text(const Json& document) {
  return file_text_of(is_v2(document) ? main_part(document) : document);
}

void write_document(const Location& node, const Json& document) {
  write_files(node, document, nullptr);
}

void revise_document(const Location& node, const std::function<void(const Location&)>& change) {
  static TurnMutex threads;
  const std::scoped_lock lock(threads);
  std::vector<std::string> keys;
  for (const char* name : kZarrFiles) keys.push_back(node.child(name).key);
  keys.push_back(node.child(kSaveRecordName).key);
  revise(node.store, keys, [&](const StorePtr& store) { change({store, node.key}); });
}

void edit_document(const Location& node, const std::function<void(Json&)>& edit,
                   bool has_all_new_chunks) {
  revise_document(node, [&](const Location& guarded) {
    const Json old = existing_document(guarded);
    Json document = old;
    edit(document);
    // Others write these nulls, which the specification does not allow.
    for (const char* key : {kConsolidatedField, "dimension_names"}) {
      if (find_member(document, key) == nullptr) document.erase(key);
    }
    if (!is_group(old)) carry_save_record(node, guarded, old, document, has_all_new_chunks);
    write_files(guarded, document, old);
  });
  refresh_consolidated(node);
}

std::vector<std::string> member_names(const Location& group) {
  std::vector<std::string> names = group.store->list(group.key);
  // A store over a web server lists nothing, not even the group's own metadata.
  if (names.empty() && group.store->traits().lists_coarsely) {
    throw IoError(fmt::format("cannot list {}: its store lists nothing", group.path()), ENOTSUP);
  }
  std::erase_if(names,
                [](const std::string& name) { return std::ranges::count(kZarrFiles, name); });
  group.store->for_each(names.size(), [&](std::size_t i) {
    try {
      if (!has_document(group.child(names[i]))) names[i].clear();
    } catch (const IoError& error) {
      // It may well be a member, so it stays in the list and raises when it is opened.
      if (error.code() != EACCES) throw;
    }
  });
  std::erase(names, "");
  return names;
}

}  // namespace chunkwise::internal
