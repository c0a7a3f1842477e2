#include "ops/linalg/contraction.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "graph/reductions.hpp"
#include "ops/linalg/product.hpp"

namespace chunkwise::internal {

namespace {

/// Values with one axis for each label. No extent is 1.
struct Factor {
  NodePtr node;
  AxisLabels labels;
};

int place_of(const AxisLabels& labels, int label) {
  const auto found = std::ranges::find(labels, label);
  return found == labels.end() ? -1 : static_cast<int>(found - labels.begin());
}

bool has(const AxisLabels& labels, int label) { return place_of(labels, label) >= 0; }

AxisLabels among(AxisLabels labels, const AxisLabels& others) {
  std::erase_if(labels, [&](int label) { return !has(others, label); });
  return labels;
}

AxisLabels without(AxisLabels labels, const AxisLabels& others) {
  std::erase_if(labels, [&](int label) { return has(others, label); });
  return labels;
}

AxisLabels united(AxisLabels labels, const AxisLabels& more) {
  for (const int label : more) {
    if (!has(labels, label)) labels.push_back(label);
  }
  return labels;
}

/// With an extent of 1 for each label that the factor lacks.
NodePtr arranged(const Factor& factor, const AxisLabels& labels) {
  std::vector<int> order;
  order.reserve(labels.size());
  for (const int label : labels) order.push_back(place_of(factor.labels, label));
  return view(factor.node, IndexMap::arrange(factor.node->shape(), order));
}

/// Takes the diagonal where a label is repeated.
Factor as_factor(const NodePtr& node, const AxisLabels& labels) {
  AxisLabels distinct;
  IndexMap map;
  for (int axis = 0; axis < node->rank(); ++axis) {
    const std::int64_t extent = node->shape()[axis];
    if (extent == 1) {
      map.axes.push_back(AxisMap::fixed(0));
      continue;
    }
    if (!has(distinct, labels[axis])) {
      distinct.push_back(labels[axis]);
      map.shape.push_back(extent);
    }
    map.axes.push_back({place_of(distinct, labels[axis]), Run{0, 1, extent}});
  }
  return {view(node, map), distinct};
}

Factor summed(const Factor& factor, const AxisLabels& kept) {
  const AxisLabels left = among(factor.labels, kept);
  if (left == factor.labels) return factor;
  std::vector<bool> axes;
  axes.reserve(factor.labels.size());
  for (const int label : factor.labels) axes.push_back(!has(kept, label));
  // The sum keeps the type of its terms: integers wrap, and bools combine by "or".
  const DType dtype = factor.node->dtype();
  const NodePtr sum =
      dtype.is_bool() ? fold("any", factor.node, {axes}) : fold("sum", factor.node, {axes, dtype});
  return {arranged({sum, factor.labels}, left), left};
}

/// Each label that only one of the two has is among `kept`.
Factor multiplied(const Factor& a, const Factor& b, const AxisLabels& kept) {
  const AxisLabels batch = among(among(a.labels, b.labels), kept);
  const AxisLabels depth = without(a.labels, kept);
  const AxisLabels rows = without(a.labels, b.labels);
  const AxisLabels columns = without(b.labels, a.labels);
  if (rows.empty() || columns.empty() || depth.empty()) {
    // A matrix is used only once here, so a kernel that follows its blocks is faster than BLAS.
    const AxisLabels all = rows.empty() ? b.labels : united(a.labels, b.labels);
    return summed({call("multiply", {arranged(a, all), arranged(b, all)}), all}, kept);
  }
  return {matrix_product(arranged(a, united(united(batch, rows), depth)),
                         arranged(b, united(united(batch, depth), columns)),
                         static_cast<int>(batch.size()), static_cast<int>(depth.size())),
          united(united(batch, rows), columns)};
}

/// Of the pairs that share a label, if any do, the one that takes the fewest multiplications.
std::pair<std::size_t, std::size_t> cheapest_pair(const std::vector<Factor>& factors) {
  std::vector<std::tuple<bool, double, std::size_t, std::size_t>> pairs;
  for (std::size_t second = 1; second < factors.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const Factor& a = factors[first];
      const Factor& b = factors[second];
      auto work = static_cast<double>(a.node->size());
      for (const int label : without(b.labels, a.labels)) {
        work *= static_cast<double>(b.node->shape()[place_of(b.labels, label)]);
      }
      pairs.emplace_back(among(a.labels, b.labels).empty(), work, first, second);
    }
  }
  const auto [unrelated, work, first, second] = std::ranges::min(pairs);
  return {first, second};
}

NodePtr contracted(std::vector<Factor> factors, const AxisLabels& output) {
  const auto needed_apart_from = [&](std::size_t first, std::size_t second) {
    AxisLabels needed = output;
    for (std::size_t i = 0; i < factors.size(); ++i) {
      if (i != first && i != second) needed = united(needed, factors[i].labels);
    }
    return needed;
  };
  for (std::size_t i = 0; i < factors.size(); ++i) {
    factors[i] = summed(factors[i], needed_apart_from(i, i));
  }
  while (factors.size() > 1) {
    const auto [first, second] = cheapest_pair(factors);
    factors[first] = multiplied(factors[first], factors[second], needed_apart_from(first, second));
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(second));
  }
  return arranged(factors.front(), output);
}

/// What the operands say of the axes that have one label.
struct SharedAxis {
  std::int64_t extent = 1;
  std::string name;
};

void note_axes(std::string_view function, const LabelledArray& operand, const Coords& shape,
               std::map<int, SharedAxis>& axes) {
  const Dims dims = operand.array.dims();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int label = operand.labels[axis];
    SharedAxis& shared = axes[label];
    const std::int64_t on_diagonal = shape[place_of(operand.labels, label)];
    if (shape[axis] != on_diagonal ||
        (shape[axis] != 1 && shared.extent != 1 && shape[axis] != shared.extent)) {
      fail<ValueError>("{}: axis {} of the operand of shape {} does not match an extent of {}",
                       function, axis, to_string(shape),
                       shape[axis] != on_diagonal ? on_diagonal : shared.extent);
    }
    if (shape[axis] != 1) shared.extent = shape[axis];
    // A diagonal belongs to neither of its axes.
    if (dims.empty() || dims[axis].empty() || std::ranges::count(operand.labels, label) > 1)
      continue;
    if (!shared.name.empty() && shared.name != dims[axis]) {
      fail<ValueError>(
          "{} would pair the dimensions '{}' and '{}'; reorder the axes or rename them", function,
          shared.name, dims[axis]);
    }
    shared.name = dims[axis];
  }
}

}  // namespace

Array contract(std::string_view function, const std::vector<LabelledArray>& operands,
               const AxisLabels& output) {
  std::vector<Term> terms;
  std::map<int, SharedAxis> axes;
  for (const LabelledArray& operand : operands) {
    terms.emplace_back(node_of(operand.array));
    note_axes(function, operand, terms.back().node()->shape(), axes);
  }
  Coords shape;
  Dims dims;
  for (const int label : output) {
    shape.push_back(axes.at(label).extent);
    dims.push_back(axes.at(label).name);
  }
  dims = checked_dims(dims, shape.size());
  const DType dtype = common_type(terms);
  if (!dtype.is_number()) refuse_dtype(function, dtype);
  const DType working = dtype == float16 ? float32 : dtype;
  std::vector<Factor> factors;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (terms[i].node()->size() == 0) return make_array(filled(shape, Scalar::zero(dtype)), dims);
    factors.push_back(as_factor(cast(terms[i].node(), working), operands[i].labels));
  }
  return make_array(cast(contracted(std::move(factors), output), dtype), dims);
}

}  // namespace chunkwise::internal
