#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "store/store.hpp"

namespace chunkwise::internal {

/// What a writer asks for below a prefix. The writers agree among themselves on what the numbers
/// stand for. Two requests conflict if they have a number in common and either is exclusive.
struct ClaimRequest {
  struct Range {
    std::int64_t first;
    std::int64_t last;
  };

  /// The highest number that may be claimed.
  static constexpr std::int64_t kLast = std::int64_t{1} << 61;

  /// Increasing, so that no two writers wait for each other. There may be none.
  std::vector<Range> ranges;
  bool exclusive = false;

  [[nodiscard]] bool has_zero() const { return !ranges.empty() && ranges.front().first == 0; }
};

/// A granted request, which keeps conflicting ones waiting while it lives. Thread-safe.
class Claim {
 public:
  virtual ~Claim() = default;

  /// False once the keys below the prefix have been removed or replaced as a whole, for which
  /// nobody asks a claim, or if this claim has been ended in favour of another.
  [[nodiscard]] virtual bool holds() const = 0;

  /// Whether this has the number 0, and the last claim that had it was never given back.
  [[nodiscard]] virtual bool follows_crash() const = 0;
};

/// Claims in a local folder, by locks on a hidden file that is there while any claim is. Where the
/// file system has no locks nobody waits, but a claim that has the number 0 stops holding once a
/// conflicting one is made. Throws IoError if the folder is absent.
std::unique_ptr<Claim> claim_in_folder(const std::string& folder, const ClaimRequest& request);

}  // namespace chunkwise::internal
