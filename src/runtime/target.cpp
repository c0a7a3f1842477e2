#include "runtime/target.hpp"

#include "runtime/cells.hpp"

namespace chunkwise::internal {

namespace {

class MemoryTarget final : public Target {
 public:
  explicit MemoryTarget(const Strided& memory) : memory_(memory) {}

  std::optional<Blocks> settle(const std::optional<Coords>& /*grain*/) override { return {}; }
  [[nodiscard]] std::string description() const override { return "the result"; }
  Strided begin(Worker& /*worker*/, const Box& box) override { return memory_.at(box.start); }

 private:
  Strided memory_;
};

class VisitingTarget final : public Target {
 public:
  VisitingTarget(DType dtype, const std::optional<Blocks>& blocks,
                 std::function<void(const Box&, std::byte*)> visit)
      : dtype_(dtype), blocks_(blocks), visit_(std::move(visit)) {}

  std::optional<Blocks> settle(const std::optional<Coords>& /*grain*/) override { return blocks_; }
  [[nodiscard]] std::string description() const override { return "the caller"; }
  Strided begin(Worker& worker, const Box& box) override { return worker.take(box.shape, dtype_); }
  void end(Worker& /*worker*/, const Box& box, const Strided& values) override {
    visit_(box, values.data);
  }

 private:
  DType dtype_;
  std::optional<Blocks> blocks_;
  std::function<void(const Box&, std::byte*)> visit_;
};

}  // namespace

TargetPtr memory_target(const Strided& memory) { return std::make_shared<MemoryTarget>(memory); }

TargetPtr visiting_target(DType dtype, const Target::Blocks& blocks,
                          std::function<void(const Box&, std::byte*)> visit) {
  return std::make_shared<VisitingTarget>(dtype, blocks, std::move(visit));
}

TargetPtr visiting_target(DType dtype, std::function<void(const Box&, std::byte*)> visit) {
  return std::make_shared<VisitingTarget>(dtype, std::nullopt, std::move(visit));
}

void OpenChunks::put(const Coords& block, ByteView values, Scratch& scratch,
                     std::optional<std::int64_t> expected) {
  if (direct_ != nullptr) return direct_->put(block, values, scratch);
  const ArrayGeometry& geometry = writer_.geometry();
  Coords position = block;
  for (int axis = 0; axis < block.size(); ++axis) {
    position[axis] /= geometry.chunk_shape[axis] / geometry.block_shape[axis];
  }
  const std::int64_t number = ravel(position, grid_shape(geometry.shape, geometry.chunk_shape));

  std::unique_lock lock(mutex_);
  Chunk& chunk = open_[number];
  if (!chunk.writer) {
    const Box box = cell_box(position, geometry.chunk_shape, geometry.shape);
    chunk.blocks_left = expected.value_or(product(grid_shape(box.shape, geometry.block_shape)));
    chunk.writer = writer_.open_chunk(position);
  }
  lock.unlock();
  chunk.writer->put(block, values, scratch);
  if (--chunk.blocks_left != 0) return;
  const std::unique_ptr<ChunkWriter> complete = std::move(chunk.writer);
  lock.lock();
  open_.erase(number);
  lock.unlock();
  complete->commit(scratch);
}

std::optional<Target::Blocks> ArrayTarget::settle(const std::optional<Coords>& grain) {
  geometry_ = choose_(grain);
  const std::int64_t usual = default_block_bytes() / byte_size({}, geometry_.dtype);
  const bool is_large = grain && product(*grain) > 4 * usual;
  if (is_large) geometry_ = choose_(slab_of(*grain, usual));
  const Coords& block = geometry_.block_shape;
  if (place_ == Place::Storage || product(geometry_.shape) == 0) {
    return Blocks{geometry_.chunk_shape, block};
  }
  // An open chunk costs nothing in memory. In plain C order, a block's neighbours come sooner. But
  // large blocks of the inputs would all have to wait for that order to come back to them.
  Coords slab = is_large ? grid_shape(*grain, block)
                         : slab_of(grid_shape(geometry_.shape, block),
                                   product(grid_shape(geometry_.chunk_shape, block)));
  for (int axis = 0; axis < slab.size(); ++axis) slab[axis] *= block[axis];
  return Blocks{slab, block, !is_large};
}

std::int64_t ArrayTarget::worker_bytes() const {
  // A block, and what it is encoded to.
  const std::int64_t block = 2 * byte_size(geometry_.block_shape, geometry_.dtype);
  return block + (writer_ ? writer_->open_chunk_bytes() : 0);
}

void ArrayTarget::open(const Evaluation& /*evaluation*/, const BlockSampler& sample) {
  writer_ = open_(geometry_, [&](const Coords& block, MutableBytes out) {
    sample(block, out);
    fill_outside(out.data(), geometry_.block_shape,
                 cell_box(block, geometry_.block_shape, geometry_.shape).shape,
                 geometry_.fill_value);
  });
  chunks_.emplace(*writer_);
}

Strided ArrayTarget::begin(Worker& worker, const Box& /*box*/) {
  return worker.take(geometry_.block_shape, geometry_.dtype);
}

void ArrayTarget::end(Worker& worker, const Box& box, const Strided& values) {
  const Coords& shape = geometry_.block_shape;
  fill_outside(values.data, shape, box.shape, geometry_.fill_value);
  const auto size = static_cast<std::size_t>(byte_size(shape, geometry_.dtype));
  chunks_->put(grid_shape(box.start, shape), {values.data, size}, worker.scratch());
}

void ArrayTarget::close() {
  chunks_.reset();
  result_ = writer_->commit();
  writer_.reset();
}

}  // namespace chunkwise::internal
