#include "cluster/collective/exchange/parcel.hpp"

#include <algorithm>
#include <cstring>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "base/packing.hpp"
#include "base/threads/workers.hpp"
#include "cluster/collective/exchange/conversion.hpp"

namespace chunkwise::internal::inline collective {

namespace {

/// A parcel starts with whether it is a failure.
constexpr std::size_t kParcelHead = 8;

/// Stands before an encoded block.
struct BlockHead {
  std::size_t size;
  /// Up to what comes next.
  std::size_t room;
};

/// The blocks of one piece.
class PieceCoder {
 public:
  PieceCoder(const WrittenArray& array, const Box& blocks)
      : array_(array),
        blocks_(blocks),
        cut_(array.cut()),
        layout_(block_layout(array.chunks->geometry())),
        most_encoded_(array.chunks->codec().max_encoded_size(layout_)) {}

  [[nodiscard]] std::size_t count() const {
    return static_cast<std::size_t>(product(blocks_.shape));
  }
  [[nodiscard]] std::size_t most_encoded() const { return most_encoded_; }
  [[nodiscard]] std::size_t itemsize() const { return cut_.itemsize; }
  [[nodiscard]] Box elements() const { return cut_.elements(blocks_); }
  [[nodiscard]] Box elements(std::size_t block) const {
    return cut_.elements(
        {position_in(blocks_, static_cast<std::int64_t>(block)), Coords(blocks_.shape.size(), 1)});
  }

  /// Encodes the block of the elements `box`, which `fill` supplies. Returns its size.
  template <class Fill>
  std::size_t encode(const Box& box, std::byte* out, Scratch& scratch, Fill fill) const {
    const Chunks& chunks = *array_.chunks;
    const MutableBytes values = scratch.take(layout_.bytes());
    if (box.shape != cut_.block_shape) fill_bytes(values, chunks.geometry().fill_value);
    fill(Strided{values.data(), dense_strides(cut_.block_shape, itemsize())});
    if (chunks.metadata().encoding.index && holds_only(values, chunks.geometry().fill_value)) {
      return 0;
    }
    return chunks.codec().encode(layout_, values, {out, most_encoded_}, scratch);
  }

  /// Copies a box of the patch's buffer, in the stored dtype.
  void fetch(const Strided& to, const Patch& patch, const Box& local, Scratch& scratch) const {
    const DType dtype = array_.held.dtype;
    Strided from = array_.held.buffers[static_cast<std::size_t>(patch.buffer)].at(local.start);
    if (dtype != layout_.dtype) {
      const auto count = static_cast<std::size_t>(product(local.shape));
      const MutableBytes dense = scratch.take(count * dtype.itemsize());
      const MutableBytes converted = scratch.take(count * itemsize());
      copy_strided({dense.data(), dense_strides(local.shape, dtype.itemsize())}, from, local.shape,
                   dtype.itemsize());
      convert_values(converted, layout_.dtype, dense, dtype, array_.packing);
      from = {converted.data(), dense_strides(local.shape, itemsize())};
    }
    copy_strided(to, from, local.shape, itemsize());
  }

 private:
  const WrittenArray& array_;
  Box blocks_;
  ArrayCut cut_;
  BlockLayout layout_;
  std::size_t most_encoded_;
};

/// One patch's elements of one block, and where they lie in the parcel.
struct ParcelItem {
  std::size_t block;
  const Patch* patch;
  std::size_t offset;
  std::size_t size;
  bool encoded;
};

/// Reads a parcel front to back.
class ParcelReader {
 public:
  explicit ParcelReader(const Packet& parcel) : rest_(parcel.bytes().subspan(kParcelHead)) {}

  std::byte* take(std::size_t size) {
    if (size > rest_.size()) fail<Error>("a rank has sent fewer values than it holds");
    return std::exchange(rest_, rest_.subspan(size)).data();
  }

  ByteView take_encoded() {
    BlockHead head{};
    std::memcpy(&head, take(sizeof(head)), sizeof(head));
    return {take(head.room), head.size};
  }

 private:
  MutableBytes rest_;
};

}  // namespace

Packet pack_parcel(const Station& station, const WrittenArray& array, const Box& blocks,
                   bool to_send) {
  const PieceCoder coder(array, blocks);
  const std::vector<Patch> patches = array.held.part->own_in(coder.elements(), Traffic::Write);
  std::vector<ParcelItem> items;
  std::size_t size = kParcelHead;
  for (std::size_t block = 0; block < coder.count(); ++block) {
    const Box box = coder.elements(block);
    for (const Patch& patch : patches) {
      const std::int64_t count = patch.count_in(box);
      if (count == 0) continue;
      const bool whole = count == product(box.shape);
      items.push_back({block, &patch, size,
                       whole ? sizeof(BlockHead) + coder.most_encoded()
                             : static_cast<std::size_t>(count) * coder.itemsize(),
                       whole});
      size += items.back().size;
    }
  }

  Packet parcel = station.pool.take(size);
  std::byte* start = parcel.data.get();
  std::memset(start, 0, kParcelHead);
  for_each_on_workers(items.size(), station.threads, [&](std::size_t number, Scratch& scratch) {
    ParcelItem& item = items[number];
    const Box box = coder.elements(item.block);
    const Box local = item.patch->in_buffer(box);
    const auto fetch = [&](const Strided& to) { coder.fetch(to, *item.patch, local, scratch); };
    if (!item.encoded) {
      fetch({start + item.offset, dense_strides(local.shape, coder.itemsize())});
      return;
    }
    BlockHead head{coder.encode(box, start + item.offset + sizeof(head), scratch, fetch), 0};
    head.room = to_send ? head.size : coder.most_encoded();
    std::memcpy(start + item.offset, &head, sizeof(head));
    item.size = sizeof(head) + head.room;
  });

  parcel.size = kParcelHead;
  for (const ParcelItem& item : items) {
    if (item.offset != parcel.size)
      std::memmove(start + parcel.size, start + item.offset, item.size);
    parcel.size += item.size;
  }
  return parcel;
}

Packet failure_parcel(const RankFailure& failure) {
  return Packet::copy_of(std::string(kParcelHead, '\1') + packed_text(failure));
}

RankFailure failure_in(const Packet& parcel) {
  if (parcel.text().starts_with('\0')) return {};
  return unpacked<RankFailure>(parcel.text().substr(kParcelHead));
}

EncodedPiece assemble_piece(const Station& station, const WrittenArray& array, const Box& blocks,
                            const std::vector<Patch>& holders,
                            const std::map<int, Packet>& parcels) {
  struct SharedBlock {
    std::size_t block;
    std::vector<std::pair<const Patch*, std::byte*>> shares;
  };
  const PieceCoder coder(array, blocks);
  EncodedPiece piece{std::vector<ByteView>(coder.count()), {}};
  std::map<int, ParcelReader> readers(parcels.begin(), parcels.end());
  std::map<int, Packet> in_use;
  std::vector<SharedBlock> shared;
  for (std::size_t block = 0; block < coder.count(); ++block) {
    const Box box = coder.elements(block);
    for (const Patch& patch : holders) {
      const std::int64_t count = patch.count_in(box);
      if (count == 0) continue;
      ParcelReader& reader = readers.at(patch.rank);
      if (count == product(box.shape)) {
        piece.blocks[block] = reader.take_encoded();
        in_use.try_emplace(patch.rank, parcels.at(patch.rank));
        continue;
      }
      if (shared.empty() || shared.back().block != block) shared.push_back({block, {}});
      shared.back().shares.emplace_back(
          &patch, reader.take(static_cast<std::size_t>(count) * coder.itemsize()));
    }
  }
  for (const auto& [rank, parcel] : in_use) piece.memory.push_back(parcel);
  if (shared.empty()) return piece;

  piece.memory.push_back(station.pool.take(shared.size() * coder.most_encoded()));
  for_each_on_workers(shared.size(), station.threads, [&](std::size_t number, Scratch& scratch) {
    const Box box = coder.elements(shared[number].block);
    std::byte* out = piece.memory.back().data.get() + number * coder.most_encoded();
    const std::size_t size = coder.encode(box, out, scratch, [&](const Strided& whole) {
      for (const auto& [patch, values] : shared[number].shares) {
        const Coords strides = dense_strides(patch->in_buffer(box).shape, coder.itemsize());
        patch->insert(whole, {values, strides}, box, coder.itemsize());
      }
    });
    piece.blocks[shared[number].block] = {out, size};
  });
  return piece;
}

}  // namespace chunkwise::internal::inline collective
