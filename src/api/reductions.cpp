#include "chunkwise/reductions.hpp"

#include <algorithm>
#include <array>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "graph/reductions.hpp"

namespace chunkwise {

using namespace internal;

namespace {

/// NumPy lets most reductions of an array with no axes name the first or last axis.
bool names_absent_axis(std::string_view name, const Axes& axes, int rank) {
  constexpr std::array kStrict{"mean", "var", "std", "median", "nanmedian"};
  const auto& list = axes.list();
  return rank == 0 && (list == std::vector{0} || list == std::vector{-1}) &&
         std::ranges::find(kStrict, name) == kStrict.end();
}

}  // namespace

std::vector<std::string> reduction_names() {
  const std::vector<std::string_view> folds = fold_names();
  return {folds.begin(), folds.end()};
}

Array reduce(std::string_view name, const Array& a, const ReduceOptions& options) {
  const NodePtr input = node_of(a);
  const int rank = input->rank();
  const std::vector<bool> axes =
      axis_flags(names_absent_axis(name, options.axis, rank) ? Axes() : options.axis, rank);
  const NodePtr result = fold(name, input, {axes, options.dtype, options.correction});
  std::vector<int> kept;
  for (int axis = 0; axis < rank; ++axis) {
    if (options.keepdims || !axes[axis]) kept.push_back(axis);
  }
  return make_array(view(result, IndexMap::arrange(result->shape(), kept)),
                    pick_dims(a.dims(), kept));
}

}  // namespace chunkwise
