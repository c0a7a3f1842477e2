#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/coords.hpp"

namespace chunkwise::internal {

/// How Blosc2 compresses a chunk, in its own numbers.
struct Blosc2Pipeline {
  /// A codec or a filter, with its parameter.
  struct Step {
    std::uint8_t id = 0;
    std::uint8_t meta = 0;
  };
  static constexpr int kFilterSlots = 6;
  /// As a frame's header counts them.
  enum class Split : std::uint8_t { Always, Never, Auto, Compatible };

  Step codec{};
  int level = 5;
  /// In the order of compression. An empty slot has the id 0.
  std::array<Step, kFilterSlots> filters{};
  bool dictionary = false;
  Split split = Split::Auto;

  /// Whether a block is coded against the first one of its chunk.
  [[nodiscard]] bool has_delta() const;
  [[nodiscard]] bool is_zfp() const;
  /// Whether its codec or one of its filters changes values.
  [[nodiscard]] bool is_lossy() const;
};

/// Takes the `codec` option, such as "zstd:9,bytedelta,dict". Throws ValueError if it is malformed
/// or does not suit the dtype.
Blosc2Pipeline parse_pipeline(std::string_view option, DType dtype);

/// Throws ValueError unless the pipeline can compress blocks of that shape.
void check_pipeline_suits(const Blosc2Pipeline& pipeline, const Coords& block_shape);

/// As the `codec` option spells it.
std::string pipeline_name(const Blosc2Pipeline& pipeline);

/// Throws DataError for a codec or a filter that is not built into C-Blosc2, which would run Python
/// in a shell to look for a plugin.
void check_built_in(const Blosc2Pipeline& pipeline);

}  // namespace chunkwise::internal
