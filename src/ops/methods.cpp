// The methods of Array that are other spellings of functions.

#include "chunkwise/bytes.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "chunkwise/repetition.hpp"
#include "chunkwise/sorting.hpp"

namespace chunkwise {

Array Array::reduced(std::string_view name, const Axes& axis) const {
  return reduce(name, *this, {.axis = axis});
}

Array Array::reduced(std::string_view name, const ReduceOptions& options) const {
  return reduce(name, *this, options);
}

Array Array::cumsum(std::optional<int> axis) const { return chunkwise::cumsum(*this, {axis}); }
Array Array::cumprod(std::optional<int> axis) const { return chunkwise::cumprod(*this, {axis}); }
Array Array::argsort(std::optional<int> axis) const { return chunkwise::argsort(*this, {axis}); }

Array Array::clip(const std::optional<Operand>& least,
                  const std::optional<Operand>& greatest) const {
  return chunkwise::clip(*this, least, greatest);
}

Array Array::round(int decimals) const { return chunkwise::round(*this, decimals); }
Array Array::conj() const { return chunkwise::conj(*this); }
Array Array::dot(const Array& other) const { return chunkwise::dot(*this, other); }

Array Array::take(const Array& indices, std::optional<int> axis) const {
  return chunkwise::take(*this, indices, axis);
}

Array Array::repeat(const Operand& repeats, std::optional<int> axis) const {
  return chunkwise::repeat(*this, repeats, axis);
}

Array Array::flatten() const { return concat({ravel()}); }
Array Array::reshape(const Shape& shape) const { return chunkwise::reshape(*this, shape); }
Array Array::transpose(const Axes& axes) const { return permute_dims(*this, axes); }
Array Array::swapaxes(int first, int second) const {
  return chunkwise::swapaxes(*this, first, second);
}
Array Array::squeeze(const Axes& axis) const { return chunkwise::squeeze(*this, axis); }
Array Array::ravel() const { return chunkwise::ravel(*this); }
Array Array::copy() const { return chunkwise::copy(*this); }

}  // namespace chunkwise
