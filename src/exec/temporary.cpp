#include "exec/temporary.hpp"

#include "array/plain_source.hpp"
#include "array/spill_array.hpp"

namespace chunkwise::internal {

std::string Temporary::description() const {
  return small_ ? name_ : name_ + " (in a temporary file)";
}

std::optional<Target::Blocks> Temporary::settle(const std::optional<Coords>& /*grain*/) {
  return Blocks{grid().block_shape, grid().block_shape};
}

void Temporary::open(const Evaluation& evaluation, const BlockSampler& sample) {
  const std::int64_t bytes = byte_size(shape(), dtype());
  const auto in_use = evaluation.temporary_bytes;
  if (small_ && *in_use + bytes <= evaluation.temporary_budget()) {
    const std::shared_ptr<AlignedBuffer> buffer(new AlignedBuffer(static_cast<std::size_t>(bytes)),
                                                [in_use, bytes](AlignedBuffer* unused) {
                                                  *in_use -= bytes;
                                                  delete unused;
                                                });
    *in_use += bytes;
    const Strided memory{buffer->data(), dense_strides(shape(), dtype().itemsize())};
    source_ = std::make_shared<PlainSource>(shape(), dtype(), memory, buffer);
    return;
  }
  const Coords& block = grid().block_shape;
  spill_ = std::make_unique<ArrayTarget>(
      name_,
      [&](const auto&) {
        return ArrayGeometry{shape(), dtype(), block, block, Scalar::zero(dtype())};
      },
      [&](const auto&, const auto&) {
        return create_spill(shape(), dtype(), block, evaluation.config.temp_dir);
      });
  spill_->settle({});
  spill_->open(evaluation, sample);
}

Strided Temporary::begin(Worker& worker, const Box& box) {
  return spill_ ? spill_->begin(worker, box) : source_->memory()->at(box.start);
}

void Temporary::end(Worker& worker, const Box& box, const Strided& values) {
  if (spill_) spill_->end(worker, box, values);
}

void Temporary::close() {
  if (!spill_) return;
  spill_->close();
  source_ = spill_->result();
  spill_.reset();
}

}  // namespace chunkwise::internal
