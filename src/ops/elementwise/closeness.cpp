// Equality within a tolerance.

#include <array>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/numerics.hpp"
#include "graph/formulas.hpp"
#include "ops/definition.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)
using namespace formulas;  // NOLINT(google-build-using-namespace)

namespace {

std::vector<Definition> definitions() {
  return {{"isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
           "Tell whether each element of `a` is within `atol + rtol * abs(b)` of that of `b`.",
           [](const Operand& a, const Operand& b, const Operand& rtol, const Operand& atol,
              bool equal_nan) { return isclose(a, b, {rtol, atol, equal_nan}); }}};
}

const Catalogued kCatalogued("Element-wise functions", definitions);

}  // namespace

Array isclose(const Operand& a, const Operand& b, const ClosenessOptions& options) {
  const Term x = term_of(a);
  const Term given = term_of(b);
  for (const DType dtype : {x.node()->dtype(), given.node()->dtype()}) {
    if (dtype.is_time() || dtype.is_text())
      fail<TypeError>("isclose takes numbers, not {}", dtype.name());
  }
  // A number takes the precision of the array that it is compared with.
  const Term y = given.to(common_type(std::array{given.is_weak() ? x : given, given, Term(1.0)}));
  const Term distance = of("abs", x - y);
  const Term rtol = term_of(options.rtol);
  const Term atol = term_of(options.atol);
  const Term& exact = given.is_weak() ? given : y;
  Term bound = atol + rtol * of("abs", exact);
  if (given.is_weak() && rtol.is_weak() && atol.is_weak())
    bound = bound.to(distance.node()->dtype());

  Term close = ((bound >= distance) & of("isfinite", exact)) | equals(x, y);
  if (options.equal_nan) close = close | (of("isnan", x) & of("isnan", y));
  return result_of(close.node(), {a, b, options.rtol, options.atol});
}

bool allclose(const Operand& a, const Operand& b, const ClosenessOptions& options) {
  return isclose(a, b, options).all().item<bool>();
}

bool array_equal(const Array& a, const Array& b, bool equal_nan) {
  if (a.shape() != b.shape()) return false;
  // Only NaN and NaT differ from themselves.
  const Array same = equal_nan ? a == b || (not_equal(a, a) && not_equal(b, b)) : a == b;
  return same.all().item<bool>();
}

}  // namespace chunkwise
