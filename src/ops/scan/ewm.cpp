// Exponentially weighted means.

#include <cmath>
#include <numbers>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/windows.hpp"
#include "ops/definition.hpp"
#include "ops/scan/vector_steps.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

class WeightedMean final : public CarryAlgorithm {
 public:
  WeightedMean(double alpha, const EwmOptions& options)
      : CarryAlgorithm(options.axis), alpha_(alpha), options_(options) {}

  [[nodiscard]] Recipe recipe() const override {
    return {"ewm_mean",
            packed(alpha_, axis(), options_.adjust, options_.ignore_na, options_.min_periods)};
  }

  [[nodiscard]] Carry carry_for(DType dtype) const override {
    return vector_weighting(dtype, alpha_, options_);
  }

 private:
  double alpha_;
  EwmOptions options_;
};

NodePtr weighted_mean(const NodePtr& input, double alpha, EwmOptions options) {
  options.axis = normalize_axis(options.axis, input->rank());
  if (!input->dtype().is_real()) refuse_dtype("ewm_mean", input->dtype());
  if (!(alpha > 0 && alpha <= 1)) fail<ValueError>("alpha must be in (0, 1], not {}", alpha);
  const DType dtype = input->dtype().is_float() ? input->dtype() : float64;
  const NodePtr floats = cast(input, promote_types(dtype, float32));
  return cast(carried(floats, std::make_shared<WeightedMean>(alpha, options)), dtype);
}

const Restorer kRestorer("ewm_mean", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  const auto alpha = in.take<double>();
  return weighted_mean(stored.inputs.at(0), alpha,
                       {in.take<int>(), in.take<bool>(), in.take<bool>(), in.take<std::int64_t>()});
});

using Decay = std::optional<double>;

double alpha_from(Decay alpha, Decay span, Decay halflife, Decay com) {
  if (std::ranges::count_if(std::array{alpha, span, halflife, com}, &Decay::has_value) != 1)
    throw ValueError("give exactly one of alpha, span, halflife and com");
  if (span && !(*span >= 1)) throw ValueError("span must be at least 1");
  if (halflife && !(*halflife > 0)) throw ValueError("halflife must be greater than 0");
  if (com && !(*com >= 0)) throw ValueError("com must not be negative");
  if (halflife) return -std::expm1(-std::numbers::ln2 / *halflife);
  return alpha ? *alpha : span ? 2 / (*span + 1) : 1 / (*com + 1);
}

std::vector<Definition> definitions() {
  return {
      {"ewm_mean(x, alpha=None, axis=0, *, span=None, halflife=None, com=None, adjust=True, "
       "ignore_na=False, min_periods=0)",
       "Return the exponentially weighted running mean, with the options of pandas' `ewm`.",
       [](const Array& x, Decay alpha, int axis, Decay span, Decay halflife, Decay com, bool adjust,
          bool ignore_na, std::int64_t min_periods) {
         return ewm_mean(x, alpha_from(alpha, span, halflife, com),
                         {axis, adjust, ignore_na, min_periods});
       }}};
}

const Catalogued kCatalogued("Windows and gaps", definitions);

}  // namespace

Array ewm_mean(const Array& x, double alpha, const EwmOptions& options) {
  return make_array(weighted_mean(node_of(x), alpha, options), x.dims());
}

}  // namespace chunkwise
