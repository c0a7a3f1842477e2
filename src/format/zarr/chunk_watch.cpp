#include "format/zarr/chunk_watch.hpp"

#include <algorithm>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/digest.hpp"
#include "format/zarr/fetcher.hpp"
#include "format/zarr/pieces.hpp"
#include "format/zarr/reader.hpp"

namespace chunkwise::internal {

namespace {

/// Each chunk is opened once more, which is a request if it is remote.
constexpr std::size_t kMostLocalChunks = 16384;
constexpr std::size_t kMostRemoteChunks = 4;
constexpr std::int64_t kMostLocalDigests = 4096;
constexpr std::int64_t kMostRemoteDigests = 64;
constexpr std::int64_t kMostDigestedBytes = 64 * kMiB;

/// How many blocks are to be compared by their values.
std::int64_t digest_allowance(const ArrayGeometry& array, const Region& needed, bool has_latency) {
  // A block of such strings holds only where they lie in memory.
  if (array.dtype == string_) return 0;
  Coords part = array.block_shape;
  for (int axis = 0; axis < part.size(); ++axis) {
    part[axis] = std::clamp<std::int64_t>(needed[axis].count, 1, part[axis]);
  }
  return std::min(kMostDigestedBytes / byte_size(part, array.dtype),
                  has_latency ? kMostRemoteDigests : kMostLocalDigests);
}

}  // namespace

ChunkWatch::ChunkWatch(std::shared_ptr<const Chunks> chunks, Region needed, VersionChecks checks,
                       bool checks_each_chunk)
    : Source(chunks->geometry().shape, chunks->geometry().dtype, chunks->geometry().block_shape),
      chunks_(std::move(chunks)),
      needed_(std::move(needed)),
      checks_(std::move(checks)),
      checks_each_chunk_(checks_each_chunk),
      has_latency_(chunks_->location().store->traits().has_latency),
      chunk_grid_(grid_shape(chunks_->geometry().shape, chunks_->geometry().chunk_shape)),
      block_grid_(grid_shape(chunks_->geometry().shape, chunks_->geometry().block_shape)),
      digests_left_(digest_allowance(chunks_->geometry(), needed_, has_latency_)) {
  for (Run& run : needed_) run.step = std::max<std::int64_t>(run.step, 1);
}

std::unique_ptr<BlockReader> ChunkWatch::reader() const {
  return make_chunk_reader(*chunks_, this);
}

std::int64_t ChunkWatch::reader_bytes() const { return chunk_reader_bytes(*chunks_); }

void ChunkWatch::check_current() const {
  checks_.own_writes();
  // The fetcher checks a remote array while its first blocks are on their way.
  if (!has_latency_) checks_.array();
}

std::unique_ptr<Fetcher> ChunkWatch::fetcher() const {
  return make_chunk_fetcher(chunks_, checks_.array, shared_from_this());
}

Region ChunkWatch::needed_in(const Coords& cell, const Coords& cell_shape) const {
  Region part;
  for (int axis = 0; axis < cell.size(); ++axis) {
    const std::int64_t corner = cell[axis] * cell_shape[axis];
    const Run positions = needed_[axis].positions_between(corner, corner + cell_shape[axis]);
    part.push_back(needed_[axis].part(positions.start, positions.count));
    part.back().start -= corner;
  }
  return part;
}

std::optional<Region> ChunkWatch::part_to_read(const Coords& block) const {
  const BlockLayout layout = block_layout(chunks_->geometry());
  if (!may_be_read_in_pieces(chunks_->codec(), layout)) return {};
  Region part = needed_in(block, layout.shape);
  return leaves_out_most(layout, part) ? std::optional(std::move(part)) : std::nullopt;
}

bool ChunkWatch::is_needed_whole(const Coords& chunk) const {
  const Coords& shape = chunks_->geometry().chunk_shape;
  return region_shape(needed_in(chunk, shape)) == shape;
}

std::uint64_t ChunkWatch::digest(const Coords& block, MutableBytes values, Scratch& scratch) const {
  const ArrayGeometry& array = chunks_->geometry();
  const Region part = needed_in(block, array.block_shape);
  const Coords shape = region_shape(part);
  if (shape == array.block_shape) return digest_of(values);
  if (product(shape) == 0) return 0;
  const std::size_t itemsize = array.dtype.itemsize();
  Strided from{values.data(), dense_strides(array.block_shape, itemsize)};
  for (int axis = 0; axis < shape.size(); ++axis) {
    from.data += part[axis].start * from.strides[axis];
    from.strides[axis] *= part[axis].step;
  }
  const Scratch::Frame frame(scratch);
  const MutableBytes packed = scratch.take(static_cast<std::size_t>(byte_size(shape, array.dtype)));
  copy_strided({packed.data(), dense_strides(shape, itemsize)}, from, shape, itemsize);
  return digest_of(packed);
}

/// Any check that begins after this call will do, so threads that wait together share one.
void ChunkWatch::check_array_from_now() const {
  const std::uint64_t begun_before = checks_begun_;
  const std::scoped_lock lock(checking_);
  if (last_passed_check_ > begun_before) return;
  const std::uint64_t number = ++checks_begun_;
  checks_.array();
  last_passed_check_ = number;
}

ValueStamp ChunkWatch::note_opened(const OpenChunk& chunk) const {
  if (checks_each_chunk_) check_array_from_now();
  return stamp_of_value(chunk.value.get());
}

void ChunkWatch::note_read(const Coords& block, ValueStamp stamp, MutableBytes values,
                           Scratch& scratch) const {
  if (stamp == kUnknownStamp) return;
  const Coords chunk = chunks_->chunk_of(block);
  const std::int64_t chunk_number = ravel(chunk, chunk_grid_);
  std::unique_lock lock(mutex_);
  auto found = seen_.find(chunk_number);
  if (found == seen_.end()) {
    if (seen_.size() == (has_latency_ ? kMostRemoteChunks : kMostLocalChunks)) return;
    found = seen_.emplace(chunk_number, SeenChunk{stamp, is_needed_whole(chunk)}).first;
  }
  SeenChunk& seen = found->second;
  seen.has_varied = seen.has_varied || stamp != seen.stamp;
  if (seen.is_needed_whole) return;

  const std::int64_t block_number = ravel(block, block_grid_);
  if (seen.digests.contains(block_number) ? !seen.has_varied : --digests_left_ < 0) return;
  lock.unlock();
  const std::uint64_t now = digest(block, values, scratch);
  lock.lock();
  if (seen.digests.try_emplace(block_number, now).first->second == now) return;
  lock.unlock();
  checks_.array();
  fail_written(chunk);
}

void ChunkWatch::confirm_chunk(std::int64_t number, const SeenChunk& seen) const {
  if (!seen.is_needed_whole && seen.digests.empty()) return;
  const Coords chunk = unravel(number, chunk_grid_);
  const Store& store = *chunks_->location().store;
  if (!seen.has_varied &&
      stamp_of_value(chunks_->open_value(store, chunk, {1}).get()) == seen.stamp) {
    return;
  }
  if (seen.is_needed_whole) fail_written(chunk);
  Scratch scratch;
  const MutableBytes values = scratch.take(block_layout(chunks_->geometry()).bytes());
  try {
    const OpenChunk now = chunks_->open(chunk, scratch, true);
    for (const auto& [block_number, before] : seen.digests) {
      const Coords block = unravel(block_number, block_grid_);
      chunks_->read(now, block, values, scratch);
      if (digest(block, values, scratch) != before) fail_written(chunk);
    }
  } catch (const DataError&) {
    fail_written(chunk);
  }
}

void ChunkWatch::confirm(bool is_shared) const {
  // One file is of one version, whatever has happened to it since.
  const bool saw_one_file = !is_shared && seen_.size() == 1 && !seen_.begin()->second.has_varied;
  // A remote array was checked while that file was fetched, and a small read should not wait twice.
  if (has_latency_ && saw_one_file && seen_.begin()->second.stamp != kAbsentStamp) return;
  std::vector<const decltype(seen_)::value_type*> doubtful;
  for (const auto& chunk : seen_) {
    if (has_latency_ || !saw_one_file) doubtful.push_back(&chunk);
  }
  chunks_->location().store->for_each(doubtful.size() + 1, [&](std::size_t i) {
    if (i == 0) return checks_.array();
    confirm_chunk(doubtful[i - 1]->first, doubtful[i - 1]->second);
  });
}

void ChunkWatch::fail_written(const Coords& chunk) const {
  fail<StaleError>("{} was written to or removed while its array was being read; compute it again",
                   chunks_->location().store->describe(chunks_->key(chunk)));
}

}  // namespace chunkwise::internal
