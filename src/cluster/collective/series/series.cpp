// Adding steps to a series.

#include "cluster/collective/series/series.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "codec/spelling.hpp"
#include "format/attributes.hpp"
#include "format/conventions/cf.hpp"
#include "format/zarr/metadata/documents.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr std::int64_t kMostUnsavedBytes = 16 * kMiB;

void check_dims(const ArrayDocuments& known, const ArrayDocuments& fresh) {
  std::map<std::string, std::int64_t> extents;
  for (const ArrayDocuments* arrays : {&known, &fresh}) {
    for (const auto& [name, document] : *arrays) {
      const Json& dims = document.at("dimension_names");
      for (std::size_t axis = 1; axis < dims.size(); ++axis) {
        if (!dims[axis].is_string()) continue;
        const auto dim = dims[axis].get<std::string>();
        const auto extent = document.at("shape").at(axis).get<std::int64_t>();
        if (const auto other = extents.emplace(dim, extent).first->second; other != extent) {
          fail<ValueError>("the dimension '{}' has the length {} in '{}', and {} in another array",
                           dim, extent, name, other);
        }
      }
    }
  }
}

/// The names of an array's dimensions that labels of steps could have too.
Dims dims_like_labels(const Json& array) {
  Dims dims;
  for (const Json& dim : array.at("dimension_names")) {
    const auto name = dim.get<std::string>();
    if (name != kSteps && (name.starts_with(kSteps) || name.starts_with(kTimes))) {
      dims.push_back(name);
    }
  }
  return dims;
}

/// What two definitions of an array must agree in. Codecs that lose nothing may differ, as the
/// stored one is used.
std::string kind_of(const Json& array) {
  const ArrayMetadata metadata = parse_array_document(array);
  const Coords& shape = metadata.geometry.shape;
  const std::string& codecs = metadata.encoding.block_json;
  return fmt::format("{} of shape {}{}", metadata.geometry.dtype.name(),
                     to_string(Shape(shape.begin() + 1, shape.end())),
                     metadata.encoding.traits.is_lossy ? " with " + codec_name_for(codecs) : "");
}

std::string overlaid(const std::string& below, const std::string& above) {
  Json attrs = parse_json(below);
  attrs.update(parse_json(above));
  return dump_json(attrs);
}

std::string stored_form(const std::string& attrs, const Json& array) {
  return attrs_for_dtype(attrs, parse_array_document(array).geometry.dtype);
}

/// With NaN and Infinity as strings, as they come back from a file.
std::string own_attrs(const Json& array) {
  return dump_json(array.value("attributes", Json::object()), JsonStyle::Listed);
}

std::string as_in_a_file(const std::string& attrs) {
  return dump_json(parse_json(attrs), JsonStyle::Listed);
}

/// Whether laying `given` over `old` changes how values are decoded, other than by a first marker.
bool changes_decoding(const std::string& old, const std::string& given) {
  const Json before = parse_json(old);
  Json after = parse_json(overlaid(old, given));
  for (const char* marker : {"_FillValue", "missing_value"}) {
    if (!before.contains(marker)) after.erase(marker);
  }
  return !cf_same_packing(old, dump_json(after));
}

}  // namespace

void TimeSeries::lay_out(const RunFiles& files) {
  if (!folder_names(files.path(kKey)).empty()) return;
  const std::string stage = files.fresh_stage(kKey);
  FileBatch batch(files.path(stage));
  batch.put(kDocumentName, SeriesGroup::text("{}", {}));
  batch.sync();
  files.install(stage, kKey);
}

TimeSeries::TimeSeries(RunFiles files, SeriesGroup::Source source) : files_(std::move(files)) {
  if (folder_names(files_.path(kKey)).empty()) return;
  const SeriesGroup stored(files_.path(kKey), source);
  timeline_ = stored.read_timeline();
  arrays_ = stored.growing;
  saved_ = timeline_.contents;
  overlong_ = !stored.labels.empty();
}

std::int64_t TimeSeries::place_of(std::int64_t step) const {
  const std::vector<std::int64_t>& steps = timeline_.steps;
  if (std::ranges::binary_search(steps, step)) return timeline_.place_after(step) - 1;
  fail<KeyError>("{} has no step {}; it has {}", files_.path(kKey), step,
                 steps.empty()
                     ? "none"
                     : fmt::format("{} from {} to {}", steps.size(), steps.front(), steps.back()));
}

std::int64_t TimeSeries::row_of(const std::string& name, std::int64_t step) const {
  const Places& places = timeline_.contents.of(name);
  const std::int64_t place = place_of(step);
  if (places.contains(place)) return places.count_before(place);
  fail<KeyError>("{} has no array '{}' at step {}", files_.path(kKey), name, step);
}

void TimeSeries::check_order(const NewStep& next) const {
  if (timeline_.steps.empty() || next.step > timeline_.steps.back()) return;
  const auto is_written = [&](const auto& row) {
    return timeline_.contents.of(row.first).contains(timeline_.contents.length - 1);
  };
  if (next.step < timeline_.steps.back() || next.rows.empty() ||
      std::ranges::any_of(next.rows, is_written)) {
    fail<ValueError>("steps must increase, and {} has step {} already, so {} cannot follow",
                     files_.path(kKey), timeline_.steps.back(), next.step);
  }
  const double known = timeline_.times.back();
  if (!std::isnan(known) && !std::isnan(next.time) && known != next.time) {
    fail<ValueError>("step {} of {} has the time {} already, and this call gives {}", next.step,
                     files_.path(kKey), known, next.time);
  }
}

void TimeSeries::check_like(const std::string& name, const Wanted& wanted) const {
  const Json& stored = arrays_.at(name);
  if (kind_of(wanted.document) != kind_of(stored)) {
    fail<ValueError>("{}/{} holds {}, and this step has {}", files_.path(kKey), name,
                     kind_of(stored), kind_of(wanted.document));
  }
  const std::string old = own_attrs(stored);
  const std::string given = as_in_a_file(stored_form(wanted.attrs, stored));
  if (wanted.packs ? !cf_same_packing(old, given) : changes_decoding(old, given)) {
    fail<ValueError>(
        "{}/{} has the attributes {}, and another scale, offset or marker, as in {}, would change "
        "its earlier steps",
        files_.path(kKey), name, old, given);
  }
}

void TimeSeries::check_vacant(const ArrayDocuments& arrays) const {
  // Reading all members for each of many new arrays would take too long.
  const auto may_collide = [&](const auto& array) {
    return has_document(locate(files_.path(key_of(array.first)))) ||
           !dims_like_labels(array.second).empty();
  };
  if (!timeline_.steps.empty() && std::ranges::none_of(arrays, may_collide)) return;
  const SeriesGroup stored(files_.path(kKey));
  for (const auto& [name, document] : stored.fixed) {
    if (!arrays.contains(name) && name != kSteps && name != kTimes) continue;
    fail<ValueError>("{}/{} is there already, and has no axis of steps", stored.path, name);
  }
  for (const auto& [name, document] : stored.labels) {
    if (!arrays.contains(name)) continue;
    fail<ValueError>("{}/{} is there already, and labels steps", stored.path, name);
  }
  for (const ArrayDocuments* members : {&stored.growing, &stored.labels}) {
    for (const auto& [name, document] : *members) {
      const bool is_in_the_way = timeline_.steps.empty() || arrays.contains(name);
      if (!is_in_the_way || row_count(document) == 0) continue;
      fail<ValueError>("{}/{} has an axis of steps, but the run did not write it; move it away",
                       stored.path, name);
    }
  }
  for (const auto& [name, document] : arrays) {
    for (const std::string& dim : dims_like_labels(document)) {
      if (!stored.labels.contains(dim)) continue;
      fail<ValueError>("'{}' cannot have the dimension '{}', which labels steps", name, dim);
    }
  }
}

void TimeSeries::create(const ArrayDocuments& arrays) {
  check_vacant(arrays);
  drop_empty_arrays();
  check_dims(arrays_, arrays);
  // The labels must be there before they count a step.
  if (timeline_.steps.empty()) store(saved_, false);
  std::map<std::string, RunFiles::Texts> folders;
  for (const auto& [name, document] : arrays) {
    folders[key_of(name)] = array_files(key_of(name), document);
  }
  has_unsaved_ = true;
  arrays_.insert(arrays.begin(), arrays.end());
  files_.install_folders(folders);
}

void TimeSeries::prepare(const NewStep& next, const std::map<std::string, Wanted>& wanted) {
  check_order(next);
  retract();
  ArrayDocuments fresh;
  for (const auto& [name, array] : wanted) {
    if (rows(name) > 0) {
      check_like(name, array);
    } else {
      fresh[name] = array.document;
    }
  }
  if (!fresh.empty() || timeline_.steps.empty()) create(fresh);
  for (const auto& [name, array] : wanted) {
    if (!fresh.contains(name)) overlay_attrs(name, array.attrs);
    if (tails_.contains(name) || !is_gathered(arrays_.at(name))) continue;
    const RowChunks chunks(files_.path(key_of(name)), arrays_.at(name));
    const std::int64_t first = chunks.chunk_start(rows(name));
    tails_.insert({name, {chunks, first, chunks.read(first, rows(name))}});
  }
}

void TimeSeries::overlay_attrs(const std::string& name, const std::string& attrs) {
  const Json& array = arrays_.at(name);
  const std::string given = stored_form(attrs, array);
  if (as_in_a_file(overlaid(own_attrs(array), given)) == own_attrs(array)) return;
  unsaved_attrs_.try_emplace(name, Json::object()).first->second.update(parse_json(given));
  has_unsaved_ = true;
}

void TimeSeries::annotate(const std::string& name, const std::string& attrs) {
  if (rows(name) == 0) return;
  const Json& array = arrays_.at(name);
  const std::string old = own_attrs(array);
  if (cf_same_packing(old, as_in_a_file(overlaid(old, stored_form(attrs, array))))) {
    overlay_attrs(name, attrs);
  }
}

void TimeSeries::add(const NewStep& next) {
  time_before_.reset();
  if (timeline_.steps.empty() || next.step > timeline_.steps.back()) {
    timeline_.steps.push_back(next.step);
    timeline_.times.push_back(next.time);
    ++timeline_.contents.length;
  } else {
    time_before_ = timeline_.times.back();
    if (!std::isnan(next.time)) timeline_.times.back() = next.time;
  }
  bool is_urgent = Clock::now() >= due_;
  for (const auto& [name, row] : next.rows) {
    timeline_.contents.places[name].push_back(timeline_.contents.length - 1);
    is_urgent |= row.empty();
    if (row.empty()) continue;
    Bytes& tail = tails_.at(name).rows;
    tail.insert(tail.end(), row.begin(), row.end());
    unsaved_bytes_ += std::ssize(row);
  }
  has_unsaved_ = true;
  if (!due_length_ && (is_urgent || unsaved_bytes_ >= kMostUnsavedBytes)) {
    due_length_ = timeline_.contents.length;
  }
}

bool TimeSeries::is_due() const {
  // A code may make a call for each array. Were the step saved in between, the arrays yet to come
  // would move to an axis of their own and back, and its labels would vanish under a reader.
  const Contents& contents = timeline_.contents;
  return due_length_ && (contents.length > *due_length_ + 1 || !contents.last_step_parts_an_axis());
}

void TimeSeries::save() {
  if (!has_unsaved_) return;
  const Clock::time_point start = Clock::now();
  retract();
  drop_empty_arrays();
  overlong_ = true;
  store(timeline_.contents, true);
  overlong_ = has_unsaved_ = false;
  saved_ = timeline_.contents;
  unsaved_bytes_ = 0;
  unsaved_attrs_.clear();
  due_length_.reset();
  for (auto& [name, tail] : tails_) {
    const std::int64_t first = tail.chunks.chunk_start(rows(name));
    const std::int64_t full_bytes = (first - tail.first) * tail.chunks.row_bytes();
    tail.rows.erase(tail.rows.begin(), tail.rows.begin() + full_bytes);
    tail.first = first;
  }
  // Even on a slow disk, saving small steps takes at most a twentieth of the time.
  const Clock::time_point end = Clock::now();
  due_ = end + std::max<Clock::duration>(std::chrono::seconds(1), 20 * (end - start));
}

void TimeSeries::save_or_take_back(const NewStep& added) try { save(); } catch (...) {
  const std::int64_t last = timeline_.contents.length - 1;
  for (const auto& [name, row] : added.rows) {
    timeline_.contents.places.at(name).erase_from(last);
    if (!row.empty()) tails_.at(name).rows.resize(tails_.at(name).rows.size() - row.size());
  }
  if (time_before_) {
    timeline_.times.back() = *time_before_;
  } else {
    timeline_.erase_from(last);
  }
  throw;
}

void TimeSeries::drop_empty_arrays() {
  for (auto next = arrays_.begin(); next != arrays_.end();) {
    const auto array = next++;
    const std::string& name = array->first;
    if (rows(name) > 0) continue;
    // One that could not be made may have no folder, or one that is the user's.
    if (has_document(locate(files_.path(key_of(name))))) files_.discard(key_of(name));
    tails_.erase(name);
    unsaved_attrs_.erase(name);
    arrays_.erase(array);
  }
}

SeriesMembers TimeSeries::members(const Contents& contents, const SeriesGroup& stored) const {
  ArrayDocuments documents = arrays_;
  for (auto& [name, document] : documents) {
    if (const auto found = stored.growing.find(name); found != stored.growing.end()) {
      document["attributes"] = found->second.value("attributes", Json::object());
      document["dimension_names"] = found->second.at("dimension_names");
    }
    if (const auto found = unsaved_attrs_.find(name); found != unsaved_attrs_.end()) {
      document["attributes"].update(found->second);
    }
  }
  return {contents, std::move(documents), stored};
}

void TimeSeries::store(const Contents& contents, bool grows) {
  const SeriesGroup stored(files_.path(kKey));
  const SeriesMembers all = members(contents, stored);
  std::map<std::string, RunFiles::Texts> new_labels;
  RunFiles::Texts chunks;
  RunFiles::Texts own;
  RunFiles::Texts commit;
  for (const auto& [name, label] : all.labels) {
    const std::string key = key_of(name);
    RunFiles::Texts metadata = array_files(key, label.document);
    const auto found = stored.labels.find(name);
    if (found == stored.labels.end()) {
      metadata.merge(label.chunks(files_, key, timeline_, 0));
      new_labels[key] = std::move(metadata);
      continue;
    }
    // A second call for the last stored step may have given it a time.
    if (const std::int64_t known = row_count(found->second); grows || known < label.places.size()) {
      chunks.merge(label.chunks(files_, key, timeline_, std::max<std::int64_t>(known - 1, 0)));
    }
    (name == kSteps ? commit : own).merge(metadata);
  }
  for (const auto& [name, document] : all.arrays) {
    const auto found = stored.growing.find(name);
    if (found == stored.growing.end() && contents.of(name).size() == 0) continue;
    if (grows && found != stored.growing.end() && found->second == document) continue;
    own.merge(array_files(key_of(name), document));
    if (const auto tail = tails_.find(name); grows && tail != tails_.end()) {
      chunks.merge(tail->second.chunks.encode(key_of(name), tail->second.first, tail->second.rows));
    }
  }
  ArrayDocuments listing = all.listing();
  listing.insert(stored.fixed.begin(), stored.fixed.end());
  const RunFiles::Texts group{{key_of(kDocumentName), SeriesGroup::text(stored.attrs, listing)}};

  files_.install_folders(new_labels);
  for (const auto& [key, text] : chunks) make_durable_folders(files_.path(parent_key(key)));
  // Whenever the job is killed, no metadata counts a row that is not there, and each array has all
  // the committed steps that are its own.
  files_.replace(grows ? std::vector{chunks, own, commit, group}
                       : std::vector{chunks, group, commit, own});
  for (const auto& [name, document] : stored.labels) {
    if (!all.labels.contains(name)) files_.discard(key_of(name));
  }
  arrays_ = all.arrays;
}

void TimeSeries::retract() {
  if (!overlong_) return;
  store(saved_, false);
  overlong_ = false;
}

}  // namespace chunkwise::internal::inline collective
