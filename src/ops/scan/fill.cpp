// Filling gaps with the last value before them.

#include <cmath>
#include <complex>
#include <limits>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/half.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "plan/shapes/carry.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

// A float16 is held as its bits, and a time as its count.
bool is_missing(std::uint16_t half) { return std::isnan(half_to_double(half)); }
bool is_missing(std::int64_t time) { return time == kNotATime; }
bool is_missing(std::floating_point auto number) { return std::isnan(number); }
template <class T>
bool is_missing(std::complex<T> number) {
  return std::isnan(number.real()) || std::isnan(number.imag());
}

template <class T>
Carry filling(std::int64_t limit) {
  struct State {
    T last{};
    /// How many more missing values `last` may replace.
    std::int64_t reach = 0;
  };
  return carry_by<T>(State(), [limit](State& state, T value) {
    const bool is_gap = is_missing(value);
    state.last = is_gap && state.reach > 0 ? state.last : value;
    state.reach = is_gap ? state.reach - 1 : limit;
    return state.last;
  });
}

class ForwardFill final : public CarryAlgorithm {
 public:
  ForwardFill(int axis, std::int64_t limit) : CarryAlgorithm(axis), limit_(limit) {}

  [[nodiscard]] Recipe recipe() const override { return {"ffill", packed(axis(), limit_)}; }

  [[nodiscard]] Carry carry_for(DType dtype) const override {
    if (dtype == float16) return filling<std::uint16_t>(limit_);
    if (dtype == float32) return filling<float>(limit_);
    if (dtype == float64) return filling<double>(limit_);
    if (dtype == complex64) return filling<std::complex<float>>(limit_);
    if (dtype == complex128) return filling<std::complex<double>>(limit_);
    return filling<std::int64_t>(limit_);
  }

 private:
  std::int64_t limit_;
};

NodePtr forward_filled(const NodePtr& input, int axis, std::int64_t limit) {
  axis = normalize_axis(axis, input->rank());
  if (limit < 1) fail<ValueError>("the limit of a fill must be greater than 0, not {}", limit);
  const DType dtype = input->dtype();
  if (!is_inexact(dtype) && !dtype.is_time()) return input;
  return make_node(input->shape(), dtype, std::make_shared<ForwardFill>(axis, limit), {input});
}

const Restorer kRestorer("ffill", [](StoredCall& stored) {
  const auto axis = stored.settings.take<int>();
  return forward_filled(stored.inputs.at(0), axis, stored.settings.take<std::int64_t>());
});

std::vector<Definition> definitions() {
  return {{"ffill(x, axis, limit=None)",
           "Replace each NaN or NaT by the last value before it along `axis`. Of each gap, at most "
           "the first `limit` are replaced.",
           ffill}};
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

Array ffill(const Array& x, int axis, std::optional<std::int64_t> limit) {
  const std::int64_t reach = limit.value_or(std::numeric_limits<std::int64_t>::max());
  return make_array(forward_filled(node_of(x), axis, reach), x.dims());
}

}  // namespace chunkwise
