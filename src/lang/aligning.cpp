#include "lang/aligning.hpp"

#include <algorithm>

#include "api/state.hpp"
#include "graph/functions.hpp"

namespace chunkwise::internal {

namespace {

bool names_clash(const Dims& a, const Dims& b) {
  const auto fits = [](const std::string& x, const std::string& y) {
    return x == y || x.empty() || y.empty();
  };
  const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend(), fits);
  return in_a != a.rend() && in_b != b.rend();
}

}  // namespace

std::optional<Array> arranged_as(const Array& array, const Dims& dims) {
  const Dims own = array.dims();
  if (std::ssize(own) != array.ndim()) return std::nullopt;
  std::vector<int> order(dims.size(), -1);
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (own[axis].empty() || std::ranges::count(dims, own[axis]) != 1) return std::nullopt;
    int& source = order[std::ranges::find(dims, own[axis]) - dims.begin()];
    if (source != -1) return std::nullopt;
    source = axis;
  }
  return ArrayState::of(array).view(IndexMap::arrange(array.shape(), order), dims);
}

bool is_elementwise(std::string_view operation) {
  return find_function(operation) != nullptr || operation == "where" || operation == "clip" ||
         operation == "isclose" || operation == "divmod";
}

void align_by_name(std::span<Argument> arguments) {
  std::vector<Array*> arrays;
  for (Argument& argument : arguments) {
    auto* array = std::get_if<Array>(&argument.content);
    if (array != nullptr && array->ndim() != 0) arrays.push_back(array);
  }
  if (arrays.size() < 2) return;
  const Dims widest = (*std::ranges::max_element(arrays, {}, &Array::ndim))->dims();
  for (Array* array : arrays) {
    if (!names_clash(array->dims(), widest)) continue;
    if (const std::optional<Array> arranged = arranged_as(*array, widest)) *array = *arranged;
  }
}

}  // namespace chunkwise::internal
