#pragma once

#include <memory>
#include <span>
#include <vector>

#include "array/source.hpp"

namespace chunkwise::internal {

/// A block that is on its way, or has come and is still encoded.
class FetchedBlock {
 public:
  virtual ~FetchedBlock() = default;

  /// Waits for it, and then does as `BlockReader::read`. To be called at most once.
  virtual void read(MutableBytes out, Scratch& scratch) = 0;
};

/// Fetches the blocks of one source for one pass. Destroying it breaks off what is under way.
class Fetcher {
 public:
  virtual ~Fetcher() = default;

  /// Returns at once, with one for each of `blocks`, which differ. Those that are asked for
  /// together may share a request. None may outlive this object. One thread at a time may call it.
  [[nodiscard]] virtual std::vector<std::unique_ptr<FetchedBlock>> fetch(
      std::span<const Coords> blocks) = 0;
};

/// What a `Source` also is if its blocks may be far away, and worth asking for early.
class RemoteSource {
 public:
  virtual ~RemoteSource() = default;

  [[nodiscard]] virtual bool is_remote() const = 0;
  /// Only if it is remote. It must not outlive the source.
  [[nodiscard]] virtual std::unique_ptr<Fetcher> fetcher() const = 0;
};

/// Null unless `source` is there and remote.
inline const RemoteSource* as_remote(const Source* source) {
  const auto* remote = dynamic_cast<const RemoteSource*>(source);
  return remote != nullptr && remote->is_remote() ? remote : nullptr;
}

}  // namespace chunkwise::internal
