#pragma once

// Moves arrays between the compute ranks' buffers and the servers' files. The servers choose the
// order. A rank that fails goes on taking and answering messages, so every rank comes to an end.

#include <memory>
#include <optional>
#include <string>
#include <vector>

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

  /// This rank's chunks: none unless it serves.
  [[nodiscard]] PieceWalk walk(const std::vector<ArrayCut>& arrays) const {
    const int server = roles.server_number(mailbox.rank());
    if (server < 0) return {arrays, {}, budget.piece};
    return {arrays, deal_chunks(arrays, roles)[static_cast<std::size_t>(server)], budget.piece};
  }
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

template <class Arrays>
std::vector<ArrayCut> cuts_of(const Arrays& arrays) {
  std::vector<ArrayCut> cuts;
  cuts.reserve(arrays.size());
  for (const auto& array : arrays) cuts.push_back(array.cut());
  return cuts;
}

/// Returns once this rank's buffers are filled, or known to be beyond filling.
RankFailure read_arrays(const Station& station, const std::vector<ReadArray>& arrays);

}  // namespace chunkwise::internal::inline collective
