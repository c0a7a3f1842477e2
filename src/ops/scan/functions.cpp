#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "graph/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/scan/scan.hpp"
#include "plan/structure/concat.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Array running(const Array& a, const ScanOptions& options, Fold fold) {
  NodePtr input = node_of(a);
  if (input->rank() == 0) input = broadcast(input, {1});
  if (!options.axis && input->rank() > 1) {
    fail<ValueError>("a running result of an array with {} axes needs an axis", input->rank());
  }
  const int axis = normalize_axis(options.axis.value_or(0), input->rank());
  const DType dtype = options.dtype.value_or(sum_type(input->dtype()));
  if (dtype != input->dtype() && !(dtype.is_number() && input->dtype().is_number())) {
    fail<TypeError>("a running result of {} cannot have the dtype {}", input->dtype().name(),
                    dtype.name());
  }
  NodePtr result = scan(Term(input).to(dtype), axis, fold);
  if (options.include_initial) {
    Coords shape = input->shape();
    shape[axis] = 1;
    result =
        concatenate({filled(shape, Scalar(fold == Fold::Sum ? 0 : 1).cast(dtype)), result}, axis);
  }
  return make_array(result, a.dims());
}

}  // namespace

Array cumulative_sum(const Array& a, const ScanOptions& options) {
  return running(a, options, Fold::Sum);
}

Array cumulative_prod(const Array& a, const ScanOptions& options) {
  return running(a, options, Fold::Product);
}

Array cumsum(const Array& a, const ScanOptions& options) {
  return cumulative_sum(options.axis ? a : ravel(a), options);
}

Array cumprod(const Array& a, const ScanOptions& options) {
  return cumulative_prod(options.axis ? a : ravel(a), options);
}

// A bool leaves the dtype to the array.
Array nancumsum(const Array& a, const ScanOptions& options) {
  return cumsum(where(isnan(a), false, a), options);
}

Array nancumprod(const Array& a, const ScanOptions& options) {
  return cumprod(where(isnan(a), true, a), options);
}

namespace {

template <auto function>
Definition standard_row(const std::string& name, const std::string& doc) {
  return {name + "(x, /, *, axis=None, dtype=None, include_initial=False)", doc,
          [](const Array& a, std::optional<int> axis, std::optional<DType> dtype, bool initial) {
            return function(a, {axis, dtype, initial});
          }};
}

template <auto function>
Definition numpy_row(const std::string& name, const std::string& doc) {
  return {name + "(a, axis=None, dtype=None, out=None)", doc,
          [](const Array& a, std::optional<int> axis, std::optional<DType> dtype) {
            return function(a, {axis, dtype});
          }};
}

std::vector<Definition> definitions() {
  return {
      standard_row<cumulative_sum>(
          "cumulative_sum",
          "Return the running sum along `axis`, which only an array of one axis may leave out."),
      standard_row<cumulative_prod>("cumulative_prod",
                                    "Return the running product along `axis`, which only an array "
                                    "of one axis may leave out."),
      numpy_row<cumsum>("cumsum",
                        "Return the running sum along `axis`, or of the flattened array."),
      numpy_row<cumprod>("cumprod",
                         "Return the running product along `axis`, or of the flattened array."),
      numpy_row<nancumsum>("nancumsum", "Return the running sum, in which NaN counts as 0."),
      numpy_row<nancumprod>("nancumprod", "Return the running product, in which NaN counts as 1."),
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
