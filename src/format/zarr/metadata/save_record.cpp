#include "format/zarr/metadata/save_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "chunkwise/error.hpp"
#include "codec/digest.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

constexpr int kVersion = 1;
/// On S3 several edits may be under way at once, and any of them may be the one that stays.
constexpr std::size_t kMostDigests = 4;

std::string digest_text(std::string_view metadata) {
  return fmt::format("{:016x}", digest_of(std::as_bytes(std::span(metadata))));
}

/// The bytes of the zarr.json or .zarray. Empty if there is neither.
std::string stored_metadata(const Location& array) {
  for (const char* name : {kDocumentName, kV2ArrayName}) {
    const std::unique_ptr<Value> file = array.store->open(array.child(name).key);
    if (file) return file->size() <= kMaxJsonBytes ? file->text() : "";
  }
  return "";
}

Coords shape_in(const Json& object) { return coords_member(object, "shape", 0); }

SaveRecord whole_record(std::string_view metadata) {
  return {shape_in(parse_json(metadata)), {digest_text(metadata)}};
}

SaveRecord parse_record(const Json& object) {
  SaveRecord record;
  if (required_member(object, "version") != kVersion) return record;
  record.id = string_member(object, "id", "");
  if (find_member(object, "shape") == nullptr) return record;
  record.shape = shape_in(object);
  for (const Json& digest : required_member(object, "metadata")) {
    if (digest.is_string()) record.metadata.push_back(digest.get<std::string>());
  }
  return record;
}

std::string text_of(const SaveRecord& record) {
  Json object = {{"version", kVersion}};
  if (record.shape) {
    object["shape"] = record.shape->to_shape();
    object["metadata"] = record.metadata;
  }
  if (!record.id.empty()) object["id"] = record.id;
  return dump_json(object) + '\n';
}

void write(const Location& array, const SaveRecord& record) {
  const std::string text = text_of(record);
  array.store->put(array.child(kSaveRecordName).key, std::as_bytes(std::span(text)));
}

void write_new(const Location& staged, SaveRecord record) {
  const Store& store = *staged.store;
  if (store.traits().holds_only_nodes) return;
  if (store.traits().is_shared && !store.local_path(staged.key)) record.id = unique_suffix();
  if (record.shape || !record.id.empty()) write(staged, record);
}

bool lists(const SaveRecord& record, std::string_view metadata) {
  return std::ranges::count(record.metadata, digest_text(metadata)) != 0;
}

Coords common_corner(Coords shape, const Coords& other) {
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = std::min(shape[axis], other[axis]);
  return shape;
}

}  // namespace

SaveRecord read_save_record(const Location& array, bool was_there) {
  try {
    const std::optional<Json> object = read_json_file(array, kSaveRecordName);
    return object ? parse_record(*object) : SaveRecord();
  } catch (const DataError&) {
    return {};
  } catch (const IoError& error) {
    if (was_there || !array.store->traits().may_refuse || !is_refusal(error)) throw;
    return {};
  }
}

std::optional<Coords> vouched_shape(const Location& array, bool was_there) {
  // An edit writes the record first, so in this order the record is never the older of the two.
  const std::string metadata = stored_metadata(array);
  const SaveRecord record = read_save_record(array, was_there);
  return lists(record, metadata) ? record.shape : std::nullopt;
}

std::string save_record_text(std::string_view metadata) { return text_of(whole_record(metadata)); }

void write_save_record(const Location& staged, bool has_all_chunks) {
  // A stage that someone has removed has no metadata, and its commit will say so.
  const std::string metadata = has_all_chunks ? stored_metadata(staged) : "";
  write_new(staged, metadata.empty() ? SaveRecord() : whole_record(metadata));
}

void write_save_record_of_copy(const Location& staged, const Location& original,
                               bool has_all_chunks) {
  SaveRecord record;
  if (const std::optional<Coords> saved = vouched_shape(original)) {
    record = whole_record(stored_metadata(staged));
    if (!has_all_chunks) record.shape = saved;
  }
  write_new(staged, std::move(record));
}

void carry_save_record(const Location& array, const Location& guarded, const Json& old,
                       const Json& document, bool has_all_new_chunks) {
  SaveRecord record = read_save_record(guarded);
  if (!record.shape) return;
  const Coords old_shape = shape_in(old);
  const std::string stored = stored_metadata(array);
  if (!lists(record, stored) || record.shape->size() != old_shape.size()) {
    // Left as it is, it would count again if an edit brought back metadata that it lists.
    write(guarded, {.id = record.id});
    return;
  }
  const std::string metadata = main_file_text(document);
  if (metadata == stored) return;
  const Coords saved = common_corner(*record.shape, old_shape);
  const bool was_whole = saved == old_shape || product(old_shape) == 0;
  const Coords shape = shape_in(document);
  record.shape = was_whole && has_all_new_chunks ? shape : common_corner(saved, shape);
  record.metadata.insert(record.metadata.begin(), digest_text(metadata));
  if (record.metadata.size() > kMostDigests) {
    // The oldest goes, unless it is still the one in place after edits that have failed.
    const bool in_place = record.metadata.back() == digest_text(stored);
    record.metadata.erase(record.metadata.end() - (in_place ? 2 : 1));
  }
  write(guarded, record);
}

}  // namespace chunkwise::internal
