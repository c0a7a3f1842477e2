#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace chunkwise::fuzz {

struct Target {
  std::string_view name;
  /// Inputs that `run` accepts.
  std::vector<std::string> (*seeds)();
  /// Throws chunkwise::Error for an input that it refuses. Anything else is a fault.
  void (*run)(std::string_view input);
};

extern const Target kExpression, kMetadata, kShard, kFile, kPack;

inline constexpr std::array kTargets = {&kExpression, &kMetadata, &kShard, &kFile, &kPack};

}  // namespace chunkwise::fuzz
