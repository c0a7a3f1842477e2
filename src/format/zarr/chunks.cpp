#include "format/zarr/chunks.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/stages.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/pieces.hpp"
#include "format/zarr/provenance.hpp"
#include "store/held_value.hpp"

namespace chunkwise::internal {

namespace {

/// Appends new bytes and ranges of an old value to an upload, in few calls.
class Splicer {
 public:
  Splicer(Upload& upload, const Value* old, Scratch& scratch)
      : upload_(upload), old_(old), scratch_(scratch) {}

  void add(ByteView bytes) {
    if (kept_size_ != 0) flush();
    parts_.push_back(bytes);
  }

  void keep(const ShardEntry& range) {
    if (kept_size_ != 0 && kept_offset_ + kept_size_ != range.offset) flush();
    if (kept_size_ == 0) kept_offset_ = range.offset;
    kept_size_ += range.size;
  }

  void flush() {
    upload_.append(parts_);
    parts_.clear();
    while (kept_size_ != 0) {
      const Scratch::Frame frame(scratch_);
      const MutableBytes buffer = scratch_.take(std::min<std::uint64_t>(kept_size_, 512 * kKiB));
      old_->read(kept_offset_, buffer);
      const ByteView part = buffer;
      upload_.append({&part, 1});
      kept_offset_ += buffer.size();
      kept_size_ -= buffer.size();
    }
  }

 private:
  Upload& upload_;
  const Value* old_;
  Scratch& scratch_;
  // What waits to be appended, in this order.
  std::vector<ByteView> parts_;
  std::uint64_t kept_offset_ = 0;
  std::uint64_t kept_size_ = 0;
};

}  // namespace

Chunks::Chunks(Location location, ArrayMetadata metadata)
    : location_(std::move(location)),
      metadata_(std::move(metadata)),
      layout_(block_layout(geometry())),
      blocks_per_chunk_(grid_shape(geometry().chunk_shape, geometry().block_shape)),
      largest_block_(layout_.dtype == string_ ? static_cast<std::size_t>(kMaxBlockBytes)
                                              : foreign_bound(codec().max_encoded_size(layout_))) {}

Chunks Chunks::resized(Location location, const Coords& shape) const {
  ArrayMetadata metadata = metadata_;
  metadata.geometry = with_shape(geometry(), shape);
  return {std::move(location), std::move(metadata)};
}

std::size_t Chunks::entries_per_chunk() const {
  return static_cast<std::size_t>(product(blocks_per_chunk_));
}

std::string Chunks::key(const Coords& chunk) const {
  return join_key(location_.key, metadata_.keys.key(chunk));
}

Coords Chunks::chunk_of(const Coords& block) const {
  Coords chunk = block;
  for (int axis = 0; axis < chunk.size(); ++axis) chunk[axis] /= blocks_per_chunk_[axis];
  return chunk;
}

std::size_t Chunks::entry_of(const Coords& block) const {
  std::int64_t entry = 0;
  for (const std::int64_t axis : metadata_.encoding.index_axes) {
    const std::int64_t blocks = blocks_per_chunk_[static_cast<int>(axis)];
    entry = entry * blocks + block[static_cast<int>(axis)] % blocks;
  }
  return static_cast<std::size_t>(entry);
}

std::unique_ptr<Value> Chunks::open_value(const Store& store, const Coords& chunk,
                                          FirstRead first) const {
  if (!found_separator_ || chunk.size() < 2) return store.open_for(key(chunk), first);
  const auto open_with = [&](char separator) {
    return store.open_for(join_key(location_.key, ChunkKeys{"", separator}.key(chunk)), first);
  };
  if (const char known = *found_separator_; known != 0) return open_with(known);
  // Some servers refuse what is absent, but a refusal never makes a chunk count as absent.
  std::exception_ptr refusal;
  for (const char separator : {'.', '/'}) {
    try {
      if (std::unique_ptr<Value> value = open_with(separator)) {
        *found_separator_ = separator;
        return value;
      }
    } catch (const IoError& error) {
      if (!is_refusal(error)) throw;
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (refusal) std::rethrow_exception(refusal);
  return nullptr;
}

OpenChunk Chunks::open(const Coords& chunk, Scratch& scratch, bool whole) const {
  return open(*location_.store, chunk, scratch, whole);
}

OpenChunk Chunks::open(const Store& store, const Coords& chunk, Scratch& scratch,
                       bool whole) const {
  const std::optional<ShardIndex>& index = metadata_.encoding.index;
  using Then = FirstRead::Then;
  FirstRead first{largest_block_, false, Then::Whole};
  if (index) first = {index->encoded_size(), !index->at_start(), Then::Ranges};
  if (index && whole) {
    constexpr std::uint64_t kLargestAtOnce = 16 * kMiB;
    const bool is_small =
        std::cmp_less_equal(byte_size(geometry().chunk_shape, layout_.dtype), kLargestAtOnce);
    first.size = std::min(first.size + entries_per_chunk() * largest_block_, kLargestAtOnce);
    first.then = is_small ? Then::Whole : Then::Size;
  }
  return opened(store, chunk, first, scratch);
}

OpenChunk Chunks::open_for_pieces(const Coords& chunk, Scratch& scratch) const {
  if (metadata_.encoding.index) return open(chunk, scratch);
  return opened(*location_.store, chunk, {kPieceTableBytes}, scratch);
}

OpenChunk Chunks::opened(const Store& store, const Coords& chunk, FirstRead first,
                         Scratch& scratch) const {
  const std::optional<ShardIndex>& index = metadata_.encoding.index;
  OpenChunk opened{chunk, open_value(store, chunk, first), {}};
  if (!opened.value) return opened;
  const std::uint64_t size = opened.value->size();
  opened.entries.assign(entries_per_chunk(), {0, size});
  if (!index) return opened;
  try {
    const Scratch::Frame frame(scratch);
    const MutableBytes encoded = scratch.take(index->encoded_size());
    opened.value->read(index->offset_in(size), encoded);
    index->decode(encoded, size, opened.entries, scratch);
  } catch (const DataError& error) {
    fail<DataError>("{}: {}", location_.store->describe(key(chunk)), error.what());
  }
  return opened;
}

void Chunks::read(const OpenChunk& chunk, const Coords& block, MutableBytes out, Scratch& scratch,
                  const std::optional<Region>& part) const {
  decode(block, chunk.value.get(), find(chunk, block, part), out, scratch);
}

void Chunks::decode(const Coords& block, const Value* file, const BlockPlace& place,
                    MutableBytes out, Scratch& scratch) const try {
  if (place.entry.absent()) return fill_bytes(out, geometry().fill_value);
  for (const EncodedPiece& piece : place.pieces) {
    decode_piece(codec(), layout_.dtype, piece, *file, out, scratch);
  }
  if (!place.pieces.empty()) return;
  const Scratch::Frame frame(scratch);
  ByteView encoded = held_bytes(file, place.entry.offset, place.entry.size);
  if (encoded.empty()) {
    const MutableBytes room = scratch.take(place.entry.size);
    file->read(place.entry.offset, room);
    encoded = room;
  }
  codec().decode(layout_, encoded, out, scratch);
} catch (const DataError& error) {
  fail_block(block, error.what());
}

void Chunks::refuse_if_lost(const Coords& chunk) const {
  const ArrayGeometry& array = geometry();
  if (missing_ == Missing::Fill || !provenance_ ||
      overlap(chunk, array.chunk_shape, array.shape) == Overlap::None ||
      !provenance_->has_lost(cell_box(chunk, array.chunk_shape, array.shape).start)) {
    return;
  }
  fail<DataError>(
      "the chunk {} is absent, though it was saved. If it was dropped on purpose, as zarr-python "
      "does with one that it sets to the fill value, read it with missing=\"fill\" (--missing "
      "fill), or delete {}",
      location_.store->describe(key(chunk)), location_.child(kSaveRecordName).path());
}

BlockPlace Chunks::find(const OpenChunk& chunk, const Coords& block,
                        const std::optional<Region>& part) const {
  if (!chunk.value) refuse_if_lost(chunk.position);
  if (!chunk.value && missing_ == Missing::Error) {
    fail<DataError>(R"(the chunk {} is absent; with missing="fill" it reads as the fill value)",
                    location_.store->describe(key(chunk.position)));
  }
  const ShardEntry entry = chunk.value ? chunk.entries[entry_of(block)] : ShardEntry();
  if (!entry.absent() && entry.size > largest_block_) {
    fail_block(block, fmt::format("it has {} bytes for {} of values", entry.size, layout_.bytes()));
  }
  if (entry.absent() || !part) return {entry};
  try {
    return {entry, pieces_holding(codec(), layout_, *part, *chunk.value, entry.offset, entry.size)};
  } catch (const DataError& error) {
    fail_block(block, error.what());
  }
}

void Chunks::fail_block(const Coords& block, std::string_view cause) const {
  fail<DataError>("{}: block {} is unreadable: {}", location_.store->describe(key(chunk_of(block))),
                  entry_of(block), cause);
}

EncodedBlock Chunks::encode(ByteView values, BlockHeap& heap, Scratch& scratch) const {
  // A chunk that is no shard is written even then, so that a lost one can be told from it.
  if (metadata_.encoding.index && holds_only(values, geometry().fill_value)) return {};
  return heap.encode(codec(), layout_, values, scratch);
}

void Chunks::write(Store& store, const OpenChunk& old, const BlockEdits& edits, Scratch& scratch,
                   const std::function<void()>& check) const {
  const std::optional<ShardIndex>& index = metadata_.encoding.index;
  const bool index_first = index && index->at_start();
  const Scratch::Frame frame(scratch);
  const auto entries = scratch.take_array<ShardEntry>(edits.size());
  const MutableBytes encoded_index = scratch.take(index ? index->encoded_size() : 0);
  std::uint64_t size = index_first ? encoded_index.size() : 0;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    const std::optional<EncodedBlock>& edit = edits[i];
    entries[i] = {};
    if (edit ? edit->bytes.empty() : !old.value || old.entries[i].absent()) continue;
    entries[i] = {size, edit ? edit->bytes.size() : old.entries[i].size};
    size += entries[i].size;
  }
  if (index) index->encode(entries, encoded_index, scratch);

  const std::unique_ptr<Upload> upload = store.upload(key(old.position));
  Splicer splicer(*upload, old.value.get(), scratch);
  if (index_first) splicer.add(encoded_index);
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (entries[i].absent()) continue;
    if (const std::optional<EncodedBlock>& edit = edits[i]) {
      splicer.add(edit->bytes);
    } else {
      splicer.keep(old.entries[i]);
    }
  }
  if (!index_first) splicer.add(encoded_index);
  splicer.flush();
  if (check) check();
  upload->commit();
}

}  // namespace chunkwise::internal
