#include "format/zarr/provenance.hpp"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "format/conventions/cf.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/documents.hpp"

namespace chunkwise::internal {

namespace {

bool lies_inside(const Coords& corner, const std::optional<Coords>& shape) {
  // NCZarr stores a scalar with the shape [1].
  if (!shape || shape->size() < corner.size()) return false;
  return std::equal(corner.begin(), corner.end(), shape->begin(), std::less());
}

}  // namespace

Provenance::Provenance(Location array, bool is_v2)
    : array_(std::move(array)),
      is_v2_(is_v2),
      path_(array_.store->local_path(array_.key).value_or("")) {
  SaveRecord record = read_save_record(array_);
  saved_shape_ = record.shape;
  had_id_ = !record.id.empty();
  identity_ = path_.empty() ? std::move(record.id) : identity_now();
}

bool Provenance::has_lost(const Coords& corner) const {
  if (record_is_void_ || !lies_inside(corner, saved_shape_)) return false;
  // The array may have been shrunk and grown again since it was opened.
  const std::optional<Coords> shape = vouched_shape(array_, true);
  if (!shape) record_is_void_ = true;
  return lies_inside(corner, shape);
}

Provenance::Stamps Provenance::metadata_stamps() const {
  if (path_.empty()) return {};
  if (!is_v2_) return {stamp_of(join_key(path_, kDocumentName))};
  return {stamp_of(join_key(path_, kV2ArrayName)), stamp_of(join_key(path_, kV2AttrsName))};
}

std::string Provenance::identity_now() const {
  return path_.empty() ? read_save_record(array_, had_id_).id : identity_of_folder(path_);
}

bool Provenance::follow() const {
  const std::string now = identity_now();
  const std::scoped_lock lock(mutex_);
  return std::exchange(identity_, now) != now;
}

bool Provenance::still_holds(const Chunks& known, const std::function<std::string()>& attrs) const {
  const Stamps stamps = metadata_stamps();
  if (const std::scoped_lock lock(mutex_); stamps.front() && stamps == good_stamps_) return true;

  std::optional<Json> document;
  std::string identity;
  array_.store->for_each(2, [&](std::size_t step) {
    if (step == 0) document = read_document(array_);
    if (step == 1) identity = identity_now();
  });
  if (!document) fail<StaleError>("{} has been removed since it was opened", array_.path());
  if (is_group(*document)) return false;
  const Chunks stored = chunks_for(array_, *document, std::nullopt);
  if (stored.metadata().signature != known.metadata().signature ||
      exceeds(known.geometry().shape, stored.geometry().shape) ||
      !cf_same_packing(stored.metadata().attrs.json, attrs())) {
    return false;
  }
  const std::scoped_lock lock(mutex_);
  if (identity != identity_) return false;
  good_stamps_ = stamps;
  return true;
}

}  // namespace chunkwise::internal
