#include "format/zarr/rectilinear/chunks.hpp"

#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/block_grid.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/documents.hpp"

namespace chunkwise::internal {

namespace {

RectilinearGrid grid_of(const Location& location, const Json& document) {
  return naming_path(location.child(kDocumentName).path(), [&] {
    return RectilinearGrid(required_member(document, "chunk_grid"),
                           coords_member(document, "shape", 0));
  });
}

ArrayMetadata metadata_of(const Location& location, const Json& document, const Coords& largest) {
  const Json regular = with_regular_grid(document, coords_member(document, "shape", 0), largest);
  return chunks_for(location, regular, std::nullopt).metadata();
}

}  // namespace

RectilinearChunks::RectilinearChunks(Location location, const Json& document,
                                     std::optional<int> keep_bits, Missing missing)
    : location_(std::move(location)),
      grid_(grid_of(location_, document)),
      metadata_(metadata_of(location_, document, grid_.largest())),
      document_(std::make_shared<const Json>(document)),
      keep_bits_(keep_bits),
      missing_(missing) {}

std::shared_ptr<const Chunks> RectilinearChunks::of_shape(const Coords& chunk_shape) const {
  constexpr std::size_t kMostKept = 1024;
  std::unique_lock lock(mutex_);
  if (const auto found = stand_ins_.find(chunk_shape.to_shape()); found != stand_ins_.end()) {
    return found->second;
  }
  lock.unlock();
  Coords shape = grid_.counts();
  for (int axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = checked_multiply(shape[axis], chunk_shape[axis]);
  }
  const auto chunks = std::make_shared<Chunks>(
      chunks_for(location_, with_regular_grid(*document_, shape, chunk_shape), keep_bits_));
  chunks->set_missing(missing_);
  decltype(stand_ins_) dropped;
  lock.lock();
  if (stand_ins_.size() == kMostKept) dropped.swap(stand_ins_);
  std::shared_ptr<const Chunks> kept =
      stand_ins_.try_emplace(chunk_shape.to_shape(), chunks).first->second;
  lock.unlock();
  return kept;
}

std::vector<StoredBlock> blocks_holding(const RectilinearChunks& chunks, const Box& elements) {
  std::vector<StoredBlock> blocks;
  if (product(elements.shape) == 0) return blocks;
  const Box positions = chunks.grid().chunks_holding(elements);
  for (std::int64_t i = 0; i < product(positions.shape); ++i) {
    const Coords chunk = position_in(positions, i);
    const Box box = chunks.grid().box_of(chunk);
    const std::shared_ptr<const Chunks> regular = chunks.of_shape(box.shape);
    const Coords& block_shape = regular->geometry().block_shape;
    const Box part = common_box(box, elements);
    Region within;
    for (int axis = 0; axis < chunk.size(); ++axis) {
      within.push_back({part.start[axis] - box.start[axis], 1, part.shape[axis]});
    }
    const Box inner = cells_of(within, block_shape);
    for (std::int64_t k = 0; k < product(inner.shape); ++k) {
      StoredBlock block{regular, position_in(inner, k), {box.start, block_shape}};
      for (int axis = 0; axis < chunk.size(); ++axis) {
        block.box.start[axis] += block.position[axis] * block_shape[axis];
        block.position[axis] += chunk[axis] * regular->blocks_per_chunk()[axis];
      }
      blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

}  // namespace chunkwise::internal
