#include "runtime/reading/read.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "runtime/reading/read_ahead.hpp"

namespace chunkwise::internal {

namespace {

/// Larger blocks always go through the cache, which accounts for their memory.
constexpr std::int64_t kMaxScratchBlock = 2 * kMiB;

/// By how many positions `map` is ahead of `base`, if that is all that they differ in.
std::optional<Coords> shift_between(const IndexMap& base, const IndexMap& map) {
  if (!base.is_slice() || !map.is_slice()) return {};
  Coords shift(base.shape.size(), 0);
  for (std::size_t axis = 0; axis < base.axes.size(); ++axis) {
    const int follows = base.axes[axis].follows;
    const Run& from = base.axes[axis].indices.runs().front();
    const Run& to = map.axes[axis].indices.runs().front();
    if (map.axes[axis].follows != follows || from.step != to.step) return {};
    const std::int64_t distance = to.start - from.start;
    if (distance == 0) continue;
    if (follows == AxisMap::kFixed || from.step == 0 || distance % from.step != 0) return {};
    shift[follows] = distance / from.step;
  }
  return shift;
}

BlockGrid one_block(const Input& input, const Strided& memory) {
  return {input.shape(), input.shape(), memory.strides};
}

const Strided* memory_of(const Input& input) {
  return input.source() != nullptr ? input.source()->memory() : nullptr;
}

}  // namespace

Read::Read(const Access& access, std::size_t operand)
    : hull_(access), halo_(access.map.shape.size(), 0), members_{{operand, access.map, halo_}} {}

bool Read::join(const Access& access, std::size_t operand) {
  if (access.input != input() || !access.has_blocks()) return false;
  const std::optional<Coords> shift = shift_between(hull_.map, access.map);
  if (!shift) return false;

  IndexMap hull = hull_.map;
  Coords halo = halo_;
  Coords earlier(halo.size(), 0);
  for (int source = 0; source < input()->shape().size(); ++source) {
    auto& [axis, indices] = hull.axes[source];
    if (axis == AxisMap::kFixed || (*shift)[axis] == 0) continue;
    const Run run = indices.runs().front();
    earlier[axis] = std::max<std::int64_t>(-(*shift)[axis], 0);
    halo[axis] = std::max(halo[axis], (*shift)[axis]) + earlier[axis];
    // A wide halo would copy more than separate reads do.
    if (halo[axis] * std::abs(run.step) > input()->grid().block_shape[source] / 2) return false;
    hull.shape[axis] = access.map.shape[axis] + halo[axis];
    indices = run.part(-earlier[axis], hull.shape[axis]);
  }
  hull_.map = std::move(hull);
  halo_ = halo;
  members_.push_back({operand, access.map, *shift});
  for (Member& member : members_) {
    for (int axis = 0; axis < halo.size(); ++axis) member.shift[axis] += earlier[axis];
  }
  return true;
}

void Read::announce(BlockCache& cache) const {
  for (const Member& member : members_) cache.announce(*input(), member.map);
}

std::vector<std::int64_t> Read::blocks_in(const Box& box) const {
  constexpr std::size_t kMostBlocks = 1 << 16;
  Projection projection;
  projection.project(hull_.map, fetched_box(box), input()->grid());
  std::vector<std::int64_t> blocks{projection.block()};
  while (blocks.size() < kMostBlocks && projection.next_block())
    blocks.push_back(projection.block());
  return blocks;
}

void Read::expect(Worker& worker, const Box& box) const {
  if (!input() || memory_of(*input()) != nullptr) return;
  if (ReadAhead* ahead = worker.cache().read_ahead()) ahead->expect(worker, *this, box);
  if (input()->source() == nullptr || input()->is_remote() || !hull_.map.is_slice()) return;
  Box blocks;
  for (int source = 0; source < input()->shape().size(); ++source) {
    const auto& [axis, indices] = hull_.map.axes[source];
    const std::int64_t extent = input()->grid().block_shape[source];
    Run run = indices.runs().front();
    if (axis != AxisMap::kFixed) run = run.part(box.start[axis], box.shape[axis] + halo_[axis]);
    if (run.step < 0 || run.step > extent) return;
    blocks.start.push_back(run.start / extent);
    blocks.shape.push_back(run.last() / extent - run.start / extent + 1);
  }
  if (product(blocks.shape) > 1) worker.reader(*input()->source()).expect(blocks);
}

Box Read::fetched_box(const Box& box) const {
  Box fetched{box.start, Coords(box.shape.size(), 1)};
  for (const auto& [axis, indices] : hull_.map.axes) {
    if (axis != AxisMap::kFixed) fetched.shape[axis] = box.shape[axis] + halo_[axis];
  }
  return fetched;
}

void Read::fetch(Worker& worker, const Box& box, std::span<Strided> arrays) const {
  const Strided all = values(worker, box, nullptr);
  for (const Member& member : members_) arrays[member.operand] = all.at(member.shift);
}

void Read::copy_to(Worker& worker, const Box& box, const Strided& out) const {
  const Worker::Frame frame(worker);
  const Strided all = values(worker, box, &out);
  if (all.data != out.data) copy_strided(out, all, box.shape, hull_.dtype().itemsize());
}

Strided Read::values(Worker& worker, const Box& box, const Strided* out) const {
  const Box fetched = fetched_box(box);
  const auto repeated = [&](Strided values) {
    for (int axis = 0; axis < fetched.shape.size(); ++axis) {
      if (fetched.shape[axis] == 1) values.strides[axis] = 0;
    }
    return values;
  };
  if (!input()) return repeated(indices(worker, fetched));
  if (fetched.shape != box.shape) out = nullptr;

  const Input& from = *input();
  const Strided* memory = memory_of(from);
  Projection& projection = worker.take_projection();
  projection.project(hull_.map, fetched,
                     memory != nullptr ? one_block(from, *memory) : from.grid());
  if (projection.is_one_view()) {
    if (memory != nullptr) return repeated(projection.view(memory->data));
    const bool out_is_the_block = out != nullptr && box.shape == from.grid().block_shape &&
                                  out->strides == from.grid().element_strides &&
                                  projection.view(out->data).data == out->data &&
                                  projection.view(out->data).strides == out->strides;
    return repeated(projection.view(
        block_data(worker, box, projection.block(), true, out_is_the_block ? out->data : nullptr)));
  }
  const Strided gathered = out != nullptr ? *out : worker.take(fetched.shape, from.dtype());
  if (memory != nullptr) {
    projection.gather(gathered, memory->data, from.dtype().itemsize());
  } else {
    gather(worker, box, projection, gathered);
  }
  return repeated(gathered);
}

Strided Read::indices(Worker& worker, const Box& fetched) const {
  const Strided values = worker.take(fetched.shape, int64);
  auto* next = reinterpret_cast<std::int64_t*>(values.data);
  const auto& [axis, list] = hull_.map.axes.front();
  const bool fixed = axis == AxisMap::kFixed;
  list.for_each_run(fixed ? 0 : fetched.start[axis], fixed ? 1 : fetched.shape[axis], [&](Run run) {
    std::int64_t* const first = std::exchange(next, next + run.count);
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < run.count; ++i) first[i] = run.at(i);
  });
  return values;
}

void Read::gather(Worker& worker, const Box& box, Projection& projection,
                  const Strided& out) const {
  const auto take_part = [&](bool wait) {
    const Worker::Frame frame(worker);
    std::byte* data = block_data(worker, box, projection.block(), wait);
    if (data != nullptr) projection.gather(out, data, input()->dtype().itemsize());
    return data != nullptr;
  };
  if (ReadAhead* ahead = worker.cache().read_ahead()) ahead->expect(worker, *this, box);
  // Blocks that another worker is decoding come last, so that both have something to decode.
  std::vector<std::int64_t> skipped;
  do {
    if (!take_part(false)) skipped.push_back(projection.block());
  } while (projection.next_block());
  for (const std::int64_t block : skipped) {
    while (projection.block() != block) projection.next_block();
    take_part(true);
  }
}

std::byte* Read::block_data(Worker& worker, const Box& box, std::int64_t number, bool wait,
                            std::byte* room) const {
  worker.poll();
  const Input& from = *input();
  const std::size_t maps = worker.cache().counted_maps(from);
  std::int64_t reads = 0;
  if (maps != 0) {
    const Coords block = unravel(number, from.grid().blocks);
    for (const Member& member : members_) {
      reads += elements_in_block(member.map, box, from.grid(), block);
    }
    if (maps == 1 && !from.fills_in_order() &&
        (room != nullptr || from.block_bytes() <= kMaxScratchBlock) &&
        reads == worker.cache().expected_reads(from, block)) {
      const auto size = static_cast<std::size_t>(from.block_bytes());
      const MutableBytes own =
          room != nullptr ? MutableBytes(room, size) : worker.scratch().take(size);
      from.fill(worker, block, own);
      return own.data();
    }
  }
  BlockCache::Entry* entry = worker.cache().acquire(worker, from, number, wait);
  if (entry == nullptr) return nullptr;
  worker.hold(entry, reads);
  return entry->buffer.data();
}

}  // namespace chunkwise::internal
