#pragma once

// A parcel is all that one compute rank holds of one piece. Block by block and buffer by buffer,
// it has the encoded block if the buffer holds all of it, and else the buffer's bare values.

#include <map>
#include <vector>

#include "cluster/collective/exchange/exchange.hpp"

namespace chunkwise::internal::inline collective {

/// `to_send` closes the gaps that encoding leaves.
Packet pack_parcel(const Station& station, const WrittenArray& array, const Box& blocks,
                   bool to_send);

/// What a rank sends instead if it cannot pack.
Packet failure_parcel(const RankFailure& failure);
RankFailure failure_in(const Packet& parcel);

struct EncodedPiece {
  /// In C order. One that holds only the fill value is empty, if the chunk has an index.
  std::vector<ByteView> blocks;
  std::vector<Packet> memory;
};

/// Puts together and encodes the blocks that no rank holds whole. `parcels` are by compute rank.
EncodedPiece assemble_piece(const Station& station, const WrittenArray& array, const Box& blocks,
                            const std::vector<Patch>& holders,
                            const std::map<int, Packet>& parcels);

}  // namespace chunkwise::internal::inline collective
