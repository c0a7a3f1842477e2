#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/cells.hpp"
#include "runtime/temporary.hpp"

namespace chunkwise::internal {

struct Recipe;

/// Passes to run in order. Nothing is read or allocated before `run`.
class Plan {
 public:
  /// With `peers`, all ranks make the same plan, and each runs its share of each pass.
  explicit Plan(Config config, Peers* peers = nullptr);

  /// The stored arrays that the passes read.
  [[nodiscard]] Operands& operands() { return *evaluation_.operands; }

  [[nodiscard]] bool is_shared() const { return evaluation_.peers != nullptr; }

  /// The memory budget in bytes. No plan may depend on the thread count, since no result may.
  [[nodiscard]] std::int64_t budget() const { return evaluation_.config.memory; }

  void add(std::unique_ptr<Pass> pass) { passes_.push_back(std::move(pass)); }

  /// An intermediate result, which a pass that is added before its readers must write.
  /// `name` is for `explain`.
  TemporaryPtr temporary(const Coords& shape, DType dtype, const Coords& block_shape,
                         const std::string& name);

  /// Adds a pass that evaluates a planned node into an intermediate result, and returns that.
  TemporaryPtr materialize(const NodePtr& node, const std::optional<Coords>& block_shape = {});

  /// Compiles a planned node for evaluation box by box, in any order. `natural_box`, if given,
  /// receives the shape of the boxes that line up best with its inputs.
  Expression compile(const NodePtr& node, Coords* natural_box = nullptr);

  [[nodiscard]] std::string explain() const;
  /// Frees each intermediate result after its last reader, if nothing else refers to it.
  void run();

 private:
  Evaluation evaluation_;
  std::vector<std::unique_ptr<Pass>> passes_;
  int temporaries_ = 0;
};

/// How a node with an Operation is computed. Besides this, a new operation needs nothing.
class Algorithm : public Operation {
 public:
  /// The same operation, on parts of its inputs, giving a part of its result.
  struct Narrowed {
    /// Holds all that was needed.
    Region produced;
    std::vector<Region> inputs;
    /// Null to keep the operation as it is.
    OperationPtr operation{};
  };

  /// By default, computes the whole of `node` whatever is needed.
  [[nodiscard]] virtual Narrowed narrow(const Node& node, const Region& needed) const;

  /// `node` is narrowed, and its inputs are planned: their leaves are inputs and constants. Returns
  /// a planned node with the values: the leaf of a ComputedInput, say, or of an intermediate result
  /// for which this has added passes.
  [[nodiscard]] virtual NodePtr plan(const Node& node, Plan& plan) const = 0;

  /// For serialising a node that has not been narrowed.
  [[nodiscard]] virtual Recipe recipe() const = 0;
};

}  // namespace chunkwise::internal
