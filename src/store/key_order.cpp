#include "store/key_order.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>

#include "store/store.hpp"

namespace chunkwise::internal {

bool is_entrance(std::string_view key) {
  const std::string name = last_part(key);
  return name == "zarr.json" || name == ".zarray" || name == ".zgroup" || name == ".zmetadata" ||
         name == "chunks.b2frame";
}

bool is_metadata(std::string_view key) { return is_entrance(key) || last_part(key) == ".zattrs"; }

std::vector<std::vector<std::string>> in_waves(const std::vector<std::string>& keys) {
  std::map<std::ptrdiff_t, std::vector<std::string>> by_rank;
  for (const std::string& key : keys) {
    by_rank[is_entrance(key) ? -std::ranges::count(key, '/') : PTRDIFF_MIN].push_back(key);
  }
  const auto waves = std::views::values(by_rank);
  return {waves.begin(), waves.end()};
}

}  // namespace chunkwise::internal
