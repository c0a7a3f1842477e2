#include "api/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"

namespace chunkwise::internal {

std::vector<int> axis_list(const Axes& axes, int rank) {
  std::vector<int> list(rank);
  std::iota(list.begin(), list.end(), 0);
  if (const auto& given = axes.list()) list = *given;
  for (auto axis = list.begin(); axis != list.end(); ++axis) {
    *axis = normalize_axis(*axis, rank);
    if (std::find(list.begin(), axis, *axis) != axis) fail<ValueError>("repeated axis {}", *axis);
  }
  return list;
}

std::vector<bool> axis_flags(const Axes& axes, int rank) {
  std::vector<bool> flags(rank);
  for (const int axis : axis_list(axes, rank)) flags[axis] = true;
  return flags;
}

Dims pick_dims(const Dims& dims, const std::vector<int>& origins) {
  if (dims.empty()) return {};
  Dims picked;
  for (const int origin : origins) picked.push_back(origin >= 0 ? dims[origin] : "");
  return checked_dims(picked, static_cast<int>(picked.size()));
}

Dims merge_dims(const Dims& a, const Dims& b, int rank) {
  if (a.empty() && b.empty()) return {};
  Dims merged(rank);
  for (const Dims* dims : {&a, &b}) {
    auto place = merged.end() - std::ssize(*dims);
    for (const std::string& name : *dims) {
      if (!place->empty() && !name.empty() && *place != name) {
        fail<ValueError>(
            "operands with dimensions ({}) and ({}) have both '{}' and '{}' on one axis; reorder "
            "the axes or rename them",
            fmt::join(a, ", "), fmt::join(b, ", "), *place, name);
      }
      if (place->empty()) *place = name;
      ++place;
    }
  }
  return merged;
}

Dims checked_dims(const Dims& dims, int rank) {
  if (!dims.empty() && std::ssize(dims) != rank) {
    fail<ValueError>("{} dimension names were given for {} axes", dims.size(), rank);
  }
  return std::ranges::all_of(dims, &std::string::empty) ? Dims() : dims;
}

}  // namespace chunkwise::internal
