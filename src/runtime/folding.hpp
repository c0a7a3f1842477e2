#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/label_stretches.hpp"
#include "runtime/temporary.hpp"

namespace chunkwise::internal {

/// Reductions over the same axes of the same shape, before they are compiled.
struct FoldSpec {
  struct Result {
    Fold fold;
    DType folded;
    DType dtype;
    double parameter;
    TemporaryPtr target{};
  };

  /// Has one Update output for each result.
  Formula formula;
  std::vector<bool> axes;
  std::optional<Reduce::Labels> labels;
  Coords result_shape;
  std::vector<Result> results{};
  /// If set, each group of cells lies within one of these.
  std::optional<LabelStretches> stretches{};

  /// The part of the result that `box` of the formula's shape contributes to.
  [[nodiscard]] Box result_box(const Box& box) const;
  /// The size of the states while a box of this shape is folded.
  [[nodiscard]] std::int64_t state_bytes(const Coords& box_shape) const;
  /// Whether each result is folded within one of the boxes of this shape.
  [[nodiscard]] bool completes_in(const Coords& box_shape) const;
};

/// Runs a FoldSpec. A group of cells folds into states of its own. If a result takes several
/// groups, their states are merged in the order of the groups, whichever worker or rank made them.
class Folding {
 public:
  /// The fields of all states of one group.
  struct States {
    Box group;
    /// The part of the result that they are for.
    Box box;
    std::vector<Strided> fields;
    AlignedBuffer memory{};
  };

  Folding(FoldSpec spec, const Coords& group_shape, std::int64_t cache_bytes);

  [[nodiscard]] const FoldSpec& spec() const { return spec_; }
  [[nodiscard]] const Expression& expression() const { return expression_; }
  [[nodiscard]] bool merges() const { return merges_; }

  States begin_group(Worker& worker, const Box& group) const;
  void add_cell(Worker& worker, const Box& cell, const States& states) const;
  void end_group(Worker& worker, States states);

  /// After all groups have ended.
  void merge_groups(const Evaluation& evaluation);

 private:
  /// The result box of a group. The first of those that merge takes in the others, which have only
  /// the range of their own labels.
  [[nodiscard]] Box box_of_states(const Box& group) const;
  void bring_to_leader(const Evaluation& evaluation);
  void finish(Worker& worker, const States& states) const;

  FoldSpec spec_;
  Expression expression_;
  bool merges_;
  std::vector<Scalar> initial_fields_;
  Routine merge_;
  std::vector<Routine> finishes_;

  std::mutex mutex_;
  /// By the start of their result box, and then by the start of their group.
  std::map<Shape, std::map<Shape, States>> partial_;
};

}  // namespace chunkwise::internal
