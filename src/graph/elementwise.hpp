#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// An operand whose type may still be open: a node, or a weak scalar.
class Term {
 public:
  Term(NodePtr node) : node_(std::move(node)) {}
  Term(const Scalar& scalar) : node_(constant(scalar)), weak_(scalar.is_weak()) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Term(T number) : Term(Scalar(number)) {}

  /// For a weak scalar, in the type that NumPy gives it when it stands alone.
  [[nodiscard]] const NodePtr& node() const { return node_; }
  [[nodiscard]] bool is_weak() const { return weak_; }
  /// Null unless the value is a known scalar.
  [[nodiscard]] const Scalar* scalar() const;
  /// Throws OverflowError for a weak scalar that does not fit.
  [[nodiscard]] NodePtr to(DType dtype) const;

 private:
  NodePtr node_;
  bool weak_ = false;
};

/// NumPy's `result_type`.
DType common_type(std::span<const Term> terms);

/// The named function with NumPy's broadcasting and types. Throws what NumPy throws.
NodePtr call(std::string_view name, const std::vector<Term>& operands);

NodePtr select(const Term& condition, const Term& if_true, const Term& if_false);
NodePtr clamp(const Term& x, const std::optional<Term>& min, const std::optional<Term>& max);
NodePtr round_to_decimals(const NodePtr& x, int decimals);

/// `value`; evaluating it throws a ValueError with `message`, a literal, where `holds` is false.
NodePtr require(const NodePtr& holds, const NodePtr& value, std::string_view message);

}  // namespace chunkwise::internal
