#include "cluster/collective/series/series_group.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/series/row_chunks.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/quantities.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/save_record.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr const char* kMark = "chunkwise_series";
constexpr int kVersion = 2;
/// The attribute by which the labels of an axis other than `step` name its owner.
constexpr const char* kOwner = "chunkwise_steps_of";
constexpr std::int64_t kLabelsPerChunk = 1024;

/// Empty if it has no name.
std::string first_dim(const Json& document) {
  const Json& dims = member_of(document, "dimension_names");
  return dims.is_array() && !dims.empty() && dims[0].is_string() ? dims[0].get<std::string>() : "";
}

std::string owner_in(const Json& label) {
  const Json& owner = member_of(member_of(label, "attributes"), kOwner);
  return owner.is_string() ? owner.get<std::string>() : "";
}

/// "time_u" for "step_u".
std::string times_of(const std::string& axis) { return kTimes + axis.substr(std::strlen(kSteps)); }

bool is_label(const std::string& name, const Json& document) {
  const std::string axis = first_dim(document);
  return axis.starts_with(kSteps) && (name == axis || name == times_of(axis)) &&
         (axis == kSteps || !owner_in(document).empty());
}

// NOLINTNEXTLINE(misc-no-recursion)
void add_members(ArrayDocuments& members, const Location& group, const std::string& key) {
  for (const std::string& name : member_names(group)) {
    Json document = existing_document(group.child(name));
    if (is_v2(document)) continue;
    if (is_group(document)) add_members(members, group.child(name), join_key(key, name));
    members[join_key(key, name)] = std::move(document);
  }
}

[[noreturn]] void fail_foreign(const std::string& path, const std::string& name) {
  fail<DataError>("{}/{} has an axis of steps, but is not as the run wrote it", path, name);
}

/// Another program may have stored it anew, in a way that cannot be appended to.
bool can_grow(const ArrayMetadata& metadata) {
  const ArrayGeometry& geometry = metadata.geometry;
  if (metadata.keys.key({0}) != "c/0") return false;
  Coords gathered = geometry.shape;
  gathered[0] = rows_to_gather(geometry);
  return geometry.chunk_shape[0] == 1 ||
         (geometry.chunk_shape == gathered && !metadata.encoding.index);
}

template <class T>
std::vector<T> read_label(const SeriesGroup& group, const std::string& name, std::int64_t most) {
  const auto found = group.labels.find(name);
  if (found == group.labels.end()) {
    fail<DataError>("{} has lost its array of steps or of times", group.path);
  }
  const ArrayGeometry geometry = parse_array_document(found->second).geometry;
  if (geometry.block_shape != Coords{kLabelsPerChunk} || geometry.dtype != DType::of<T>() ||
      geometry.chunk_shape != geometry.block_shape) {
    fail_foreign(group.path, name);
  }
  const Bytes bytes = RowChunks(join_key(group.path, name), found->second)
                          .read(0, std::min(geometry.shape[0], most));
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
  return values;
}

/// The places of an axis' steps among `steps`. It may have later ones, which were not committed.
Places read_axis(const SeriesGroup& group, const std::string& axis, const Timeline& timeline) {
  if (axis == kSteps) return Places(timeline.contents.length);
  Places places;
  for (const std::int64_t step : read_label<std::int64_t>(group, axis, INT64_MAX)) {
    if (timeline.steps.empty() || step > timeline.steps.back()) break;
    const std::int64_t place = timeline.place_after(step) - 1;
    if (place < 0 || timeline.steps[static_cast<std::size_t>(place)] != step ||
        places.count_before(place) < places.size()) {
      fail_foreign(group.path, axis);
    }
    places.push_back(place);
  }
  return places;
}

Json label_document(bool holds_times, const std::string& axis, std::int64_t length) {
  const Scalar fill_value = holds_times
                                ? Scalar(std::numeric_limits<double>::quiet_NaN()).cast(float64)
                                : Scalar::zero(int64);
  const ArrayGeometry geometry{
      {length}, fill_value.dtype(), {kLabelsPerChunk}, {kLabelsPerChunk}, fill_value};
  const Layout layout{
      .codec = R"([{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}])"};
  const ArraySpec spec{geometry, choose_codec(geometry, layout, Place::Storage, {}), {axis}, {}};
  return array_document(spec, Dialect::Zarr3, false);
}

/// An axis keeps its name, so that a name stands for the same steps whenever a job is killed.
std::string axis_name(const std::string& owner, const SeriesGroup& stored,
                      std::set<std::string>& taken) {
  for (const auto& [name, document] : stored.labels) {
    if (owner_in(document) == owner) return first_dim(document);
  }
  if (taken.empty()) taken = stored.names_in_use();
  std::string axis = fmt::format("{}_{}", kSteps, owner);
  // Spaces part the names in the attribute `coordinates`.
  std::ranges::replace(axis, ' ', '_');
  while (taken.contains(axis) || taken.contains(times_of(axis))) axis += '_';
  taken.insert({axis, times_of(axis)});
  return axis;
}

/// Puts the array along `axis`, whose times become its coordinate in place of the old ones.
void move_to_axis(Json& array, const std::string& axis) {
  const std::string old_times = times_of(first_dim(array));
  array.at("dimension_names").at(0) = axis;
  Json& attrs = array["attributes"];
  std::istringstream words(text_attribute(attrs, "coordinates"));
  std::vector<std::string> names;
  for (std::string name; words >> name;) {
    if (name == old_times || name == kTimes) name = times_of(axis);
    names.push_back(name);
  }
  if (!names.empty()) attrs["coordinates"] = fmt::to_string(fmt::join(names, " "));
}

}  // namespace

std::int64_t row_count(const Json& array) { return coords_member(array, "shape", 0)[0]; }

SeriesGroup::SeriesGroup(std::string folder, Source source) : path(std::move(folder)) {
  const Location location = locate(path);
  const std::optional<Json> group = read_document(location);
  if (!group || !is_group(*group)) fail<DataError>("{} is no longer a Zarr group", path);
  attrs = attrs_of(*group);
  const Json version = parse_json(attrs).value(kMark, Json(kVersion));
  if (version != 1 && version != kVersion) {
    fail<ValueError>("{} needs a later release of chunkwise", path);
  }
  const Json listed =
      version == 1 || source == Source::Listing ? consolidated_members(*group) : Json();
  if (version == 1 && listed.contains(kSteps)) listed_steps = row_count(listed.at(kSteps));
  if (source == Source::Files) {
    add_members(fixed, location, "");
  } else {
    for (const auto& member : listed.items()) fixed[member.key()] = member.value();
  }

  const auto take = [&](ArrayDocuments& into, const auto& belongs) {
    for (auto next = fixed.begin(); next != fixed.end();) {
      const auto member = next++;
      if (!parent_key(member->first).empty() || !belongs(member->first, member->second)) continue;
      into.insert(fixed.extract(member));
    }
  };
  take(labels, is_label);
  take(growing, [&](const std::string& /*name*/, const Json& document) {
    const std::string axis = first_dim(document);
    return axis == kSteps || (axis.starts_with(kSteps) && labels.contains(axis));
  });
}

std::string SeriesGroup::text(const std::string& attrs, const ArrayDocuments& members) {
  Json marked = parse_json(attrs);
  marked[kMark] = kVersion;
  return group_text(dump_json(marked), members);
}

Timeline SeriesGroup::read_timeline() const {
  std::int64_t longest = 0;
  for (const ArrayDocuments* arrays : {&labels, &growing}) {
    for (const auto& [name, document] : *arrays) {
      longest = std::max(longest, parse_array_document(document).geometry.shape[0]);
    }
  }
  Timeline timeline;
  if (longest > 0) {
    timeline.steps = read_label<std::int64_t>(*this, kSteps, listed_steps.value_or(INT64_MAX));
    timeline.contents.length = std::ssize(timeline.steps);
    timeline.times = read_label<double>(*this, kTimes, timeline.contents.length);
    if (timeline.times.size() != timeline.steps.size()) fail_foreign(path, kTimes);
  }
  std::map<std::string, Places> axes;
  for (const auto& [name, document] : growing) {
    const ArrayMetadata metadata = parse_array_document(document);
    if (!can_grow(metadata)) fail_foreign(path, name);
    const std::int64_t rows = metadata.geometry.shape[0];
    if (rows == 0) continue;
    const std::string axis = first_dim(document);
    if (!axes.contains(axis)) axes[axis] = read_axis(*this, axis, timeline);
    Places& places = timeline.contents.places[name] = axes[axis];
    // Only the last step can be under way for an array, as when a second call adds to it.
    if (rows < places.count_before(timeline.contents.length - 1)) fail_foreign(path, name);
    if (rows < places.size()) places.erase_from(timeline.contents.length - 1);
  }
  return timeline;
}

std::set<std::string> SeriesGroup::names_in_use() const {
  std::set<std::string> names;
  for (const ArrayDocuments* members : {&labels, &growing, &fixed}) {
    for (const auto& [name, document] : *members) {
      names.insert(name);
      for (const Json& dim : member_of(document, "dimension_names")) {
        if (dim.is_string()) names.insert(dim.get<std::string>());
      }
    }
  }
  return names;
}

RunFiles::Texts SeriesMembers::Label::chunks(const RunFiles& files, const std::string& key,
                                             const Timeline& timeline, std::int64_t row) const {
  const RowChunks chunks(files.path(key), document);
  const std::int64_t first = chunks.chunk_start(row);
  const auto encode = [&]<class T>(const std::vector<T>& all) {
    std::vector<T> own;
    for (const std::int64_t place : places.list(first)) {
      own.push_back(all[static_cast<std::size_t>(place)]);
    }
    return chunks.encode(key, first, std::as_bytes(std::span(own)));
  };
  return holds_times ? encode(timeline.times) : encode(timeline.steps);
}

SeriesMembers::SeriesMembers(const Contents& contents, ArrayDocuments documents,
                             const SeriesGroup& stored)
    : arrays(std::move(documents)) {
  const auto stored_attrs = [&](const std::string& name) {
    const auto found = stored.labels.find(name);
    return found == stored.labels.end() ? Json::object()
                                        : found->second.value("attributes", Json::object());
  };
  const auto add_axis = [&](const std::string& axis, const Places& places,
                            const std::string& owner) {
    for (const bool holds_times : {false, true}) {
      const std::string name = holds_times ? times_of(axis) : axis;
      Json attrs = stored_attrs(name);
      // So that the units of the times need to be given only once.
      attrs.update(stored_attrs(holds_times ? kTimes : kSteps));
      if (!holds_times) attrs["coordinates"] = times_of(axis);
      if (!owner.empty()) attrs[kOwner] = owner;
      Json document = label_document(holds_times, axis, places.size());
      document["attributes"] = std::move(attrs);
      labels.insert({name, {std::move(document), places, holds_times}});
    }
  };

  std::map<Places, std::string> axes{{Places(contents.length), kSteps}, {Places(), kSteps}};
  add_axis(kSteps, Places(contents.length), "");
  std::set<std::string> taken;
  for (auto& [name, document] : arrays) {
    const Places& places = contents.of(name);
    const auto [axis, is_new] = axes.try_emplace(places);
    if (is_new) add_axis(axis->second = axis_name(name, stored, taken), places, name);
    document.at("shape").at(0) = places.size();
    move_to_axis(document, axis->second);
  }
}

ArrayDocuments SeriesMembers::listing() const {
  ArrayDocuments all;
  for (const auto& [name, label] : labels) all[name] = label.document;
  for (const auto& [name, document] : arrays) {
    if (row_count(document) > 0) all[name] = document;
  }
  return all;
}

RunFiles::Texts array_files(const std::string& key, const Json& document) {
  const std::string text = main_file_text(document);
  return {{join_key(key, kDocumentName), text},
          {join_key(key, kSaveRecordName), save_record_text(text)}};
}

}  // namespace chunkwise::internal::inline collective
