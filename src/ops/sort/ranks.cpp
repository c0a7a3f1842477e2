#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/order_statistics.hpp"
#include "graph/formulas.hpp"
#include "graph/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/ordering.hpp"
#include "ops/sort/sort.hpp"
#include "plan/algorithm.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// What equal values get. Serialised expressions hold these numbers.
enum class Ties : std::uint8_t { Average, Min, Max, Dense, Ordinal };
constexpr std::array<std::string_view, 5> kTiesNames{"average", "min", "max", "dense", "ordinal"};

struct RankRule {
  int axis;
  Ties ties;
  /// Whether a NaN takes the ranks of its whole lane, or only its own.
  bool nan_spreads;
};

/// `order` sorts the lane, with NaN last.
template <class T>
void rank_lane(const T* values, std::span<const std::int64_t> order, const RankRule& rule,
               double* ranks) {
  const auto is_nan = [&](std::int64_t place) { return std::isnan(values[place]); };
  std::int64_t known = std::ssize(order);
  if (rule.nan_spreads && is_nan(order.back())) known = 0;
  while (known > 0 && is_nan(order[known - 1])) --known;
  for (const std::int64_t place : order.subspan(known)) ranks[place] = kNan;

  std::int64_t distinct = 0;
  for (std::int64_t first = 0, end = 0; first < known; first = end) {
    const T value = values[order[end++]];
    while (rule.ties != Ties::Ordinal && end < known && values[order[end]] == value) ++end;
    ++distinct;
    const std::int64_t twice = rule.ties == Ties::Average ? first + 1 + end
                               : rule.ties == Ties::Dense ? 2 * distinct
                               : rule.ties == Ties::Max   ? 2 * end
                                                          : 2 * (first + 1);
    for (std::int64_t i = first; i < end; ++i) ranks[order[i]] = static_cast<double>(twice) / 2;
  }
}

/// For lanes that fit a worker.
class Ranks final : public Algorithm {
 public:
  explicit Ranks(const RankRule& rule) : rule_(rule) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region lanes = needed;
    lanes[rule_.axis] = {0, 1, node.shape()[rule_.axis]};
    return {lanes, {lanes}};
  }

  [[nodiscard]] bool keeps_positions() const override { return true; }

  [[nodiscard]] Recipe recipe() const override {
    return {"ranks", packed(rule_.axis, static_cast<int>(rule_.ties), rule_.nan_spreads)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const DType dtype = call.inputs.front()->dtype();
    const std::int64_t length = call.shape[rule_.axis];
    const std::int64_t bytes = byte_size({length}, float64);
    const auto scratch_bytes = [=](std::int64_t lanes) {
      return 3 * lanes * bytes + length * sorting_scratch(dtype, true);
    };
    const auto run = [=, rule = rule_, ordering = ordering_of(dtype)](const LaneBatch& batch) {
      Worker& worker = batch.worker;
      const std::int64_t size = product(batch.box.shape);
      const std::byte* values =
          evaluate_lanes(worker, batch.inputs.front(), batch.box, rule.axis).data;
      const auto order = worker.scratch().take_array<std::int64_t>(size);
      ordering->argsort({values, size / length, length}, order.data(), worker.scratch());
      Strided ranks = take_lanes(worker, batch.box.shape, rule.axis, float64);
      visit_dtype(dtype, [&]<class T>(T) {
        for (std::int64_t first = 0; first < size; first += length) {
          rank_lane(reinterpret_cast<const T*>(values) + first, order.subspan(first, length), rule,
                    reinterpret_cast<double*>(ranks.data) + first);
        }
      });
      return ranks;
    };
    std::vector<bool> axes(call.shape.size());
    axes[rule_.axis] = true;
    return plan_lanes(plan, call, {"ranks", axes, bytes, scratch_bytes, run});
  }

 private:
  RankRule rule_;
};

NodePtr short_ranks(const NodePtr& values, const RankRule& rule) {
  return make_node(values->shape(), float64, std::make_shared<Ranks>(rule), {values});
}

const Restorer kRestorer("ranks", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return short_ranks(stored.inputs.at(0),
                     {in.take<int>(), static_cast<Ties>(in.take<int>()), in.take<bool>()});
});

/// Twice the rank of each element of lanes that are sorted, which is always an integer.
NodePtr doubled_ranks(const NodePtr& lanes, int axis, Ties ties) {
  const Coords& shape = lanes->shape();
  const std::int64_t length = shape[axis];
  const Term places = broadcast((Term(positions(shape, axis)) + 1).node(), shape);
  if (ties == Ties::Ordinal) return (places * 2).node();

  const NodePtr differs = call("not_equal", {view_along(lanes, axis, Run{0, 1, length - 1}),
                                             view_along(lanes, axis, Run{1, 1, length - 1})});
  const NodePtr edge = filled(with_extent(shape, axis, 1), Scalar(true).cast(bool_));
  const NodePtr begins = concatenate({edge, differs}, axis);
  if (ties == Ties::Dense) return (Term(scan(cast(begins, int64), axis, Fold::Sum)) * 2).node();

  const auto reversed = [&](const NodePtr& node) {
    return view_along(node, axis, Run{length - 1, -1, length});
  };
  const Term least = accumulated(select(begins, places, 0), axis, "maximum");
  const NodePtr ends = select(concatenate({differs, edge}, axis), places, length);
  const Term most = reversed(accumulated(reversed(ends), axis, "minimum"));
  return ((ties == Ties::Max ? most : least) + (ties == Ties::Min ? least : most)).node();
}

/// For lanes of any length, out of sorts and scans.
NodePtr long_ranks(const NodePtr& values, const RankRule& rule) {
  const int axis = rule.axis;
  const NodePtr order = sorted({values}, {axis, false, SortRule::Gives::Positions});
  const NodePtr doubled = doubled_ranks(sorted({values}, {axis}), axis, rule.ties);
  // Sorting the ranks by where their elements came from puts them back there.
  const Term ranks = Term(sorted({order, doubled}, {axis, false, SortRule::Gives::Companions})) / 2;
  if (!values->dtype().is_float()) return ranks.node();
  std::vector<bool> axes(values->rank());
  axes[axis] = true;
  const NodePtr missing = call("isnan", {values});
  return select(rule.nan_spreads ? fold("any", missing, {axes}) : missing, kNan, ranks);
}

NodePtr ranks_of(const NodePtr& values, const RankRule& rule) {
  constexpr std::int64_t kLongestLane = std::int64_t{1} << 21;
  constexpr std::int64_t kShortestLong = 16;
  const std::int64_t affordable = std::clamp(config().memory / 512, kShortestLong, kLongestLane);
  return values->shape()[rule.axis] <= affordable ? short_ranks(values, rule)
                                                  : long_ranks(values, rule);
}

std::vector<Definition> definitions() {
  return {
      {R"(rankdata(a, method="average", *, axis=None, nan_policy="propagate"))",
       R"(Return, lazily, the float64 rank of each element along an axis or in the flattened array, as SciPy does. Equal values get their "average", "min", "max", "dense" or "ordinal" rank. `nan_policy` is "propagate", "omit" or "raise".)",
       [](const Array& a, const std::string& method, std::optional<int> axis,
          const std::string& nan_policy) { return rankdata(a, {axis, method, nan_policy}); }},
      {"nanrankdata(a, axis=None)",
       "Return the average ranks of the values that are not NaN, and NaN for the others.",
       [](const Array& a, std::optional<int> axis) {
         return rankdata(a, {.axis = axis, .nan_policy = "omit"});
       }},
  };
}

const Catalogued kCatalogued("Sorting and searching", definitions);

}  // namespace

Array rankdata(const Array& a, const RankOptions& options) {
  const auto* ties = std::ranges::find(kTiesNames, options.method);
  if (ties == kTiesNames.end()) {
    fail<ValueError>("method must be 'average', 'min', 'max', 'dense' or 'ordinal', not '{}'",
                     options.method);
  }
  const std::string& policy = options.nan_policy;
  if (policy != "propagate" && policy != "omit" && policy != "raise") {
    fail<ValueError>("nan_policy must be 'propagate', 'omit' or 'raise', not '{}'", policy);
  }
  if (!a.dtype().is_real()) refuse_dtype("rankdata", a.dtype());
  NodePtr values = node_of(a);
  if (!options.axis) values = reshaped(values, {values->size()});
  if (values->dtype() == float16) values = cast(values, float32);
  if (policy == "raise") {
    values = require(equals(values, values).node(), values, "the input contains NaN");
  }
  const RankRule rule{normalize_axis(options.axis.value_or(0), values->rank()),
                      static_cast<Ties>(ties - kTiesNames.begin()), policy == "propagate"};
  return make_array(ranks_of(values, rule), values->rank() == a.ndim() ? a.dims() : Dims());
}

}  // namespace chunkwise
