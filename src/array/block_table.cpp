#include "array/block_table.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <variant>

namespace chunkwise::internal {

namespace {

constexpr int kBits = 5;
constexpr std::size_t kFanOut = std::size_t{1} << kBits;

std::size_t digit(std::int64_t number, int shift) {
  return static_cast<std::size_t>(number >> shift) % kFanOut;
}

}  // namespace

struct BlockTable::Node {
  using Branch = std::array<std::shared_ptr<Node>, kFanOut>;
  using Leaf = std::array<EncodedBlock, kFanOut>;

  explicit Node(int shift) {
    if (shift == 0) children.emplace<Leaf>();
  }

  std::variant<Branch, Leaf> children;
};

bool BlockTable::covers(std::int64_t number) const { return (number >> root_shift_ >> kBits) == 0; }

ByteView BlockTable::find(std::int64_t number) const {
  const Node* node = covers(number) ? root_.get() : nullptr;
  for (int shift = root_shift_; shift > 0 && node != nullptr; shift -= kBits) {
    node = std::get<Node::Branch>(node->children)[digit(number, shift)].get();
  }
  return node != nullptr ? std::get<Node::Leaf>(node->children)[digit(number, 0)].bytes
                         : ByteView();
}

void BlockTable::set(std::int64_t number, EncodedBlock block) {
  if (block.bytes.empty() && find(number).empty()) return;
  while (!covers(number)) {
    root_shift_ += kBits;
    auto taller = std::make_shared<Node>(root_shift_);
    std::get<Node::Branch>(taller->children)[0] = std::move(root_);
    root_ = std::move(taller);
  }
  std::shared_ptr<Node>* link = &root_;
  for (int shift = root_shift_;; shift -= kBits) {
    if (!*link) *link = std::make_shared<Node>(shift);
    if (link->use_count() > 1) *link = std::make_shared<Node>(**link);
    if (shift == 0) break;
    link = &std::get<Node::Branch>((*link)->children)[digit(number, shift)];
  }
  EncodedBlock& entry = std::get<Node::Leaf>((*link)->children)[digit(number, 0)];
  bytes_ += std::ssize(block.bytes) - std::ssize(entry.bytes);
  entry = std::move(block);
}

void BlockTable::visit_node(const Node& node, std::int64_t prefix, const Visitor& visit) {
  for (std::size_t i = 0; i < kFanOut; ++i) {
    const std::int64_t number = (prefix << kBits) + static_cast<std::int64_t>(i);
    if (const auto* leaf = std::get_if<Node::Leaf>(&node.children)) {
      if (!(*leaf)[i].bytes.empty()) visit(number, (*leaf)[i]);
    } else if (const auto& child = std::get<Node::Branch>(node.children)[i]) {
      visit_node(*child, number, visit);
    }
  }
}

void BlockTable::for_each(const Visitor& visit) const {
  if (root_) visit_node(*root_, 0, visit);
}

std::int64_t BlockTable::held_bytes() const {
  std::unordered_set<const Slab*> slabs;
  std::int64_t held = 0;
  for_each([&](std::int64_t /*number*/, const EncodedBlock& block) {
    if (slabs.insert(block.slab.get()).second) held += std::ssize(block.slab->bytes());
  });
  return held;
}

BlockTable BlockTable::compacted() const {
  const auto slab = std::make_shared<const Slab>(static_cast<std::size_t>(bytes_));
  MutableBytes room = slab->bytes();
  BlockTable table;
  for_each([&](std::int64_t number, const EncodedBlock& block) {
    std::ranges::copy(block.bytes, room.begin());
    table.set(number, {slab, room.first(block.bytes.size())});
    room = room.subspan(block.bytes.size());
  });
  return table;
}

}  // namespace chunkwise::internal
