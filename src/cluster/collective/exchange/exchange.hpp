#pragma once

// Moves arrays between the compute ranks' buffers and the servers' files. The servers choose the
// order. A rank that fails goes on taking and answering messages, so every rank comes to an end.

#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "base/packing.hpp"
#include "cluster/collective/exchange/conversion.hpp"
#include "cluster/collective/exchange/packet_pool.hpp"
#include "cluster/collective/exchange/plan.hpp"
#include "cluster/collective/files/disk_thread.hpp"
#include "cluster/collective/files/file_batch.hpp"
#include "cluster/messages/collectives.hpp"
#include "format/zarr/chunks.hpp"

namespace chunkwise::internal::inline collective {

/// The transport's tags.
enum TeamTag : std::uint8_t { kEveryoneTag, kServersTag, kPullTag, kValuesTag, kLeavingTag };

/// What one rank brings to an exchange.
struct Station {
  Mailbox& mailbox;
  const Collectives& everyone;
  const Roles& roles;
  PacketPool& pool;
  DiskThread& disk;
  BufferBudget budget;
  int threads;
};

/// An array as the ranks hold it.
struct HeldArray {
  DecompositionPtr part;
  DType dtype;
  /// This rank's. None if it holds nothing.
  std::vector<Strided> buffers;
};

struct WrittenArray {
  HeldArray held;
  /// Its folder, below that of the batch.
  std::string key;
  std::shared_ptr<const Chunks> chunks;
  std::optional<Packing> packing{};
  /// For a time step, its place along the first axis in storage.
  std::optional<std::int64_t> row{};

  [[nodiscard]] ArrayCut cut() const;
  /// A position in a grid of chunks or blocks, as storage counts it.
  [[nodiscard]] Coords in_storage(const Coords& position) const;
};

/// Returns once this rank's buffers are free. What a server has still to write and sync then waits
/// on its disk thread. A compute rank's failure comes out on the server that it was answering.
/// `node` is a Zarr node of the leader's, with the batch's folder in it.
RankFailure write_arrays(const Station& station, const std::vector<WrittenArray>& arrays,
                         const std::shared_ptr<FileBatch>& batch, const std::string& node);

struct ReadArray {
  HeldArray held;
  /// On the servers only.
  std::optional<Array> source;
  Coords chunk_shape;
  Coords block_shape;

  [[nodiscard]] ArrayCut cut() const {
    return {held.part, chunk_shape, block_shape, held.dtype.itemsize()};
  }
};

/// Returns once this rank's buffers are filled, or known to be beyond filling.
RankFailure read_arrays(const Station& station, const std::vector<ReadArray>& arrays);

/// One rank's side of a write or a read. If it serves, it walks through the pieces of its chunks,
/// and sends a notice of each to the ranks that hold some of it.
class Exchange {
 protected:
  struct Notice {
    int server;
    std::size_t array;
    Box blocks;
    /// Whether the values are to travel. After a failure, a notice only lets the ranks count.
    bool moves_values;
  };

  template <class Arrays>
  Exchange(const Station& station, const Arrays& arrays, Traffic traffic)
      : station_(station), traffic_(traffic) {
    for (const auto& array : arrays) {
      cuts_.push_back(array.cut());
      outstanding_ += array.held.part->own_count(traffic);
    }
    const int server = station.roles.server_number(mailbox_.rank());
    if (server < 0) return;
    walk_ = {cuts_, deal_chunks(cuts_, station.roles)[static_cast<std::size_t>(server)],
             station.budget.piece};
  }

  /// Runs `work` unless something has failed. If it throws, the failure names `path`, if any.
  void attempt(std::string_view path, const std::function<void()>& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_.keep_first(station_.everyone.blame(std::current_exception(), path));
    }
  }

  std::optional<Notice> poll_notice() {
    const std::optional<Mailbox::Letter> letter = mailbox_.poll(Transport::kAnyRank, kPullTag);
    if (!letter) return std::nullopt;
    if (!letter->packet) throw std::bad_alloc();
    Unpacker in(letter->packet->text());
    return Notice{letter->from, in.take<std::size_t>(), in.take<Box>(), in.take<bool>()};
  }

  /// Counts this rank's elements of these blocks as dealt with, and returns their patches.
  std::vector<Patch> settle(std::size_t array, const Box& blocks) {
    const Box box = cuts_[array].elements(blocks);
    std::vector<Patch> patches = cuts_[array].part->own_in(box, traffic_);
    for (const Patch& patch : patches) outstanding_ -= patch.count_in(box);
    return patches;
  }

  const Station& station_;
  Traffic traffic_;
  Mailbox& mailbox_ = station_.mailbox;
  /// This rank's number among the compute ranks, or -1.
  int me_ = station_.roles.compute_number(mailbox_.rank());
  std::vector<ArrayCut> cuts_;
  PieceWalk walk_{cuts_, {}, 0};
  /// How many of this rank's elements have been in no piece so far.
  std::int64_t outstanding_ = 0;
  RankFailure failure_;
};

}  // namespace chunkwise::internal::inline collective
