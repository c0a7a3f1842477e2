#include "plan/rewrites/rewriting.hpp"

#include <algorithm>
#include <unordered_map>

namespace chunkwise::internal {

namespace {

/// Never destroyed, since other threads may still plan as the process ends.
std::vector<Rewrite::Change>& entered_changes() {
  static auto* const all = new std::vector<Rewrite::Change>;
  return *all;
}

}  // namespace

Rewrite::Rewrite(Change change) noexcept { entered_changes().push_back(change); }

NodePtr Rewrite::apply_all(NodePtr node) {
  for (const Change change : entered_changes()) node = change(node);
  return node;
}

std::vector<NodePtr> rewritten(std::span<const NodePtr> roots,
                               const std::function<NodePtr(const NodePtr&)>& change) {
  std::unordered_map<const Node*, NodePtr> changed;
  const auto has_changed = [&](const NodePtr& node) { return changed.contains(node.get()); };
  const auto current = [&](std::span<const NodePtr> nodes) {
    std::vector<NodePtr> result;
    result.reserve(nodes.size());
    for (const NodePtr& node : nodes) {
      result.push_back(has_changed(node) ? changed.at(node.get()) : node);
    }
    return result;
  };
  for (const NodePtr& node : Node::in_dependency_order(roots)) {
    NodePtr result =
        change(std::ranges::any_of(node->inputs(), has_changed)
                   ? make_node(node->shape(), node->dtype(), node->kind(), current(node->inputs()))
                   : node);
    if (result != node) changed.emplace(node.get(), std::move(result));
  }
  return current(roots);
}

}  // namespace chunkwise::internal
