// What the functions of `ndimage` share in reading their arguments.
#pragma once

#include <string>
#include <vector>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/catalogue.hpp"
#include "chunkwise/ndimage.hpp"

namespace chunkwise::internal {

inline constexpr std::string_view kImageTopic = "Images";

/// `given`, with its one entry repeated if that is all it has. `what` names it in the error.
template <class T>
std::vector<T> one_for_each(const std::vector<T>& given, std::size_t axes, std::string_view what) {
  if (given.size() == 1) return std::vector<T>(axes, given.front());
  if (given.size() != axes) {
    fail<ValueError>("{} has {} entries, for {} axes", what, given.size(), axes);
  }
  return given;
}

/// The items of a sequence, or one value as a list.
template <class Convert>
auto listed(const Argument& given, Convert convert) {
  std::vector<std::invoke_result_t<Convert, const Argument&>> all;
  const auto* sequence = given.as<Argument::Sequence>();
  for (const Argument& item : sequence != nullptr ? sequence->items : std::vector{given}) {
    all.push_back(std::invoke(convert, item));
  }
  return all;
}

/// The type of the result. Throws TypeError unless it and the image's are types that SciPy takes.
inline DType output_type(const Array& image, std::optional<DType> output) {
  for (const DType dtype : {image.dtype(), output.value_or(image.dtype())}) {
    if (!is_plain(dtype)) refuse_dtype("an operation on images", dtype);
  }
  return output.value_or(image.dtype());
}

}  // namespace chunkwise::internal
