#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/packing.hpp"
#include "chunkwise/functions.hpp"
#include "graph/node.hpp"

namespace chunkwise::internal {

/// What makes an algorithm's node again from its shape, type and inputs. It is stored in serialised
/// expressions, and serial/recipes.cpp follows it, so neither name nor settings may change.
struct Recipe {
  std::string_view name;
  Bytes settings{};
  SourcePtr source{};
  BlockFunction function{};
};

/// The start, step and count of each run.
std::vector<std::int64_t> numbers_of(const IndexList& list);
IndexList list_from(const std::vector<std::int64_t>& numbers);

Bytes packed_labels(const std::optional<Reduce::Labels>& labels);
std::optional<Reduce::Labels> labels_from(ByteView bytes);

}  // namespace chunkwise::internal
