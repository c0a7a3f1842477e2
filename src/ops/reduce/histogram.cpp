#include <algorithm>
#include <cmath>
#include <functional>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "graph/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/reduce/binning.hpp"
#include "ops/reduce/reductions.hpp"

namespace chunkwise {

using namespace internal;

namespace {

/// Edges and totals are held in plain memory.
constexpr std::int64_t kMaxBins = std::int64_t{1} << 26;

void check_bin_count(double bins) {
  if (bins > kMaxBins) fail<ValueError>("{} bins are past the limit of {}", bins, kMaxBins);
}

std::int64_t bin_count(const Term& bins) {
  if (bins.node()->dtype().is_float())
    throw TypeError("bins must be an integer or an array of edges");
  const double count = bins.scalar() != nullptr ? bins.scalar()->as<double>()
                                                : evaluate_as<double>(bins.node()).front();
  if (count < 1) fail<ValueError>("the number of bins must be positive, not {}", count);
  check_bin_count(count);
  return static_cast<std::int64_t>(count);
}

using Range = std::pair<Scalar, Scalar>;

/// Whether NumPy's common type is float32, or float16, which is binned as that.
bool is_narrow(const std::vector<Term>& terms) {
  const DType common = common_type(terms);
  return common == float32 || common == float16;
}

/// NumPy's `linspace` for the edges, worked out as `Work` and rounded to `Edge`.
template <class Edge, class Work>
std::vector<Edge> equal_edges(const Range& range, std::int64_t bins) {
  auto low = range.first.as<Work>();
  auto high = range.second.as<Work>();
  if (!std::isfinite(low) || !std::isfinite(high) || low > high) {
    fail<ValueError>(
        "the range of a histogram must be finite and must not decrease, but is [{}, {}]", low,
        high);
  }
  const Work margin = low == high ? 0.5 : 0;
  low -= margin;
  high += margin;
  const Work step = (high - low) / static_cast<Work>(bins);
  std::vector<Edge> edges(bins + 1, static_cast<Edge>(high));
  for (std::int64_t i = 0; i < bins; ++i) {
    edges[i] = static_cast<Edge>(static_cast<Work>(i) * step + low);
  }
  if (std::ranges::adjacent_find(edges, std::not_fn(std::less())) != edges.end()) {
    fail<ValueError>("too many bins: [{}, {}] cannot be cut into {} of finite size in {}", low,
                     high, bins, DType::of<Edge>().name());
  }
  return edges;
}

/// The values and weights of a histogram in the making.
struct Sample {
  NodePtr values;
  NodePtr weights;
  bool density;

  /// Values are compared as `T`, in which `edges` has the values of `bounds`.
  template <class T>
  [[nodiscard]] Histogram between(std::vector<T> edges, const NodePtr& bounds) const {
    const NodePtr wide =
        weights ? cast(weights, weights->dtype().is_float() ? float64 : int64) : nullptr;
    NodePtr counts = bin_totals(cast(values, DType::of<T>()), wide, std::move(edges));
    if (weights) counts = cast(counts, weights->dtype());
    if (density) {
      const auto edges_from = [&](std::int64_t first) {
        return view_along(bounds, 0, Run{first, 1, counts->size()});
      };
      const NodePtr widths = cast(call("subtract", {edges_from(1), edges_from(0)}), float64);
      counts = call("divide", {call("divide", {counts, widths}), fold("sum", counts, {{true}})});
    }
    return {make_array(counts), make_array(bounds)};
  }

  template <class T>
  [[nodiscard]] Histogram between(std::vector<T> edges) const {
    const NodePtr bounds = node_of(asarray(edges, {std::ssize(edges)}));
    return between(std::move(edges), bounds);
  }

  template <class T>
  [[nodiscard]] Histogram between(const NodePtr& given) const {
    // A copy, since wrapped memory may change.
    const NodePtr bounds = node_of(make_array(given).compute());
    std::vector<T> edges = evaluate_as<T>(bounds);
    if (std::ranges::adjacent_find(edges, std::not_fn(std::less_equal())) != edges.end()) {
      throw ValueError("the edges of bins must increase monotonically, and none may be NaN");
    }
    return between(std::move(edges), bounds);
  }

  [[nodiscard]] Histogram with_edges(const NodePtr& edges) const {
    if (edges->rank() != 1) {
      fail<ValueError>("the edges of bins must have one axis, not the shape {}",
                       to_string(edges->shape()));
    }
    check_bin_count(static_cast<double>(edges->size() - 1));
    const DType common = promote_types(values->dtype(), edges->dtype());
    if (common == float16 || common == float32) return between<float>(edges);
    if (common == float64) return between<double>(edges);
    return common == uint64 ? between<std::uint64_t>(edges) : between<std::int64_t>(edges);
  }

  template <class Edge>
  [[nodiscard]] Histogram across(const Range& range, std::int64_t bins) const {
    return between(is_narrow({range.first, range.second}) ? equal_edges<Edge, float>(range, bins)
                                                          : equal_edges<Edge, double>(range, bins));
  }

  [[nodiscard]] Histogram with_equal_bins(std::int64_t bins,
                                          const std::optional<Range>& given) const {
    Range range = given.value_or(Range(0, 1));
    if (!given && values->size() != 0) range = extremes_of(values);
    const bool is_empty = range.first.cast(float64) == range.second.cast(float64);
    for (Scalar* bound : {&range.first, &range.second}) {
      // An empty range grows by a half each way, which makes floats of integers.
      if (is_empty && !bound->is_weak() && !bound->dtype().is_float())
        *bound = bound->cast(float64);
    }
    return is_narrow({range.first, range.second, values}) ? across<float>(range, bins)
                                                          : across<double>(range, bins);
  }
};

}  // namespace

Histogram histogram(const Array& a, const HistogramOptions& options) {
  const Term bins = term_of(options.bins);
  const auto [low, high] = options.range.value_or(Range());
  for (const DType dtype : {a.dtype(), bins.node()->dtype(), options.weights.value_or(a).dtype(),
                            low.dtype(), high.dtype()}) {
    if (!dtype.is_real()) refuse_dtype("histogram", dtype);
  }
  const Sample sample{node_of(a.dtype() == float16 ? a.astype(float32) : a),
                      options.weights ? node_of(*options.weights) : nullptr, options.density};
  if (sample.weights && sample.weights->shape() != sample.values->shape()) {
    fail<ValueError>("weights must have the shape of the values, {}, not {}",
                     to_string(sample.values->shape()), to_string(sample.weights->shape()));
  }
  return bins.node()->rank() == 0 ? sample.with_equal_bins(bin_count(bins), options.range)
                                  : sample.with_edges(bins.node());
}

namespace {

std::vector<Array> counts_and_edges(const Array& a, const Operand& bins, const Argument& range,
                                    std::optional<bool> density,
                                    const std::optional<Array>& weights) {
  HistogramOptions options{.bins = bins, .weights = weights, .density = density.value_or(false)};
  if (range.as<Argument::None>() == nullptr) {
    const auto* ends = range.as<Argument::Sequence>();
    if (ends == nullptr || ends->items.size() != 2) throw ValueError("range must be two numbers");
    options.range = {ends->items.front().scalar(), ends->items.back().scalar()};
  }
  const Histogram result = histogram(a, options);
  return {result.counts, result.edges};
}

std::vector<Definition> definitions() {
  return {
      {"histogram(a, bins=10, range=None, density=None, weights=None)",
       "Return the counts and the edges of the bins. With a number of `bins` and no `range`, the "
       "array's range is computed at once.",
       counts_and_edges},
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
