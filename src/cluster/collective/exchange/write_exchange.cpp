#include <deque>
#include <new>
#include <set>

#include "array/block_grid.hpp"
#include "base/packing.hpp"
#include "cluster/collective/exchange/exchange.hpp"
#include "cluster/collective/exchange/parcel.hpp"

namespace chunkwise::internal::inline collective {

namespace {

/// Turns a server's pieces into files. Used on the disk thread only.
class ChunkFiles {
 public:
  ChunkFiles(std::vector<WrittenArray> arrays, std::shared_ptr<FileBatch> batch)
      : arrays_(std::move(arrays)), batch_(std::move(batch)) {}

  void add(const Piece& piece, EncodedPiece encoded) {
    const WrittenArray& array = arrays_[piece.array];
    const Chunks& chunks = *array.chunks;
    const std::optional<ShardIndex>& index = chunks.metadata().encoding.index;
    const bool index_first = index && index->at_start();
    if (entries_.empty()) {
      batch_->begin(join_key(array.key, chunks.metadata().keys.key(array.in_storage(piece.chunk))));
      entries_.resize(chunks.entries_per_chunk());
      size_ = index_first ? index->encoded_size() : 0;
    }
    for (std::size_t number = 0; number < encoded.blocks.size(); ++number) {
      const ByteView bytes = encoded.blocks[number];
      if (bytes.empty()) continue;
      const Coords block = position_in(piece.blocks, static_cast<std::int64_t>(number));
      entries_[chunks.entry_of(array.in_storage(block))] = {size_, bytes.size()};
      size_ += bytes.size();
      // An index that comes first is known last, so such a chunk waits in memory.
      if (index_first) held_.emplace_back(bytes.begin(), bytes.end());
      parts_.push_back(index_first ? held_.back() : bytes);
    }
    Bytes encoded_index;
    if (piece.ends_chunk && index) {
      encoded_index.resize(index->encoded_size());
      index->encode(entries_, encoded_index, scratch_);
      parts_.insert(index_first ? parts_.begin() : parts_.end(), encoded_index);
    }
    if (index_first && !piece.ends_chunk) return;
    batch_->append(std::exchange(parts_, {}));
    if (!piece.ends_chunk) return;
    batch_->end();
    entries_.clear();
    held_.clear();
  }

 private:
  std::vector<WrittenArray> arrays_;
  std::shared_ptr<FileBatch> batch_;
  Scratch scratch_;
  // These belong to the chunk that is being written.
  std::vector<ShardEntry> entries_;
  std::uint64_t size_ = 0;
  std::vector<ByteView> parts_;
  std::deque<Bytes> held_;
};

class WriteExchange : Exchange {
 public:
  WriteExchange(const Station& station, const std::vector<WrittenArray>& arrays,
                const std::shared_ptr<FileBatch>& batch)
      : Exchange(station, arrays, Traffic::Write),
        arrays_(arrays),
        files_(std::make_shared<ChunkFiles>(arrays, batch)) {}

  RankFailure run() {
    Mailbox::Patience patience(mailbox_);
    while (outstanding_ > 0 || walk_.current() || !window_.empty()) {
      bool progressed = false;
      while (pull_next()) progressed = true;
      while (collect_parcel()) progressed = true;
      progressed |= answer_pull();
      progressed |= finish_piece();
      patience.after_round(progressed);
    }
    mailbox_.flush();
    return failure_;
  }

 private:
  /// A piece that has been asked for.
  struct Awaited {
    Piece piece;
    std::vector<Patch> holders;
    /// The compute ranks that have yet to answer, and the parcels of those that have.
    std::set<int> missing{};
    std::map<int, Packet> parcels{};
    bool needs_mine = false;
  };

  [[nodiscard]] bool failed() const { return failure_ || station_.disk.failed(); }

  /// The bytes that a piece's parcels take, and the blocks that are put together from them.
  [[nodiscard]] std::int64_t memory_for(const Piece& piece) const {
    const ArrayCut& cut = cuts_[piece.array];
    return 2 * product(piece.blocks.shape) * product(cut.block_shape) *
           static_cast<std::int64_t>(cut.itemsize);
  }

  [[nodiscard]] bool has_room(const Piece& piece) const {
    if (window_.empty() && station_.disk.idle()) return true;
    std::int64_t needed = memory_for(piece) + station_.budget.unsent + station_.budget.piece;
    for (const Awaited& awaited : window_) needed += memory_for(awaited.piece);
    return window_.size() < BufferBudget::kWindow &&
           station_.pool.bytes_in_use() + needed <= station_.budget.total;
  }

  bool pull_next() {
    const std::optional<Piece>& piece = walk_.current();
    if (!piece || !has_room(*piece)) return false;
    const ArrayCut& cut = cuts_[piece->array];
    Awaited awaited{*piece, cut.part->holders(cut.elements(piece->blocks), Traffic::Write)};
    // After a failure the ranks are still told of each piece, since they count what they owe.
    const bool wanted = !failed();
    const Packet pull = Packet::copy_of(packed_text(piece->array, piece->blocks, wanted));
    for (const Patch& patch : awaited.holders) {
      if (patch.rank == me_) {
        awaited.needs_mine = true;
      } else if (awaited.missing.insert(patch.rank).second) {
        mailbox_.post(station_.roles.rank_of_compute(patch.rank), kPullTag, pull);
      }
    }
    if (!wanted) awaited.missing.clear();
    window_.push_back(std::move(awaited));
    walk_.next();
    return true;
  }

  /// Only parcels count as unsent here. A pull may wait for a rank that is itself held up.
  bool may_pack() {
    mailbox_.unsent_bytes();
    std::erase_if(sent_, [](const auto& parcel) { return parcel.first.expired(); });
    std::int64_t held = 0;
    for (const auto& [parcel, bytes] : sent_) held += bytes;
    return held == 0 || held < station_.budget.unsent;
  }

  bool answer_pull() {
    if (outstanding_ == 0 || !may_pack()) return false;
    const std::optional<Notice> notice = poll_notice();
    if (!notice) return false;
    const auto& [server, array, blocks, wanted] = *notice;
    settle(array, blocks);
    if (!wanted) return true;
    const Packet parcel = pack(array, blocks, true);
    sent_.emplace_back(parcel.data, memory_for({array, {}, blocks}) / 2);
    mailbox_.post(server, kValuesTag, parcel);
    return true;
  }

  [[nodiscard]] Packet pack(std::size_t array, const Box& blocks, bool to_send) const {
    try {
      return pack_parcel(station_, arrays_[array], blocks, to_send);
    } catch (...) {
      return failure_parcel(station_.everyone.blame(std::current_exception(), path_of(array)));
    }
  }

  [[nodiscard]] std::string path_of(std::size_t array) const {
    return arrays_[array].chunks->location().path();
  }

  bool collect_parcel() {
    if (window_.empty()) return false;
    const std::optional<Mailbox::Letter> letter =
        mailbox_.poll(Transport::kAnyRank, kValuesTag,
                      [&](std::size_t size) { return station_.pool.take(size); });
    if (!letter) return false;
    // A rank answers in the order in which it was asked.
    const int sender = station_.roles.compute_number(letter->from);
    for (Awaited& awaited : window_) {
      if (awaited.missing.erase(sender) == 0) continue;
      attempt(path_of(awaited.piece.array), [&] {
        if (!letter->packet) throw std::bad_alloc();
        accept(awaited, sender, *letter->packet);
      });
      break;
    }
    return true;
  }

  void accept(Awaited& awaited, int sender, const Packet& parcel) {
    failure_.keep_first(failure_in(parcel));
    awaited.parcels.emplace(sender, parcel);
  }

  bool finish_piece() {
    if (window_.empty()) return false;
    Awaited& first = window_.front();
    const std::size_t array = first.piece.array;
    if (std::exchange(first.needs_mine, false)) {
      settle(array, first.piece.blocks);
      if (!failed()) accept(first, me_, pack(array, first.piece.blocks, false));
      return true;
    }
    if (!first.missing.empty()) return false;
    attempt(path_of(array), [&] {
      if (failed()) return;
      EncodedPiece encoded = assemble_piece(station_, arrays_[array], first.piece.blocks,
                                            first.holders, first.parcels);
      station_.disk.push(
          [files = files_, piece = first.piece, encoded = std::move(encoded)]() mutable {
            files->add(piece, std::move(encoded));
          });
    });
    window_.pop_front();
    return true;
  }

  const std::vector<WrittenArray>& arrays_;
  std::shared_ptr<ChunkFiles> files_;
  std::deque<Awaited> window_;
  std::vector<std::pair<std::weak_ptr<std::byte>, std::int64_t>> sent_;
};

}  // namespace

ArrayCut WrittenArray::cut() const {
  const ArrayGeometry& geometry = chunks->geometry();
  const auto spatial = [&](const Coords& extents) {
    return Shape(extents.begin() + (row ? 1 : 0), extents.end());
  };
  return {held.part, spatial(geometry.chunk_shape), spatial(geometry.block_shape),
          geometry.dtype.itemsize()};
}

Coords WrittenArray::in_storage(const Coords& position) const {
  if (!row) return position;
  Coords stored{*row};
  for (const std::int64_t value : position) stored.push_back(value);
  return stored;
}

RankFailure write_arrays(const Station& station, const std::vector<WrittenArray>& arrays,
                         const std::shared_ptr<FileBatch>& batch, const std::string& node) {
  const int server = station.roles.server_number(station.mailbox.rank());
  // Chunks that went to a machine's own disk would read as fill values, unnoticed.
  if (server > 0) station.disk.push([node] { FileBatch::require_shared(node); });
  RankFailure failure = WriteExchange(station, arrays, batch).run();
  if (!failure && server >= 0) station.disk.push([batch] { batch->sync(); });
  return failure;
}

}  // namespace chunkwise::internal::inline collective
