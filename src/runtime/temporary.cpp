#include "runtime/temporary.hpp"

#include <utility>

#include "array/plain_source.hpp"
#include "array/portable_block.hpp"
#include "array/spill_array.hpp"
#include "base/packing.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

void pack_box(Packer& out, const Strided& memory, DType dtype, const Box& box, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const BlockLayout layout{box.shape, dtype};
  const MutableBytes values = scratch.take(layout.bytes());
  copy_strided({values.data(), dense_strides(box.shape, dtype.itemsize())}, memory.at(box.start),
               box.shape, dtype.itemsize());
  out.put(box, encode_portable(layout, values, scratch));
}

void unpack_box(Unpacker& in, const Strided& memory, DType dtype, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const auto box = in.take<Box>();
  const BlockLayout layout{box.shape, dtype};
  const MutableBytes values = scratch.take(layout.bytes());
  decode_portable(layout, in.take<ByteView>(), values, scratch);
  copy_strided(memory.at(box.start), {values.data(), dense_strides(box.shape, dtype.itemsize())},
               box.shape, dtype.itemsize());
}

}  // namespace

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
    peers_ = evaluation.peers;
    return;
  }
  const Coords& block = grid().block_shape;
  spill_ = std::make_unique<ArrayTarget>(
      name_,
      [&](const auto&) {
        return ArrayGeometry{shape(), dtype(), block, block, Scalar::zero(dtype())};
      },
      [&](const ArrayGeometry& geometry, const auto&) {
        if (evaluation.peers != nullptr) return evaluation.peers->create_shared(geometry);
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
  if (peers_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  written_.push_back(box);
}

void Temporary::write(Worker& worker, const Box& box, const Strided& values) {
  const Strided out = begin(worker, box);
  copy_strided(out, values, box.shape, dtype().itemsize());
  end(worker, box, out);
}

void Temporary::write_whole(const Evaluation& evaluation,
                            const std::function<void(std::byte*)>& fill,
                            std::int64_t progress_bytes) {
  open(evaluation, {});
  run_on_leader(evaluation, progress_bytes, [&](Worker& worker) {
    const Box whole{Coords(shape().size(), 0), shape()};
    const Strided out = begin(worker, whole);
    fill(out.data);
    end(worker, whole, out);
  });
  close();
}

void Temporary::exchange_boxes() {
  Peers& peers = *std::exchange(peers_, nullptr);
  const Strided& memory = *source_->memory();
  // Each rank holds a few copies of what all send in one round.
  const auto quota = static_cast<std::size_t>(peers.running_budget / 16 / peers.size());
  Scratch scratch;
  for (bool some_left = true; std::exchange(some_left, false);) {
    Packer own;
    for (; !written_.empty() && own.bytes().size() <= quota; written_.pop_back()) {
      pack_box(own, memory, dtype(), written_.back(), scratch);
    }
    const Bytes all = peers.all_gather(packed(!written_.empty(), own.release()));
    int rank = 0;
    for (Unpacker in(all); !in.at_end(); ++rank) {
      some_left = in.take<bool>() || some_left;
      Unpacker boxes(in.take<ByteView>());
      while (rank != peers.rank() && !boxes.at_end()) unpack_box(boxes, memory, dtype(), scratch);
    }
  }
}

void Temporary::close() {
  if (peers_ != nullptr) exchange_boxes();
  if (!spill_) return;
  spill_->close();
  source_ = spill_->result();
  spill_.reset();
}

}  // namespace chunkwise::internal
