#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "chunkwise/dataset.hpp"
#include "format/attributes.hpp"

namespace chunkwise::internal {

/// The group that is or holds what lies at the one path, and those above it. With
/// `options.concat`, those of all paths as one.
std::vector<Group> groups_around(const std::vector<std::string>& paths, const OpenOptions& options);

/// From the first group that has it.
std::optional<Array> array_named(const std::vector<Group>& groups, const std::string& name);

/// Where an operand's coordinates are looked for: its dataset, or else the groups around it.
class Surroundings {
 public:
  /// Has nothing.
  Surroundings() = default;
  Surroundings(const OpenedArray& operand, bool decode);

  [[nodiscard]] std::optional<Array> find(const std::string& name) const;

  /// Those of the group that holds the operand, if one does.
  std::optional<Attrs> attrs;
  std::set<std::string> unlimited;

 private:
  std::optional<Dataset> dataset_;
  std::vector<Group> groups_;
  bool decode_ = false;
};

}  // namespace chunkwise::internal
