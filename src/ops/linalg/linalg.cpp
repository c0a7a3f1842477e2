#include "chunkwise/linalg.hpp"

#include <algorithm>

#include "api/axes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/definition.hpp"
#include "ops/linalg/contraction.hpp"

namespace chunkwise {

using namespace internal;

namespace {

/// For the axes that broadcast, which line up at the end. All are negative.
AxisLabels batch_labels(int count) { return numbers_from(-count, count); }

/// Unlike `einsum`, the other products do not broadcast the axes that they sum over.
void check_summed_axes(std::string_view function, const Array& a, int axis_a, const Array& b,
                       int axis_b) {
  if (a.shape()[axis_a] == b.shape()[axis_b]) return;
  fail<ValueError>("{}: mismatch between axis {} of shape {} and axis {} of shape {}", function,
                   axis_a, to_string(a.shape()), axis_b, to_string(b.shape()));
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  constexpr int kRows = 0;
  constexpr int kColumns = 1;
  constexpr int kDepth = 2;
  if (a.ndim() == 0 || b.ndim() == 0) {
    fail<ValueError>("matmul needs operands with at least one axis; to scale an array, use *");
  }
  check_summed_axes("matmul", a, a.ndim() - 1, b, std::max(b.ndim() - 2, 0));
  AxisLabels of_a = batch_labels(std::max(a.ndim() - 2, 0));
  AxisLabels of_b = batch_labels(std::max(b.ndim() - 2, 0));
  AxisLabels output = of_a.size() > of_b.size() ? of_a : of_b;
  if (a.ndim() > 1) {
    of_a.push_back(kRows);
    output.push_back(kRows);
  }
  of_a.push_back(kDepth);
  of_b.push_back(kDepth);
  if (b.ndim() > 1) {
    of_b.push_back(kColumns);
    output.push_back(kColumns);
  }
  return contract("matmul", {{a, of_a}, {b, of_b}}, output);
}

Array tensordot(const Array& a, const Array& b, int axes) {
  if (axes > std::min(a.ndim(), b.ndim())) {
    fail<AxisError>("tensordot cannot sum over {} axes of the shapes {} and {}", axes,
                    to_string(a.shape()), to_string(b.shape()));
  }
  const int count = std::max(axes, 0);
  return tensordot(a, b, numbers_from(-count, count), numbers_from(0, count));
}

Array tensordot(const Array& a, const Array& b, const std::vector<int>& axes_a,
                const std::vector<int>& axes_b) {
  if (axes_a.size() != axes_b.size()) {
    fail<ValueError>("tensordot needs as many axes of one operand as of the other, not {} and {}",
                     axes_a.size(), axes_b.size());
  }
  const std::vector<int> summed_a = axis_list(axes_a, a.ndim());
  const std::vector<int> summed_b = axis_list(axes_b, b.ndim());
  AxisLabels of_b = numbers_from(a.ndim(), b.ndim());
  AxisLabels output = numbers_from(0, a.ndim() + b.ndim());
  for (std::size_t i = 0; i < summed_a.size(); ++i) {
    check_summed_axes("tensordot", a, summed_a[i], b, summed_b[i]);
    std::erase(output, summed_a[i]);
    std::erase(output, of_b[summed_b[i]]);
    of_b[summed_b[i]] = summed_a[i];
  }
  return contract("tensordot", {{a, numbers_from(0, a.ndim())}, {b, of_b}}, output);
}

Array vecdot(const Array& a, const Array& b, int axis) {
  check_summed_axes("vecdot", a, normalize_axis(axis, a.ndim()), b, normalize_axis(axis, b.ndim()));
  const auto labelled = [&](const Array& operand) {
    AxisLabels labels = batch_labels(operand.ndim() - 1);
    labels.insert(labels.begin() + normalize_axis(axis, operand.ndim()), 0);
    return LabelledArray{operand, labels};
  };
  return contract("vecdot", {labelled(a.dtype().is_complex() ? conj(a) : a), labelled(b)},
                  batch_labels(std::max(a.ndim(), b.ndim()) - 1));
}

Array outer(const Array& a, const Array& b) { return tensordot(ravel(a), ravel(b), 0); }

Array dot(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return tensordot(a, b, 0);
  return tensordot(a, b, {-1}, {-std::min(b.ndim(), 2)});
}

namespace {

Array tensordot_by_count_or_lists(const Array& a, const Array& b, const Argument& axes) {
  const auto* lists = axes.as<Argument::Sequence>();
  if (lists == nullptr) return tensordot(a, b, axes.small_integer());
  if (lists->items.size() != 2)
    throw ValueError("axes must be a number, or the axes of each operand");
  return tensordot(a, b, lists->items.front().small_integers(),
                   lists->items.back().small_integers());
}

std::vector<Definition> definitions() {
  return {
      {"matmul(x1, x2, /)",
       "Return the product of matrices, vectors or batches of matrices.",
       matmul,
       {"linalg.matmul"}},
      {"tensordot(a, b, axes=2)",
       "Sum products over the last `axes` axes of `a` and the first of `b`, or over two lists.",
       tensordot_by_count_or_lists,
       {"linalg.tensordot"}},
      {"dot(a, b)",
       "Sum products over the last axis of `a` and the last but one of `b`, or its only one.",
       [](const Array& a, const Array& b) { return dot(a, b); }},
      {"vecdot(x1, x2, /, *, axis=-1)",
       "Return the dot products of the vectors along `axis`.",
       vecdot,
       {"linalg.vecdot"}},
      {"outer(a, b)", "Return the product of each element of `a` with each of `b`.", outer},
      {"einsum(subscripts, /, *operands, optimize=False)",
       "Sum products in Einstein's notation. The planner picks the order, whatever `optimize` is.",
       einsum},
  };
}

const Catalogued kCatalogued("Products", definitions);

}  // namespace

}  // namespace chunkwise
