// Whether an expression pairs values of its operands that lie at the same coordinates.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "dataset/coordinates/coordinates.hpp"
#include "dataset/coordinates/labels.hpp"
#include "dataset/coordinates/meetings.hpp"
#include "dataset/coordinates/surroundings.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/grid_mapping.hpp"
#include "store/url.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// An operand, whose coordinates are read when they are first asked for.
class Labelled {
 public:
  Labelled(const OpenedArray& operand, std::set<std::string>& notes)
      : dims(operand.array.dims()),
        attrs(operand.array.attrs()),
        shown(without_secrets(operand.path)),
        operand_(operand),
        notes_(notes) {
    dims.resize(operand.array.ndim());
  }

  /// Operands in one group have the same coordinates under the same names.
  [[nodiscard]] bool lies_beside(const Labelled& other) const {
    const auto group = [](const OpenedArray& operand) { return parent_key(operand.path); };
    return group(operand_) == group(other.operand_) && operand_.options.concat.empty() &&
           !operand_.dataset && operand_.path.find('?') == std::string::npos;
  }

  std::optional<Array> array_beside(const std::string& name) {
    std::optional<Array> found;
    unless_unreadable([&] {
      if (!surroundings_) {
        surroundings_.emplace();  // A failure is not repeated.
        surroundings_.emplace(Surroundings(operand_, true));
      }
      found = surroundings_->find(name);
    });
    return found;
  }

  const std::optional<Labels>& labels(int axis) {
    const auto [known, is_new] = labels_.try_emplace(axis);
    if (!is_new || dims[axis].empty()) return known->second;
    const std::optional<Array> coordinate = array_beside(dims[axis]);
    if (coordinate && coordinate->shape() == Shape{operand_.array.shape()[axis]}) {
      unless_unreadable([&] { known->second = Labels::of(*coordinate); });
    }
    return known->second;
  }

  template <class Read>
  void unless_unreadable(Read read) {
    try {
      read();
    } catch (const Error& error) {
      notes_.insert(fmt::format("coordinates could not be compared: {}", error.what()));
    }
  }

  Dims dims;
  std::string attrs;
  std::string shown;

 private:
  const OpenedArray& operand_;
  std::set<std::string>& notes_;
  std::optional<Surroundings> surroundings_;
  std::map<int, std::optional<Labels>> labels_;
};

class Comparison {
 public:
  explicit Comparison(const std::vector<OpenedArray>& operands) {
    operands_.reserve(operands.size());
    for (const OpenedArray& operand : operands) operands_.emplace_back(operand, notes_);
  }

  void meet(const Positions& ours, const Positions& theirs) {
    Labelled& a = operands_[ours.operand];
    Labelled& b = operands_[theirs.operand];
    const std::string& name = a.dims[ours.axis];
    // Building the expression has refused to pair axes of different names.
    if (name.empty() || name != b.dims[theirs.axis] || a.lies_beside(b)) return;
    if (compared_.emplace(ours.operand, theirs.operand, "").second) compare_projections(a, b);
    const std::optional<Labels>& first = a.labels(ours.axis);
    const std::optional<Labels>& second = b.labels(theirs.axis);
    if (first && second) {
      compare_labels(a, b, name, {*first, ours.indices}, {*second, theirs.indices});
    } else if (ours.indices == theirs.indices &&
               compared_.emplace(ours.operand, theirs.operand, name).second) {
      compare_auxiliary(a, b, name);
    }
  }

  [[nodiscard]] std::vector<std::string> notes() const { return {notes_.begin(), notes_.end()}; }

 private:
  struct Selection {
    const Labels& all;
    const IndexList& indices;
  };

  void compare_labels(const Labelled& a, const Labelled& b, const std::string& name,
                      const Selection& ours, const Selection& theirs) {
    // On equal coordinates, a shift or a flip is the expression's own doing.
    if (ours.all.equals(theirs.all)) return;
    const Labels first = ours.all.at(ours.indices);
    const Labels second = theirs.all.at(theirs.indices);
    if (first.equals(second)) return;
    if (first.size() > 1 &&
        (ours.all.equals_in_any_order(theirs.all) || first.equals_in_any_order(second))) {
      const bool is_reversed =
          ours.all.equals(theirs.all.reversed()) || first.equals(second.reversed());
      fail<ValueError>(
          "{} and {} hold the coordinate '{}' in another order, so values at different places "
          "would be paired; {} along it in the expression",
          a.shown, b.shown, name, is_reversed ? "reverse one with ::-1" : "reorder one");
    }
    note_difference(a, b, "coordinate", name);
  }

  /// Those that place an axis which has no coordinate of its own, as on a curvilinear grid.
  void compare_auxiliary(Labelled& a, Labelled& b, const std::string& dimension) {
    for (const std::string& name : cf_coordinate_names(a.attrs)) {
      const std::optional<Array> ours = a.array_beside(name);
      if (!ours || std::ranges::count(ours->dims(), dimension) == 0) continue;
      const std::optional<Array> theirs = b.array_beside(name);
      a.unless_unreadable([&] {
        if (theirs && !same_coordinate(*ours, *theirs)) note_difference(a, b, "coordinate", name);
      });
    }
  }

  void compare_projections(Labelled& a, Labelled& b) {
    const std::vector<GridMapping> first = grid_mappings_in(a.attrs);
    const std::vector<GridMapping> second = grid_mappings_in(b.attrs);
    bool is_known = false;
    for (const GridMapping& one : first) {
      for (const GridMapping& other : second) {
        const std::optional<Array> ours = a.array_beside(one.name);
        const std::optional<Array> theirs = b.array_beside(other.name);
        if (!ours || !theirs) continue;
        if (projection_difference(ours->attrs(), theirs->attrs()).empty()) return;
        is_known = true;
      }
    }
    if (is_known) note_difference(a, b, "grid mapping", first.front().name);
  }

  void note_difference(const Labelled& a, const Labelled& b, std::string_view kind,
                       const std::string& name) {
    notes_.insert(
        fmt::format("{} and {} differ in the {} '{}'; their values are paired by position",
                    std::min(a.shown, b.shown), std::max(a.shown, b.shown), kind, name));
  }

  std::set<std::string> notes_;
  std::vector<Labelled> operands_;
  /// Two operands, and a dimension or "" for their grid mappings.
  std::set<std::tuple<std::size_t, std::size_t, std::string>> compared_;
};

}  // namespace

std::vector<std::string> compare_coordinates(const Array& result,
                                             const std::vector<OpenedArray>& all) {
  std::vector<OpenedArray> operands = all;
  std::erase_if(operands, is_intermediate);
  if (operands.size() < 2) return {};
  std::vector<NodePtr> nodes;
  nodes.reserve(operands.size());
  for (const OpenedArray& operand : operands) nodes.push_back(node_of(operand.array));
  Comparison comparison(operands);
  for_each_meeting(node_of(result), nodes, std::bind_front(&Comparison::meet, &comparison));
  return comparison.notes();
}

}  // namespace chunkwise
