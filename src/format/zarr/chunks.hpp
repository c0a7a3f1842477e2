#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "array/block_heap.hpp"
#include "format/location.hpp"
#include "format/zarr/metadata/metadata.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

class Provenance;

/// A stored chunk, and where its blocks lie. One that is not a shard has one entry.
struct OpenChunk {
  Coords position;
  /// Null if the chunk is absent.
  std::unique_ptr<Value> value;
  std::vector<ShardEntry> entries;
};

/// What is to be read for one block.
struct BlockPlace {
  /// Absent if the block reads as the fill value.
  ShardEntry entry;
  /// If there are any, only these are read.
  std::vector<EncodedPiece> pieces{};
};

/// For each entry of a chunk, its new block, or nothing to keep the old one.
using BlockEdits = std::vector<std::optional<EncodedBlock>>;

/// The chunks of one array as they lie in a store. DataErrors name the chunk and the block.
class Chunks {
 public:
  Chunks(Location location, ArrayMetadata metadata);

  /// Those of a like array with another shape. Throws ValueError for a bad one.
  [[nodiscard]] Chunks resized(Location location, const Coords& shape) const;

  /// What `read` does with a block of a chunk that is absent.
  [[nodiscard]] Missing missing() const { return missing_; }
  void set_missing(Missing missing) { missing_ = missing; }

  /// Only chunks that a handle has opened have one, and only those can be lost.
  [[nodiscard]] const Provenance& provenance() const { return *provenance_; }
  void set_provenance(std::shared_ptr<const Provenance> known) { provenance_ = std::move(known); }

  /// For a chunk that is absent: throws DataError if a save wrote it, except with `Missing::Fill`.
  void refuse_if_lost(const Coords& chunk) const;

  [[nodiscard]] const Location& location() const { return location_; }
  [[nodiscard]] const ArrayMetadata& metadata() const { return metadata_; }
  [[nodiscard]] const ArrayGeometry& geometry() const { return metadata_.geometry; }
  [[nodiscard]] const Codec& codec() const { return *metadata_.encoding.block_codec; }
  [[nodiscard]] const Coords& blocks_per_chunk() const { return blocks_per_chunk_; }
  [[nodiscard]] std::size_t entries_per_chunk() const;

  [[nodiscard]] std::string key(const Coords& chunk) const;
  /// The chunk with this key below the array's, if there is one.
  [[nodiscard]] std::optional<Coords> chunk_named(const std::string& name) const;
  /// A block's chunk, and its entry in that chunk.
  [[nodiscard]] Coords chunk_of(const Coords& block) const;
  [[nodiscard]] std::size_t entry_of(const Coords& block) const;

  /// Old Zarr v2 arrays with a folder for each axis do not say so, and a web server cannot be asked
  /// which keys it has. This makes reads look for a chunk such as "1.2" also at "1/2", until they
  /// have found one in either form.
  void try_both_separators() { found_separator_ = std::make_shared<std::atomic<char>>(); }

  /// The chunk's bytes in `store`, which is the array's or a guard of it. Null if it is absent.
  [[nodiscard]] std::unique_ptr<Value> open_value(const Store& store, const Coords& chunk,
                                                  FirstRead first) const;
  /// Fetches the index, if the chunk has one. A remote store fetches all of it if `whole` is set.
  [[nodiscard]] OpenChunk open(const Coords& chunk, Scratch& scratch, bool whole = false) const;
  /// The same, through a guard of the array's store.
  [[nodiscard]] OpenChunk open(const Store& store, const Coords& chunk, Scratch& scratch,
                               bool whole) const;
  /// The same, but fetches no more than tells where the pieces of a block are.
  [[nodiscard]] OpenChunk open_for_pieces(const Coords& chunk, Scratch& scratch) const;
  /// With `part`, it may fill only those elements of the block.
  void read(const OpenChunk& chunk, const Coords& block, MutableBytes out, Scratch& scratch,
            const std::optional<Region>& part = {}) const;

  // The two steps of `read`.

  [[nodiscard]] BlockPlace find(const OpenChunk& chunk, const Coords& block,
                                const std::optional<Region>& part) const;
  /// `file` holds the chunk, and may be null if the entry is absent.
  void decode(const Coords& block, const Value* file, const BlockPlace& place, MutableBytes out,
              Scratch& scratch) const;

  [[nodiscard]] EncodedBlock encode(ByteView values, BlockHeap& heap, Scratch& scratch) const;
  /// Replaces the chunk. Blocks lie in the order of their entries, with no gaps.
  /// `check`, if given, may throw to stop it at the last moment.
  void write(Store& store, const OpenChunk& old, const BlockEdits& edits, Scratch& scratch,
             const std::function<void()>& check = {}) const;

  /// Finds the chunks in the store by listing it. Some may lie beyond the array's edge.
  void for_each_stored(const std::function<void(const Coords& chunk)>& visit) const;
  /// Estimated from a sample if the store lists no sizes and the chunks are many.
  [[nodiscard]] std::int64_t stored_bytes() const;

 private:
  [[nodiscard]] OpenChunk opened(const Store& store, const Coords& chunk, FirstRead first,
                                 Scratch& scratch) const;
  [[noreturn]] void fail_block(const Coords& block, std::string_view cause) const;
  [[nodiscard]] std::int64_t sampled_bytes() const;

  Location location_;
  ArrayMetadata metadata_;
  BlockLayout layout_;
  Coords blocks_per_chunk_;
  std::size_t largest_block_;
  Missing missing_ = Missing::Auto;
  std::shared_ptr<const Provenance> provenance_;
  /// Null unless both separators are tried. It holds 0 until a chunk has been found.
  std::shared_ptr<std::atomic<char>> found_separator_;
};

}  // namespace chunkwise::internal
