#include "ops/sort/tally.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/scopes.hpp"
#include "ops/sort/ordering.hpp"

namespace chunkwise::internal {

namespace {

struct TooManyValues {};

struct Counted {
  Bytes values;
  std::vector<std::int64_t> counts;
  /// Keeps the text of the values, if they are strings.
  std::shared_ptr<void> text{};
};

/// Joins the neighbours that have the same bits.
Counted count_neighbours(ByteView sorted, std::size_t itemsize) {
  Counted counted;
  visit_size(itemsize, [&](auto size) {
    const std::byte* end = sorted.data() + sorted.size();
    for (const std::byte* next = sorted.data(); next != end;) {
      const std::byte* first = next;
      while (next != end && std::memcmp(first, next, size) == 0) next += size;
      counted.values.insert(counted.values.end(), first, first + size);
      counted.counts.push_back(static_cast<std::int64_t>((next - first) / size));
    }
  });
  return counted;
}

}  // namespace

std::optional<Tally> tally_blocks(const NodePtr& flat) {
  constexpr std::int64_t kLeastGain = 8;
  const DType dtype = flat->dtype();
  const std::int64_t itemsize = byte_size({}, dtype);
  const std::int64_t budget = config().memory;
  const std::int64_t block = std::min<std::int64_t>(
      std::int64_t{1} << 18, budget / 64 / (2 * itemsize + Ordering::kScratchPerElement));
  if (block < kLeastGain || flat->size() <= block) return {};

  const StringScope strings;
  const auto ordering = ordering_of(dtype);
  std::mutex mutex;
  std::map<std::int64_t, Counted> blocks;
  std::int64_t room = budget / 16 / (itemsize + byte_size({}, int64));
  const auto visit = [&](const Box& box, const std::byte* values) {
    Scratch scratch;
    const MutableBytes sorted = scratch.take(static_cast<std::size_t>(box.shape[0] * itemsize));
    ordering->sort({values, 1, box.shape[0]}, sorted.data(), scratch);
    Counted counted = count_neighbours(sorted, dtype.itemsize());
    const std::scoped_lock lock(mutex);
    room -= std::ssize(counted.counts);
    if (room < 0 || std::ssize(counted.counts) > block / kLeastGain) throw TooManyValues{};
    blocks.emplace(box.start[0], std::move(counted));
  };
  try {
    evaluate({{flat, visiting_target(dtype, {{block}, {block}}, visit)}});
  } catch (const TooManyValues&) {
    return {};
  }

  const auto all = std::make_shared<Counted>();
  all->text = strings.owner();
  for (const auto& [first, part] : blocks) {
    all->values.insert(all->values.end(), part.values.begin(), part.values.end());
    all->counts.insert(all->counts.end(), part.counts.begin(), part.counts.end());
  }
  const auto held = [&](void* data, DType type) {
    return node_of(wrap(
        Buffer{.data = data, .dtype = type, .shape = {std::ssize(all->counts)}, .owner = all}));
  };
  return Tally{held(all->values.data(), dtype), held(all->counts.data(), int64)};
}

}  // namespace chunkwise::internal
