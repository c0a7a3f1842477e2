#pragma once

// Small arrays go whole to the leader, along the tree of all ranks.

#include <optional>
#include <vector>

#include "cluster/collective/exchange/conversion.hpp"
#include "cluster/collective/exchange/exchange.hpp"

namespace chunkwise::internal::inline collective {

/// Collective. What the ranks hold of these arrays, on the leader only.
std::string gather_shares(Collectives& everyone, int compute_number,
                          const std::vector<const HeldArray*>& arrays);

/// The values of each of the same arrays, in C order and in the dtype of its buffers.
std::vector<Bytes> join_shares(std::string_view shares,
                               const std::vector<const HeldArray*>& arrays);

/// Gives a gathered row the values that it is stored with. It is rounded now, since a later job may
/// keep fewer bits when it extends the chunk.
class RowConverter {
 public:
  /// For rows of the array with that document, from buffers of `held`.
  RowConverter(DType held, const Json& document, std::optional<int> keep_bits);

  [[nodiscard]] DType held() const { return held_; }
  /// Throws as `convert_values` does.
  [[nodiscard]] Bytes operator()(Bytes values) const;

 private:
  DType held_;
  DType stored_;
  std::optional<Packing> packing_;
  /// Null if all bits are kept.
  CodecPtr rounding_;
};

}  // namespace chunkwise::internal::inline collective
