#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "base/coords.hpp"

namespace chunkwise::internal {

/// An immutable vertex of a graph of arrays, which is of one of the `Kinds`. `Self` is the class
/// that derives from it: `Node` for what the user asked for, and `Planned` for what a pass can
/// compute. Graphs may be deep, so never walk one by recursion.
template <class Self, class... Kinds>
class Vertex {
 public:
  using Kind = std::variant<Kinds...>;
  using Ptr = std::shared_ptr<const Self>;

  Vertex(const Coords& shape, DType dtype, Kind kind, std::vector<Ptr> inputs)
      : shape_(shape),
        size_(product(shape)),
        dtype_(dtype),
        kind_(std::move(kind)),
        inputs_(std::move(inputs)) {
    for (const Ptr& input : inputs_) height_ = std::max(height_, input->height() + 1);
  }
  Vertex(const Vertex&) = delete;
  Vertex& operator=(const Vertex&) = delete;

  /// The outermost destructor releases the whole graph in a loop; the others hand it their inputs.
  ~Vertex() {
    thread_local std::vector<Ptr>* pending = nullptr;
    if (pending != nullptr) {
      for (Ptr& input : inputs_) pending->push_back(std::move(input));
      return;
    }
    pending = &inputs_;
    while (!inputs_.empty()) {
      const Ptr last = std::move(inputs_.back());
      inputs_.pop_back();
    }
    pending = nullptr;
  }

  [[nodiscard]] const Coords& shape() const { return shape_; }
  [[nodiscard]] int rank() const { return shape_.size(); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// The length of the longest path to a leaf.
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] const Kind& kind() const { return kind_; }
  [[nodiscard]] const std::vector<Ptr>& inputs() const { return inputs_; }

  /// Null if the vertex is of another kind.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&kind_);
  }

  /// Every vertex that `roots` depend on, each after its inputs.
  static std::vector<Ptr> in_dependency_order(std::span<const Ptr> roots) {
    std::vector<Ptr> order;
    std::unordered_set<const Self*> seen;
    std::vector<std::pair<const Ptr*, std::size_t>> path;
    for (const Ptr& root : roots) {
      if (seen.insert(root.get()).second) path.emplace_back(&root, 0);
      while (!path.empty()) {
        const Ptr& vertex = *path.back().first;
        const std::size_t next = path.back().second++;
        if (next == vertex->inputs().size()) {
          order.push_back(vertex);
          path.pop_back();
        } else if (seen.insert(vertex->inputs()[next].get()).second) {
          path.emplace_back(&vertex->inputs()[next], 0);
        }
      }
    }
    return order;
  }

 private:
  Coords shape_;
  std::int64_t size_;
  DType dtype_;
  int height_ = 0;
  Kind kind_;
  std::vector<Ptr> inputs_;
};

}  // namespace chunkwise::internal
