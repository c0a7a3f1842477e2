#include "plan/algorithm.hpp"

#include <map>

#include "graph/op_names.hpp"

namespace chunkwise::internal {

namespace {

std::map<std::string_view, Restorer::Restore>& restorers() {
  static auto* const all = new std::map<std::string_view, Restorer::Restore>;
  return *all;
}

}  // namespace

Algorithm::Narrowed Algorithm::narrow(const Node& node, const Region& /*needed*/) const {
  Narrowed whole{whole_region(node.shape()), {}};
  for (const NodePtr& input : node.inputs()) whole.inputs.push_back(whole_region(input->shape()));
  return whole;
}

Restorer::Restorer(std::string_view name, Restore follow) noexcept { restorers()[name] = follow; }

NodePtr Restorer::restore(StoredCall stored) {
  const auto found = restorers().find(stored.recipe.name);
  if (found == restorers().end()) fail_unknown(stored.recipe.name);
  return found->second(stored);
}

std::vector<std::int64_t> numbers_of(const IndexList& list) {
  std::vector<std::int64_t> numbers;
  for (const Run& run : list.runs())
    numbers.insert(numbers.end(), {run.start, run.step, run.count});
  return numbers;
}

IndexList list_from(const std::vector<std::int64_t>& numbers) {
  if (numbers.size() == 3) return Run{numbers[0], numbers[1], numbers[2]};
  IndexList::Builder list;
  for (std::size_t i = 0; i + 3 <= numbers.size(); i += 3) {
    list.add({numbers[i], numbers[i + 1], numbers[i + 2]});
  }
  return list.build();
}

Bytes packed_labels(const std::optional<Reduce::Labels>& labels) {
  return labels ? packed(labels->axis, numbers_of(labels->numbers)) : Bytes();
}

std::optional<Reduce::Labels> labels_from(ByteView bytes) {
  if (bytes.empty()) return {};
  Unpacker in(bytes);
  return Reduce::Labels{in.take<int>(), list_from(in.take<std::vector<std::int64_t>>())};
}

}  // namespace chunkwise::internal
