#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "plan/planned.hpp"
#include "runtime/kernels/formula.hpp"

namespace chunkwise::internal {

/// Turns planned graphs into a formula: views sink to the inputs, and equal values merge.
class FormulaBuilder {
 public:
  explicit FormulaBuilder(const Coords& shape);

  /// The number of the program's value for `root`, which has the formula's shape.
  int value_of(const PlannedPtr& root);
  void add_output(Output output) { formula_.program.outputs.push_back(std::move(output)); }
  [[nodiscard]] std::size_t output_count() const { return formula_.program.outputs.size(); }
  Formula finish() { return std::move(formula_); }

 private:
  /// A node as seen through the map with that number.
  using Seen = std::pair<const Planned*, int>;

  struct Hash {
    std::size_t operator()(const Seen& seen) const {
      return mix_hash(std::hash<const Planned*>()(seen.first), static_cast<unsigned>(seen.second));
    }
    std::size_t operator()(const IndexMap& map) const { return map.hash(); }
  };

  int number_of(IndexMap map);
  std::vector<Seen> inputs_of(const Seen& seen);
  int emit(const Seen& seen, const std::vector<Seen>& inputs);
  int as_value(int reference);

  Formula formula_;
  std::unordered_map<IndexMap, int, Hash> map_numbers_;
  std::vector<const IndexMap*> maps_;
  // A reference is the number of a value, or the complement of the number of a constant.
  std::unordered_map<Seen, int, Hash> references_;
  std::vector<Scalar> constants_;
  std::map<std::pair<std::uint64_t, std::string>, int> constant_numbers_;
  std::map<std::tuple<Op, std::string_view, const UserCode*, std::size_t, std::vector<int>>, int>
      applied_;
  std::vector<PlannedPtr> roots_;
};

/// The formula that stores the values of one planned node.
Formula formula_of(const PlannedPtr& node);

}  // namespace chunkwise::internal
