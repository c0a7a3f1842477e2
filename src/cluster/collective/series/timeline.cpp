#include "cluster/collective/series/timeline.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/coords.hpp"

namespace chunkwise::internal::inline collective {

std::int64_t Places::Stretch::count_before(std::int64_t place) const {
  return place <= first ? 0 : std::min(count, ceil_div(place - first, stride));
}

Places::Places(std::int64_t end) : size_(end) {
  if (end > 0) stretches_.push_back({0, end});
}

std::int64_t Places::count_before(std::int64_t place) const {
  // Most questions are about the last steps.
  std::int64_t count = size_;
  for (auto stretch = stretches_.rbegin(); stretch != stretches_.rend(); ++stretch) {
    count -= stretch->count - stretch->count_before(place);
    if (stretch->first < place) break;
  }
  return count;
}

std::vector<std::int64_t> Places::list(std::int64_t skipped) const {
  std::vector<std::int64_t> places;
  for (const auto& [first, count, stride] : stretches_) {
    for (std::int64_t i = skipped; i < count; ++i) places.push_back(first + i * stride);
    skipped = std::max<std::int64_t>(skipped - count, 0);
  }
  return places;
}

void Places::push_back(std::int64_t place) {
  ++size_;
  if (!stretches_.empty()) {
    auto& [first, count, stride] = stretches_.back();
    if (count == 1) stride = place - first;
    if (place == first + count * stride) {
      ++count;
      return;
    }
  }
  stretches_.push_back({place});
}

void Places::erase_from(std::int64_t place) {
  size_ = count_before(place);
  while (!stretches_.empty() && stretches_.back().first >= place) stretches_.pop_back();
  if (stretches_.empty()) return;
  Stretch& last = stretches_.back();
  last.count = last.count_before(place);
  if (last.count == 1) last.stride = 1;
}

const Places& Contents::of(const std::string& name) const {
  static const auto* const kNone = new Places;  // A series may be saved as the program exits.
  const auto found = places.find(name);
  return found != places.end() ? found->second : *kNone;
}

bool Contents::last_step_parts_an_axis() const {
  std::set<Places> extended{Places(length - 1)};
  for (const auto& [name, own] : places) {
    if (!own.contains(length - 1)) continue;
    Places before = own;
    before.erase_from(length - 1);
    extended.insert(std::move(before));
  }
  return std::ranges::any_of(places, [&](const auto& array) {
    return array.second.size() > 0 && extended.contains(array.second);
  });
}

void Contents::erase_from(std::int64_t place) {
  length = place;
  for (auto& [name, own] : places) own.erase_from(place);
}

std::int64_t Timeline::place_after(std::int64_t step) const {
  return std::ranges::upper_bound(steps, step) - steps.begin();
}

Timeline Timeline::from(std::int64_t place) const {
  Timeline rest{{steps.begin() + place, steps.end()},
                {times.begin() + place, times.end()},
                {contents.length - place}};
  for (const auto& [name, own] : contents.places) {
    for (const std::int64_t later : own.list(own.count_before(place))) {
      rest.contents.places[name].push_back(later - place);
    }
  }
  return rest;
}

void Timeline::erase_from(std::int64_t place) {
  steps.resize(static_cast<std::size_t>(place));
  times.resize(steps.size());
  contents.erase_from(place);
}

}  // namespace chunkwise::internal::inline collective
