#include "cluster/collective/exchange/decomposition.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace chunkwise::internal::inline collective {

Coords Decomposition::padded_shape(const Patch& patch) const {
  Coords padded;
  for (const Stripes& stripes : patch.axes) padded.push_back(stripes.count() + 2 * stripes.offset);
  return padded;
}

Patch Decomposition::reach(Patch patch, Traffic traffic) const {
  if (traffic == Traffic::Write || patch.count() == 0) return patch;
  for (int axis = 0; axis < shape_.size(); ++axis) {
    Stripes& stripes = patch.axes[static_cast<std::size_t>(axis)];
    const std::int64_t before = std::min(ghosts_[axis], stripes.start);
    stripes.start -= before;
    stripes.offset -= before;
    stripes.end += std::min(ghosts_[axis], shape_[axis] - stripes.end);
  }
  return patch;
}

std::vector<Patch> Decomposition::holders(const Box& box, Traffic traffic) const {
  Box around = box;
  for (int axis = 0; axis < shape_.size() && traffic == Traffic::Read; ++axis) {
    const std::int64_t end = box.start[axis] + box.shape[axis];
    around.start[axis] -= std::min(ghosts_[axis], box.start[axis]);
    around.shape[axis] = end + std::min(ghosts_[axis], shape_[axis] - end) - around.start[axis];
  }
  std::vector<Patch> found = meeting(around, traffic);
  for (Patch& patch : found) patch = reach(std::move(patch), traffic);
  return found;
}

std::vector<Patch> Decomposition::own_in(const Box& box, Traffic traffic) const {
  std::vector<Patch> found;
  if (own_.size() > 1) {
    found = holders(box, traffic);
  } else if (!own_.empty()) {
    found = {reach(own_.front(), traffic)};
  }
  std::erase_if(found,
                [&](const Patch& patch) { return patch.rank != rank_ || !patch.count_in(box); });
  return found;
}

std::int64_t Decomposition::own_count(Traffic traffic) const {
  if (traffic == Traffic::Write && replicated() && rank_ != 0) return 0;
  std::int64_t count = 0;
  for (const Patch& patch : own_) count += reach(patch, traffic).count();
  return count;
}

Coords ghosts_for(const Coords& shape, const Coords& given) {
  constexpr std::int64_t kWidest = std::int64_t{1} << 31;
  check_shape(shape, uint8);
  if ((given.size() > 1 && given.size() != shape.size()) ||
      std::ranges::any_of(given, [](std::int64_t width) { return width < 0 || width > kWidest; })) {
    fail<ValueError>("ghosts must be one width from 0 to {}, or one for each of {} axes, not {}",
                     kWidest, shape.size(), to_string(given));
  }
  return given.size() == shape.size() ? given : Coords(shape.size(), given.empty() ? 0 : given[0]);
}

}  // namespace chunkwise::internal::inline collective
