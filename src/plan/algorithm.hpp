#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/packing.hpp"
#include "chunkwise/functions.hpp"
#include "graph/node.hpp"
#include "plan/planned.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// What makes an algorithm's node again from its shape, type and inputs. It is stored in serialised
/// expressions, and a `Restorer` follows it, so neither name nor settings may change.
struct Recipe {
  std::string_view name;
  Bytes settings{};
  SourcePtr source{};
  BlockFunction function{};
};

/// How a node is computed that is more than element-wise work, a view or a reduction. Immutable.
/// Most algorithms have one of the shapes in plan/shapes, which do the planning for them.
class Algorithm {
 public:
  /// The same operation, on parts of its inputs, giving a part of its result.
  struct Narrowed {
    /// Holds all that was needed.
    Region produced;
    std::vector<Region> inputs;
    /// Null to keep the algorithm as it is.
    AlgorithmPtr algorithm{};
  };

  virtual ~Algorithm() = default;

  /// By default, computes the whole of `node` whatever is needed.
  [[nodiscard]] virtual Narrowed narrow(const Node& node, const Region& needed) const;

  /// Returns the values of the narrowed node: a result of `on_demand`, say, or the leaf of an
  /// intermediate result for which this has added passes.
  [[nodiscard]] virtual PlannedPtr plan(const PlannedCall& call, Plan& plan) const = 0;

  /// For serialising a node that has not been narrowed.
  [[nodiscard]] virtual Recipe recipe() const = 0;

  /// Whether each axis that keeps its length keeps its order, so that its coordinates still apply.
  [[nodiscard]] virtual bool keeps_positions() const { return false; }

  /// Whether several of its blocks read one block of an input, as through a margin.
  [[nodiscard]] virtual bool reads_blocks_again() const { return false; }
};

/// What a serialised expression says of a node that has an algorithm.
struct StoredCall {
  const Recipe& recipe;
  Coords shape;
  DType dtype;
  const std::vector<NodePtr>& inputs;
  Unpacker settings{recipe.settings};
};

/// Makes nodes again from the recipes of one name. Define it as a constant beside the algorithm.
class Restorer {
 public:
  using Restore = NodePtr (*)(StoredCall& stored);

  Restorer(std::string_view name, Restore follow) noexcept;

  /// Throws DataError for a recipe that only a later version knows.
  static NodePtr restore(StoredCall stored);
};

/// The start, step and count of each run.
std::vector<std::int64_t> numbers_of(const IndexList& list);
IndexList list_from(const std::vector<std::int64_t>& numbers);

Bytes packed_labels(const std::optional<Reduce::Labels>& labels);
std::optional<Reduce::Labels> labels_from(ByteView bytes);

}  // namespace chunkwise::internal
