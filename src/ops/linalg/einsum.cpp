#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <string>

#include "base/fail.hpp"
#include "chunkwise/linalg.hpp"
#include "ops/linalg/contraction.hpp"

namespace chunkwise {

using namespace internal;

namespace {

constexpr std::size_t kMaxOperands = 63;  // as in NumPy

/// The subscripts of one operand or of the output. A letter's label is its code.
class Subscripts {
 public:
  explicit Subscripts(std::string_view text) : text_(text) {
    while (!text.empty()) {
      const char next = text.front();
      if (text.starts_with("...") && !ellipsis_) {
        ellipsis_ = std::ssize(letters_);
        text.remove_prefix(3);
        continue;
      }
      if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        letters_.push_back(next);
      } else if (next != ' ') {
        fail<ValueError>("einsum: the subscripts '{}' may hold only letters and one '...'", text_);
      }
      text.remove_prefix(1);
    }
  }

  [[nodiscard]] const AxisLabels& letters() const { return letters_; }

  /// The axes that the ellipsis stands for get negative labels, so that they line up at the end.
  [[nodiscard]] AxisLabels labels(std::ptrdiff_t rank) const {
    const std::ptrdiff_t unlettered = rank - std::ssize(letters_);
    if (unlettered < 0 || (unlettered > 0 && !ellipsis_)) {
      fail<ValueError>("einsum: the subscripts '{}' do not fit {} axes{}", text_, rank,
                       unlettered > 0 ? "; add '...' for the others" : "");
    }
    AxisLabels all = letters_;
    const auto first = all.insert(all.begin() + ellipsis_.value_or(0), unlettered, 0);
    std::iota(first, first + unlettered, static_cast<int>(-unlettered));
    return all;
  }

 private:
  std::string_view text_;
  AxisLabels letters_;
  std::optional<std::ptrdiff_t> ellipsis_;
};

/// `uses` counts the axes that have each label.
AxisLabels explicit_output(std::string_view text, const std::map<int, int>& uses) {
  const Subscripts output(text);
  for (const int letter : output.letters()) {
    if (!uses.contains(letter)) {
      fail<ValueError>("einsum: no operand has the output's subscript '{:c}'", letter);
    }
    if (std::ranges::count(output.letters(), letter) > 1) {
      fail<ValueError>("einsum: the output has the subscript '{:c}' more than once", letter);
    }
  }
  return output.labels(std::ssize(output.letters()) +
                       std::distance(uses.begin(), uses.lower_bound(0)));
}

AxisLabels implicit_output(const std::map<int, int>& uses) {
  AxisLabels output;
  for (const auto& [label, count] : uses) {
    if (label < 0 || count == 1) output.push_back(label);
  }
  return output;
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  const std::size_t arrow = subscripts.find("->");
  std::string_view inputs = subscripts.substr(0, arrow);
  const auto terms = std::ranges::count(inputs, ',') + 1;
  if (terms != std::ssize(operands)) {
    fail<ValueError>("einsum: '{}' has subscripts for {} operands, but {} were given", subscripts,
                     terms, operands.size());
  }
  if (operands.size() > kMaxOperands) {
    fail<ValueError>("einsum takes up to {} operands, not {}", kMaxOperands, operands.size());
  }
  std::vector<LabelledArray> labelled;
  std::map<int, int> uses;
  for (const Array& operand : operands) {
    const std::string_view own = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(own.size() + 1, inputs.size()));
    labelled.push_back({operand, Subscripts(own).labels(operand.ndim())});
    for (const int label : labelled.back().labels) ++uses[label];
  }
  return contract("einsum", labelled,
                  arrow == std::string_view::npos
                      ? implicit_output(uses)
                      : explicit_output(subscripts.substr(arrow + 2), uses));
}

}  // namespace chunkwise
