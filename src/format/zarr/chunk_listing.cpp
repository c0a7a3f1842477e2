// Finding out which of an array's chunks are stored.

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <random>
#include <utility>

#include "chunkwise/error.hpp"
#include "format/zarr/chunks.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// The numbers in a key. It names that chunk only if the chunk's key is the same text.
Coords numbers_in(std::string_view key) {
  Coords numbers;
  const char* end = key.data() + key.size();
  for (const char* at = key.data(); at < end && numbers.size() <= kMaxRank; ++at) {
    std::int64_t number = -1;
    at = std::from_chars(at, end, number).ptr;
    if (number >= 0) numbers.push_back(number);
    if (at == end) break;
  }
  return numbers;
}

}  // namespace

std::optional<Coords> Chunks::chunk_named(const std::string& name) const {
  const int rank = geometry().shape.size();
  const Coords chunk = rank == 0 ? Coords() : numbers_in(name);
  if (chunk.size() != rank || metadata_.keys.key(chunk) != name) return std::nullopt;
  return chunk;
}

void Chunks::for_each_stored(const std::function<void(const Coords& chunk)>& visit) const {
  if (const auto all = location_.store->list_all(location_.key, SIZE_MAX)) {
    for (const ListedKey& one : *all) {
      if (const std::optional<Coords> chunk = chunk_named(one.key)) visit(*chunk);
    }
    return;
  }
  const auto folders =
      std::ranges::count(metadata_.keys.key(Coords(geometry().shape.size(), 0)), '/');
  std::vector<std::string> waiting{""};
  while (!waiting.empty()) {
    const std::string folder = std::move(waiting.back());
    waiting.pop_back();
    for (const std::string& name : location_.store->list(join_key(location_.key, folder))) {
      std::string found = join_key(folder, name);
      if (std::ranges::count(found, '/') < folders) {
        waiting.push_back(std::move(found));
      } else if (const std::optional<Coords> chunk = chunk_named(found)) {
        visit(*chunk);
      }
    }
  }
}

std::int64_t Chunks::stored_bytes() const {
  const Store& store = *location_.store;
  if (!store.traits().lists || store.traits().lists_coarsely) return sampled_bytes();
  std::uint64_t bytes = 0;
  try {
    if (const auto all = store.list_all(location_.key, SIZE_MAX)) {
      for (const ListedKey& one : *all) bytes += chunk_named(one.key) ? one.size : 0;
    } else {
      for_each_stored([&](const Coords& chunk) {
        if (const auto value = store.open(key(chunk))) bytes += value->size();
      });
    }
  } catch (const IoError& error) {
    if (!store.traits().may_refuse || error.code() != EACCES) throw;
    return sampled_bytes();
  }
  return static_cast<std::int64_t>(bytes);
}

std::int64_t Chunks::sampled_bytes() const {
  constexpr std::int64_t kMostSamples = 256;
  const Coords grid = grid_shape(geometry().shape, geometry().chunk_shape);
  const std::int64_t count = product(grid);
  const std::int64_t samples = std::min(count, kMostSamples);
  if (samples == 0) return 0;
  // Anywhere in each stretch, since even steps might all fall on one edge of the grid.
  std::vector<std::int64_t> numbers;
  std::mt19937_64 random(static_cast<std::uint64_t>(count));
  for (std::int64_t i = 0, start = 0; i < samples; ++i) {
    const std::int64_t length = count / samples + (i < count % samples ? 1 : 0);
    numbers.push_back(start + static_cast<std::int64_t>(random() % length));
    start += length;
  }
  std::atomic<std::uint64_t> bytes = 0;
  for_each_concurrently(numbers.size(), [&](std::size_t i) {
    const auto value = open_value(*location_.store, unravel(numbers[i], grid), {1});
    if (value) bytes += value->size();
  });
  return std::llround(static_cast<double>(bytes) *
                      (static_cast<double>(count) / static_cast<double>(samples)));
}

}  // namespace chunkwise::internal
