#include "cluster/collective/files/series.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "chunkwise/storage.hpp"
#include "codec/spelling.hpp"
#include "format/changes.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/save_record.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr const char* kMark = "chunkwise_series";
constexpr int kVersion = 1;

/// `step` and `time` have longer chunks than the other arrays, and the last is replaced each time.
constexpr std::int64_t kLabelsPerChunk = 1024;

Json label_document(const Scalar& fill_value) {
  const ArrayGeometry geometry{
      {0}, fill_value.dtype(), {kLabelsPerChunk}, {kLabelsPerChunk}, fill_value};
  const Layout layout{
      .codec = R"([{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}])"};
  const ArraySpec spec{geometry, choose_codec(geometry, layout, Place::Storage, {}), {"step"}, {}};
  return array_document(spec, Dialect::Zarr3, false);
}

/// The key and the bytes of the chunk that gets `next` after `values`.
template <class T>
std::pair<std::string, std::string> label_chunk(const std::string& name, const Json& document,
                                                const std::vector<T>& values, T next) {
  const ArrayMetadata metadata = parse_array_document(document);
  const std::int64_t chunk = std::ssize(values) / kLabelsPerChunk;
  std::vector<T> block(values.begin() + chunk * kLabelsPerChunk, values.end());
  block.push_back(next);
  block.resize(kLabelsPerChunk, metadata.geometry.fill_value.as<T>());
  const BlockLayout layout{{kLabelsPerChunk}, DType::of<T>()};
  const Codec& codec = *metadata.encoding.block_codec;
  std::string bytes(codec.max_encoded_size(layout), '\0');
  Scratch scratch;
  bytes.resize(codec.encode(layout, std::as_bytes(std::span(block)),
                            std::as_writable_bytes(std::span(bytes)), scratch));
  return {fmt::format("{}/{}/{}", TimeSeries::kKey, name, metadata.keys.key({chunk})), bytes};
}

template <class T>
std::vector<T> read_labels(const std::string& path, std::int64_t length) {
  const Array all = open_array(path, {.decode = false, .missing = "error"});
  return all[{Slice{0, length}}].to_vector<T>();
}

bool is_label(const std::string& name) { return name == "step" || name == "time"; }

struct SeriesOnDisk {
  explicit SeriesOnDisk(const std::string& path) {
    const Location location = locate(path);
    const std::optional<Json> group = read_document(location);
    if (!group || !is_group(*group)) fail<DataError>("{} is no longer a Zarr group", path);
    attrs = attrs_of(*group);
    if (parse_json(attrs).value(kMark, Json(kVersion)) != kVersion) {
      fail<ValueError>("{} needs a later release of chunkwise", path);
    }
    const Json listed = consolidated_members(*group);
    const Json::json_pointer steps("/step/shape/0");
    if (listed.contains(steps) && listed.at(steps).is_number_unsigned()) {
      committed = listed.at(steps).get<std::int64_t>();
    }
    add_members(location, "");
  }

  void add_members(const Location& group, const std::string& key) {  // NOLINT(misc-no-recursion)
    const Json::json_pointer first_dim("/dimension_names/0");
    for (const std::string& name : member_names(group)) {
      Json document = existing_document(group.child(name));
      if (is_v2(document)) continue;
      if (is_group(document)) add_members(group.child(name), join_key(key, name));
      const bool grows =
          key.empty() && document.contains(first_dim) && document.at(first_dim) == "step";
      (grows ? growing : fixed)[join_key(key, name)] = std::move(document);
    }
  }

  std::string attrs;
  /// The steps that the consolidated metadata counts.
  std::optional<std::int64_t> committed;
  /// The arrays whose first axis is the steps.
  ArrayDocuments growing;
  /// What else the user has put there, such as coordinates, at any depth.
  ArrayDocuments fixed;
};

/// Another program may have stored it anew, in a way that cannot be appended to.
bool can_grow(const std::string& name, const ArrayMetadata& metadata) {
  const ArrayGeometry& geometry = metadata.geometry;
  if (metadata.keys.key({0}) != "c/0") return false;
  if (!is_label(name)) return geometry.chunk_shape[0] == 1;
  return geometry.chunk_shape == Coords{kLabelsPerChunk} && !metadata.encoding.index &&
         geometry.dtype == (name == "step" ? int64 : float64);
}

void check_dims(const ArrayDocuments& arrays) {
  std::map<std::string, std::int64_t> extents;
  for (const auto& [name, document] : arrays) {
    const ArrayMetadata metadata = parse_array_document(document);
    for (int axis = 1; axis < metadata.geometry.shape.size(); ++axis) {
      const std::string& dim = metadata.dims[static_cast<std::size_t>(axis)];
      const std::int64_t extent = metadata.geometry.shape[axis];
      if (const std::int64_t known = extents.emplace(dim, extent).first->second; known != extent) {
        fail<ValueError>("the dimension '{}' has the length {} in '{}', and {} in another array",
                         dim, extent, name, known);
      }
    }
  }
}

std::string names_in(const ArrayDocuments& arrays) {
  return arrays.empty() ? "no arrays" : fmt::to_string(fmt::join(std::views::keys(arrays), ", "));
}

}  // namespace

std::vector<std::int64_t> numbered_entries(const std::string& folder) {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : folder_names(folder)) {
    const std::int64_t number = parse_number<std::int64_t>(name).value_or(-1);
    if (number >= 0 && std::to_string(number) == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void TimeSeries::lay_out(const RunFiles& files) {
  if (!folder_names(files.path(kKey)).empty()) return;
  const std::string stage = files.fresh_stage(kKey);
  FileBatch batch(files.path(stage));
  batch.put(kDocumentName, group_text(fmt::format(R"({{"{}": {}}})", kMark, kVersion)));
  batch.sync();
  files.install(stage, kKey);
}

TimeSeries::TimeSeries(RunFiles files) : files_(std::move(files)) {
  const std::string path = files_.path(kKey);
  if (folder_names(path).empty()) return;
  const SeriesOnDisk stored(path);

  // Whichever metadata counts fewest steps: a crash may have come between any two files.
  std::int64_t length = stored.committed.value_or(std::numeric_limits<std::int64_t>::max());
  std::int64_t longest = 0;
  for (const auto& [name, document] : stored.growing) {
    const ArrayMetadata metadata = parse_array_document(document);
    const std::int64_t own = metadata.geometry.shape[0];
    if (!can_grow(name, metadata) || own + 1 < stored.committed.value_or(0)) {
      fail<DataError>("{}/{} has an axis of steps, but is not as the run wrote it", path, name);
    }
    length = std::min(length, own);
    longest = std::max(longest, own);
    (is_label(name) ? labels_ : arrays_)[name] = document;
  }
  if (longest == 0) return;
  if (labels_.size() != 2) fail<DataError>("{} has lost its array of steps or of times", path);
  steps_ = read_labels<std::int64_t>(path + "/step", length);
  times_ = read_labels<double>(path + "/time", length);
  overlong_ = true;
}

std::int64_t TimeSeries::row_of(std::int64_t step) const {
  const auto found = std::ranges::lower_bound(steps_, step);
  if (found != steps_.end() && *found == step) return found - steps_.begin();
  fail<KeyError>("{} has no step {}; it has {}", files_.path(kKey), step,
                 steps_.empty()
                     ? "none"
                     : fmt::format("{} from {} to {}", length(), steps_.front(), steps_.back()));
}

double TimeSeries::time_at(std::int64_t row) const {
  return times_.at(static_cast<std::size_t>(row));
}

ArrayDocuments TimeSeries::members(std::int64_t length) const {
  ArrayDocuments all = labels_;
  all.insert(arrays_.begin(), arrays_.end());
  for (auto& [name, document] : all) document.at("shape").at(0) = length;
  return all;
}

std::pair<RunFiles::Texts, RunFiles::Texts> TimeSeries::metadata(std::int64_t length) const {
  // Read anew, since the user may add arrays and attributes between any two steps.
  SeriesOnDisk stored(files_.path(kKey));
  ArrayDocuments all = members(length);
  RunFiles::Texts own;
  for (auto& [name, document] : all) {
    if (const auto found = stored.growing.find(name); found != stored.growing.end()) {
      document["attributes"] = found->second.value("attributes", Json::object());
    }
    const std::string text = main_file_text(document);
    own[fmt::format("{}/{}/{}", kKey, name, kDocumentName)] = text;
    own[fmt::format("{}/{}/{}", kKey, name, kSaveRecordName)] = save_record_text(text);
  }
  all.merge(stored.fixed);
  return {own, {{join_key(kKey, kDocumentName), group_text(stored.attrs, all)}}};
}

void TimeSeries::retract() {
  if (!overlong_) return;
  const auto [own, group] = metadata(length());
  files_.replace({group, own});
  overlong_ = false;
}

void TimeSeries::create(const ArrayDocuments& arrays) {
  check_dims(arrays);
  const SeriesOnDisk stored(files_.path(kKey));
  for (const auto& [name, document] : stored.fixed) {
    if (!arrays.contains(name) && !is_label(name)) continue;
    fail<ValueError>("{}/{} is there already, and has no axis of steps", files_.path(kKey), name);
  }
  for (const auto& [name, document] : stored.growing) {
    // The run's own are empty by now, so this one is the user's.
    if (parse_array_document(document).geometry.shape[0] == 0) continue;
    fail<ValueError>("{}/{} has an axis of steps, but the run did not write it; move it away",
                     files_.path(kKey), name);
  }
  if (!stored.growing.empty()) {
    files_.replace({{{join_key(kKey, kDocumentName), group_text(stored.attrs, stored.fixed)}}});
  }
  for (const auto& [name, document] : stored.growing) files_.discard(join_key(kKey, name));
  labels_ = {
      {"step", label_document(Scalar::zero(int64))},
      {"time", label_document(Scalar(std::numeric_limits<double>::quiet_NaN()).cast(float64))}};
  arrays_ = arrays;
  overlong_ = false;

  const std::string stage = files_.fresh_stage(kKey);
  FileBatch batch(files_.path(stage));
  const ArrayDocuments all = members(0);
  for (const auto& [name, document] : all) {
    make_folders(files_.path(fmt::format("{}/{}/c", stage, name)));
    batch.put(join_key(name, kDocumentName), main_file_text(document));
  }
  batch.sync();
  for (const auto& [name, document] : all) {
    files_.install(join_key(stage, name), join_key(kKey, name));
  }
  files_.replace({metadata(0).second});
}

void TimeSeries::check_like(const ArrayDocuments& wanted) const {
  if (names_in(wanted) != names_in(arrays_)) {
    fail<ValueError>(
        "each step of {} holds {}, and this one has {}; other arrays need a run of their own",
        files_.path(kKey), names_in(arrays_), names_in(wanted));
  }
  for (const auto& [name, document] : wanted) {
    const auto words = [](const Json& array) {
      const ArrayMetadata metadata = parse_array_document(array);
      const Coords& shape = metadata.geometry.shape;
      // Codecs that lose nothing may differ, as the stored one is used.
      const std::string& codecs = metadata.encoding.block_json;
      return fmt::format(
          "{} of shape {}{}", metadata.geometry.dtype.name(),
          to_string(Shape(shape.begin() + 1, shape.end())),
          metadata.encoding.traits.is_lossy ? " with " + codec_name_for(codecs) : "");
    };
    if (words(document) != words(arrays_.at(name))) {
      fail<ValueError>("{}/{} holds {}, and this step has {}", files_.path(kKey), name,
                       words(arrays_.at(name)), words(document));
    }
  }
}

void TimeSeries::prepare(std::int64_t step, const ArrayDocuments& wanted) {
  retract();
  if (steps_.empty()) {
    create(wanted);
    return;
  }
  if (step <= steps_.back()) {
    fail<ValueError>("steps must increase, and {} has step {} already, so {} cannot follow",
                     files_.path(kKey), steps_.back(), step);
  }
  check_like(wanted);
}

void TimeSeries::commit(std::int64_t step, double time) {
  const auto [own, group] = metadata(length() + 1);
  overlong_ = true;
  files_.replace({{label_chunk("step", labels_.at("step"), steps_, step),
                   label_chunk("time", labels_.at("time"), times_, time)},
                  own,
                  group});
  steps_.push_back(step);
  times_.push_back(time);
  overlong_ = false;
}

std::vector<std::string> TimeSeries::rewind(std::optional<std::int64_t> last) {
  steps_.erase(std::ranges::upper_bound(steps_, last.value_or(-1)), steps_.end());
  times_.resize(steps_.size());
  retract();
  note_replaced(locate(files_.path(kKey)));
  std::vector<std::string> beyond;
  for (const auto& [name, document] : members(0)) {
    const std::string chunks = fmt::format("{}/{}/c", kKey, name);
    const std::int64_t kept = is_label(name) ? ceil_div(length(), kLabelsPerChunk) : length();
    for (const std::int64_t row : numbered_entries(files_.path(chunks))) {
      if (row >= kept) beyond.push_back(join_key(chunks, std::to_string(row)));
    }
  }
  return beyond;
}

}  // namespace chunkwise::internal::inline collective
