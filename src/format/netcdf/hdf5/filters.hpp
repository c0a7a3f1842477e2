#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "codec/stages.hpp"
#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

inline constexpr H5Z_filter_t kZstdFilter = 32015;

/// The filters that a dataset's chunks pass, to be run by workers without the library.
class Pipeline {
 public:
  /// Those of a dataset's creation properties. Throws DataError for a filter that neither we nor
  /// the library can undo. Needs the lock.
  explicit Pipeline(hid_t properties);

  /// Whether one of the filters is the library's alone, so that `decode` cannot be used.
  [[nodiscard]] bool needs_library() const;
  /// The first filter that the library lacks; else empty.
  [[nodiscard]] std::string unknown_to_library() const;
  /// As the `codec` option would spell it, if it can.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool empty() const { return steps_.empty(); }
  /// The first parameter of each filter, by the filter's name.
  [[nodiscard]] std::map<std::string, unsigned> parameters() const;

  /// What applies the filters. Null unless each is deflate, zstd, shuffle or fletcher32.
  [[nodiscard]] CodecPtr encoder() const;

  /// Fills all of `values`. `skipped` has a bit for each filter that was not applied.
  void decode(ByteView stored, std::uint32_t skipped, MutableBytes values, Scratch& scratch) const;

 private:
  struct Step {
    H5Z_filter_t id;
    std::string name;
    unsigned parameter;
    /// Null if only the library has it.
    ByteCodecPtr codec;
  };

  std::vector<Step> steps_;
};

}  // namespace chunkwise::internal::hdf5
