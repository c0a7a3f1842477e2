#include "dataset/pyramid/level_target.hpp"

#include <numeric>
#include <utility>

namespace chunkwise::internal {

LevelTarget::LevelTarget(std::shared_ptr<ArrayTarget> stored, const ArrayGeometry& geometry,
                         const Coords& factors, Summary summary, std::int64_t budget)
    : stored_(std::move(stored)),
      geometry_(geometry),
      factors_(factors),
      summary_(summary),
      cell_(geometry.block_shape),
      chunks_(geometry.chunk_shape) {
  for (int axis = 0; axis < cell_.size(); ++axis) {
    if (cell_[axis] < geometry.shape[axis]) cell_[axis] = std::lcm(cell_[axis], factors[axis]);
    chunks_[axis] = std::lcm(chunks_[axis], cell_[axis]);
  }
  const Coords shape = grid_shape(geometry.shape, factors);
  // It stays while the level after it is made, and the two share the quarter for intermediates.
  const bool is_small = byte_size(shape, geometry.dtype) <= budget / 8;
  next_ = std::make_shared<Temporary>(shape, geometry.dtype, grid_shape(cell_, factors), is_small,
                                      "the next level");
}

NodePtr LevelTarget::next_level() const { return load(SourcePtr(next_, next_->source())); }

std::optional<Target::Blocks> LevelTarget::settle(const std::optional<Coords>& /*grain*/) {
  stored_->settle({});
  return Blocks{chunks_, cell_};
}

std::int64_t LevelTarget::worker_bytes() const {
  return product(grid_shape(chunks_, geometry_.chunk_shape)) * stored_->worker_bytes() +
         byte_size(cell_, geometry_.dtype) + next_->worker_bytes();
}

void LevelTarget::open(const Evaluation& evaluation, const BlockSampler& sample) {
  next_->open(evaluation, {});
  stored_->open(evaluation, [&](const Coords& block, MutableBytes out) {
    const std::size_t itemsize = geometry_.dtype.itemsize();
    const Box box = cell_box(block, geometry_.block_shape, geometry_.shape);
    Coords cell = box.start;
    Coords inside = box.start;
    for (int axis = 0; axis < cell.size(); ++axis) {
      cell[axis] /= cell_[axis];
      inside[axis] %= cell_[axis];
    }
    const AlignedBuffer values(byte_size(cell_, geometry_.dtype));
    sample(cell, values.bytes());
    copy_strided({out.data(), dense_strides(geometry_.block_shape, itemsize)},
                 Strided{values.data(), dense_strides(cell_, itemsize)}.at(inside), box.shape,
                 itemsize);
  });
}

Strided LevelTarget::begin(Worker& worker, const Box& box) {
  return cell_ == geometry_.block_shape ? stored_->begin(worker, box)
                                        : worker.take(cell_, geometry_.dtype);
}

void LevelTarget::end(Worker& worker, const Box& box, const Strided& values) {
  const Box half{grid_shape(box.start, factors_), grid_shape(box.shape, factors_)};
  const Strided summaries = next_->begin(worker, half);
  halve(summaries, values, box.shape, factors_, geometry_.dtype, summary_);
  next_->end(worker, half, summaries);
  if (cell_ == geometry_.block_shape) {
    stored_->end(worker, box, values);
  } else {
    store_blocks(worker, box, values);
  }
}

void LevelTarget::store_blocks(Worker& worker, const Box& cell, const Strided& values) {
  const Coords blocks = grid_shape(cell.shape, geometry_.block_shape);
  Coords position(blocks.size(), 0);
  do {
    const Worker::Frame frame(worker);
    Box box = cell_box(position, geometry_.block_shape, cell.shape);
    const Strided part = values.at(box.start);
    for (int axis = 0; axis < blocks.size(); ++axis) box.start[axis] += cell.start[axis];
    const Strided block = stored_->begin(worker, box);
    copy_strided(block, part, box.shape, geometry_.dtype.itemsize());
    stored_->end(worker, box, block);
  } while (advance(position, blocks));
}

void LevelTarget::close() {
  next_->close();
  stored_->close();
}

}  // namespace chunkwise::internal
