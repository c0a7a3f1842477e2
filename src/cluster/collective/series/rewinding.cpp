// Rewinding a series. The steps that it loses become a series of their own: its metadata and its
// gathered rows are written first, then the series is cut, and last the other rows are moved.

#include <fmt/format.h>

#include <algorithm>

#include "cluster/collective/series/series.hpp"
#include "format/changes.hpp"
#include "format/zarr/metadata/documents.hpp"

namespace chunkwise::internal::inline collective {

namespace {

/// The series that is on its way aside. Unlike the work folder, it outlasts a job that is killed.
constexpr const char* kLeaving = ".leaving";
constexpr const char* kStageName = "leaving";

std::string row_key(const std::string& series, const std::string& name, std::int64_t row) {
  return fmt::format("{}/{}/c/{}", series, name, row);
}

}  // namespace

std::string TimeSeries::resume_rewind() {
  if (folder_names(files_.path(kLeaving)).empty()) return "";
  const std::int64_t first = SeriesGroup(files_.path(kLeaving)).read_timeline().steps.at(0);
  if (!timeline_.steps.empty() && timeline_.steps.back() >= first) {
    files_.discard(kLeaving);
    return "";
  }
  retract();
  return move_rows_aside(files_.vacant_aside());
}

void TimeSeries::stage_rewind(std::int64_t last) const {
  const std::int64_t place = timeline_.place_after(last);
  if (place == timeline_.contents.length) return;
  const Timeline rest = timeline_.from(place);
  const SeriesGroup stored(files_.path(kKey));
  ArrayDocuments documents = arrays_;
  std::erase_if(documents,
                [&](const auto& array) { return !rest.contents.places.contains(array.first); });
  const SeriesMembers all(rest.contents, std::move(documents), stored);

  FileBatch batch(files_.path(files_.fresh_stage(kStageName)));
  const auto put = [&](const RunFiles::Texts& texts) {
    for (const auto& [key, text] : texts) batch.put(key, text);
  };
  for (const auto& [name, document] : all.listing()) put(array_files(name, document));
  for (const auto& [name, label] : all.labels) put(label.chunks(files_, name, rest, 0));
  for (const auto& [name, document] : all.arrays) {
    if (!is_gathered(document)) continue;
    const RowChunks chunks(files_.path(key_of(name)), arrays_.at(name));
    const std::int64_t kept = timeline_.contents.of(name).count_before(place);
    for (std::int64_t row = kept; row < rows(name); row += chunks.rows_per_chunk()) {
      const std::int64_t end = std::min(row + chunks.rows_per_chunk(), rows(name));
      put(chunks.encode(name, row - kept, chunks.read(row, end)));
    }
  }
  batch.put(kDocumentName, SeriesGroup::text(stored.attrs, all.listing()));
  batch.sync();
}

std::string TimeSeries::rewind(std::int64_t last, const std::string& aside) {
  const std::int64_t place = timeline_.place_after(last);
  const bool loses_steps = place < timeline_.contents.length;
  if (loses_steps) {
    files_.install(join_key(RunFiles::kWork, kStageName), kLeaving);
    timeline_.erase_from(place);
    saved_ = timeline_.contents;
    overlong_ = true;
  }
  retract();
  note_replaced(locate(files_.path(kKey)));
  std::string moved = loses_steps ? move_rows_aside(aside) : "";
  drop_empty_arrays();
  remove_chunks_beyond_the_end();
  return moved;
}

std::string TimeSeries::move_rows_aside(const std::string& aside) const {
  const SeriesGroup leaving(files_.path(kLeaving));
  for (const auto& [name, document] : leaving.growing) {
    if (is_gathered(document)) continue;
    const std::string from = files_.path(join_key(key_of(name), "c"));
    const std::string to = fmt::format("{}/{}/c", leaving.path, name);
    make_folders(to);
    sync_path(join_key(leaving.path, name));
    const std::vector<std::int64_t> moved = numbered_entries(to);
    const std::vector<std::int64_t> left = numbered_entries(from);
    for (const std::int64_t row : left) {
      const std::int64_t new_row = row - rows(name);
      if (new_row < 0 || new_row >= row_count(document)) continue;
      if (std::ranges::binary_search(moved, new_row)) continue;
      move_path(files_.path(row_key(kKey, name, row)),
                files_.path(row_key(kLeaving, name, new_row)));
    }
    sync_path(to);
    if (!left.empty()) sync_path(from);
  }
  const std::string key = join_key(aside, kKey);
  make_durable_folders(files_.path(aside));
  files_.install(kLeaving, key);
  sync_path(files_.path());
  return files_.path(key);
}

/// They are of steps that were never committed, or hold rows that have been copied aside.
void TimeSeries::remove_chunks_beyond_the_end() const {
  const SeriesGroup stored(files_.path(kKey));
  for (const ArrayDocuments* arrays : {&stored.labels, &stored.growing}) {
    for (const auto& [name, document] : *arrays) {
      const ArrayGeometry geometry = parse_array_document(document).geometry;
      const std::int64_t kept = ceil_div(geometry.shape[0], geometry.chunk_shape[0]);
      for (const std::int64_t row : numbered_entries(files_.path(join_key(key_of(name), "c")))) {
        if (row >= kept) remove_path(files_.path(row_key(kKey, name, row)));
      }
    }
  }
}

}  // namespace chunkwise::internal::inline collective
