#pragma once

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace chunkwise {

/// Something stored that cannot be read.
struct Damage {
  /// That of a Zarr chunk, or else of the array or group.
  std::string path;
  /// It names the place and the cause.
  std::string message;
};

struct Verification {
  std::int64_t arrays = 0;
  /// Those that were read, the damaged ones included.
  std::int64_t chunks = 0;
  /// Those of Zarr arrays that are not stored, the lost ones included.
  std::int64_t absent_chunks = 0;
  /// In the order of the arrays' names, and of their chunks.
  std::vector<Damage> damage;
};

struct VerifyOptions {
  /// An array counts as damaged if it lacks a chunk that reading would refuse, as in OpenOptions.
  std::string missing = "auto";
};

/// Decodes every block of the array or group at `path`. Throws as `open` does if that itself cannot
/// be opened.
Verification verify(const std::string& path, const VerifyOptions& options = {});

}  // namespace chunkwise
#pragma GCC visibility pop
