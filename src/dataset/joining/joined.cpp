#include "dataset/joining/joined.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/group_state.hpp"
#include "base/fail.hpp"
#include "dataset/joining/times.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/grid_mapping.hpp"
#include "format/remote_finding.hpp"
#include "format/tiff/tiff.hpp"

namespace chunkwise::internal {

namespace {

using ArrayPtr = std::shared_ptr<StoredArray>;
using GroupPtr = std::shared_ptr<StoredGroup>;
using Bounded = std::map<std::string, std::string>;

bool has_dimension(const StoredArray& array, const std::string& name) {
  return std::ranges::count(array.dims(), name) != 0;
}

/// The dimensions of the arrays at or below a node.
void collect_dimensions(const StoredNode& node, std::set<std::string>& names) {
  if (const auto* array = std::get_if<ArrayPtr>(&node)) {
    for (const std::string& name : (*array)->dims()) names.insert(name);
    return;
  }
  for_each_member(*std::get<GroupPtr>(node), [&](const std::string&, const StoredNode& member) {
    collect_dimensions(member, names);
  });
}

/// Whether the file is one moment, with a time that has no axis.
bool is_snapshot(const Scope& scope, const std::string& dimension) {
  const ArrayPtr time = find_array(scope, dimension);
  return time && time->blocks()->shape().empty();
}

void check_has_dimension(const StoredNode& node, const Scope& scope, const std::string& dimension) {
  if (is_snapshot(scope, dimension)) return;
  // An image has no name for the axis along which its files follow each other.
  const auto* array = std::get_if<ArrayPtr>(&node);
  if (array != nullptr && tiff_dataset_of(array->get())) return;
  std::set<std::string> names;
  collect_dimensions(node, names);
  if (names.contains(dimension)) return;
  names.erase("");
  fail<ValueError>("{} has no dimension '{}' to join along; its named ones are: {}", path_of(node),
                   dimension, names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
}

/// With no coordinate to go by, the files stay as they were given.
std::vector<std::size_t> order_of_files(const std::vector<Scope>& scopes,
                                        const JoinOptions& options) {
  const FileParts times = parts_named(scopes, options.dimension);
  const bool has_times = !times.empty() && times.front().stored->blocks()->shape().size() <= 1;
  std::vector<std::size_t> order;
  if (has_times) order = order_of(times, options);
  while (order.size() < scopes.size()) order.push_back(order.size());
  return order;
}

/// What arrays say of their coordinates.
struct Coordinates {
  std::set<std::string> names;
  std::set<std::string> grid_mappings;
  Bounded bounded;

  void add_those_of(const std::string& name, const StoredArray& array) {
    const std::string attrs = array.attrs();
    for (const std::string& other : array.dims()) names.insert(other);
    for (const std::string& other : cf_coordinate_names(attrs)) names.insert(other);
    for (const GridMapping& mapping : grid_mappings_in(attrs)) {
      names.insert(mapping.name);
      grid_mappings.insert(mapping.name);
    }
    names.erase("");
    for (const char* key : {"bounds", "climatology"}) bounded[cf_text(attrs, key)] = name;
    bounded.erase("");
    // Tools that drop the attribute leave the bounds, which still count in the time's units.
    if (cf_text(attrs, "units").find(" since ") == std::string::npos) return;
    for (const char* suffix : {"_bnds", "_bounds"}) bounded.emplace(name + suffix, name);
  }
};

std::string coordinate_of(const Bounded& bounded, const std::string& name) {
  const auto found = bounded.find(name);
  return found != bounded.end() ? found->second : "";
}

Coordinates coordinates_in(const StoredGroup& group) {
  Coordinates coordinates;
  for_each_member(group, [&](const std::string& name, const StoredNode& member) {
    if (const auto* array = std::get_if<ArrayPtr>(&member)) coordinates.add_those_of(name, **array);
  });
  return coordinates;
}

/// The name of the array of the scope's first group whose bounds the array `name` is, or "".
std::string coordinate_bounded_by(const Scope& scope, const std::string& name) {
  Coordinates found;
  try {
    if (!scope.empty()) found = coordinates_in(*scope.front());
  } catch (const IoError& error) {
    if (!is_refusal(error)) throw;
    // A group that cannot be listed leaves only the custom of names such as "time_bnds".
    const std::string stem = name.substr(0, name.rfind('_'));
    if (const ArrayPtr array = find_array({scope.front()}, stem)) found.add_those_of(stem, *array);
  }
  return coordinate_of(found.bounded, name);
}

/// Checks that the coordinates which do not follow the dimension are equal, and returns them.
std::set<std::string> check_common(const std::vector<Scope>& scopes, const Coordinates& coordinates,
                                   const JoinOptions& options) {
  std::set<std::string> common;
  for (const std::string& name : coordinates.names) {
    const std::string bounded = coordinate_of(coordinates.bounded, name);
    if (name == options.dimension || bounded == options.dimension) continue;
    const FileParts parts = parts_named(scopes, name, bounded);
    if (parts.empty() || has_dimension(*parts.front().stored, options.dimension)) continue;
    common_part(parts, options, coordinates.grid_mappings.contains(name));
    common.insert(name);
  }
  return common;
}

Array join_arrays(const std::vector<StoredNode>& nodes, const std::vector<Scope>& scopes,
                  const JoinOptions& options) {
  const ArrayPtr& first = std::get<ArrayPtr>(nodes.front());
  const std::string name = last_part(first->path());
  Coordinates coordinates;
  coordinates.add_those_of(name, *first);
  if (const ArrayPtr time = find_array(scopes.front(), options.dimension)) {
    Coordinates of_time;
    of_time.add_those_of(options.dimension, *time);
    coordinates.bounded.merge(of_time.bounded);
  }
  check_common(scopes, coordinates, options);
  std::string bounded = coordinate_of(coordinates.bounded, name);
  // The bounds of an auxiliary time take its units too. Finding it opens every member.
  if (bounded.empty() &&
      (cf_text(first->attrs(), "units").empty() || cf_has_coordinate_units(first->attrs()))) {
    bounded = coordinate_bounded_by(scopes.front(), name);
  }
  FileParts parts;
  for (const std::size_t file : order_of_files(scopes, options)) {
    parts.push_back(part_of(std::get<ArrayPtr>(nodes[file]),
                            bounded.empty() ? nullptr : find_array(scopes[file], bounded)));
  }
  return join_parts(parts, options);
}

}  // namespace

Group::Member open_joined(const std::vector<std::string>& paths, const JoinOptions& options) {
  if (options.dimension.empty()) {
    throw ValueError(R"(a list of paths needs a dimension to join along, as in concat="time")");
  }
  if (paths.empty()) throw ValueError("there are no paths to join");
  auto [nodes, scopes] = open_files(paths);
  std::set<std::string> seen;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string& path = paths[i];
    const StoredNode& node = nodes[i];
    if (node.index() != nodes.front().index()) {
      fail<ValueError>("cannot join {} and {}: one is an array and one a group",
                       path_of(nodes.front()), path_of(node));
    }
    // Two URLs may differ in their query alone, which a node's path leaves out.
    if (!seen.insert(path.starts_with("http") ? path : path_of(node)).second)
      fail<ValueError>("{} is given twice, and would overlap itself", path_of(node));
  }
  check_has_dimension(nodes.front(), scopes.front(), options.dimension);
  if (std::holds_alternative<ArrayPtr>(nodes.front())) return join_arrays(nodes, scopes, options);
  return GroupState::present(std::make_shared<JoinedGroups>(std::move(scopes), options));
}

JoinedGroups::JoinedGroups(std::vector<Scope> scopes, JoinOptions options)
    : options_(std::move(options)) {
  for (const std::size_t file : order_of_files(scopes, options_))
    scopes_.push_back(std::move(scopes[file]));
  stacks_ = is_snapshot(scopes_.front(), options_.dimension);
  std::vector<std::vector<std::string>> names(scopes_.size());
  for_each_scope(scopes_, [&](std::size_t i) { names[i] = scopes_[i].front()->names(); });
  for (const std::vector<std::string>& own : names) names_.insert(own.begin(), own.end());
  Coordinates coordinates = coordinates_in(*first_group());
  common_ = check_common(scopes_, coordinates, options_);
  bounded_ = std::move(coordinates.bounded);
}

bool JoinedGroups::contains(const std::string& name) const {
  return name.find('/') == std::string::npos ? names_.contains(name)
                                             : first_group()->member(name).has_value();
}

JoinedGroups JoinedGroups::subgroup(const std::string& name) const {
  std::vector<Scope> scopes = scopes_;
  for (Scope& scope : scopes) {
    const std::optional<StoredNode> node = scope.front()->member(name);
    if (!node || !std::holds_alternative<GroupPtr>(*node)) {
      fail<ValueError>("cannot join the files: {} has no group '{}'", scope.front()->path(), name);
    }
    scope.insert(scope.begin(), std::get<GroupPtr>(*node));
  }
  return {std::move(scopes), options_};
}

Group::Member JoinedGroups::member(const std::string& name) const {
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) {
    return subgroup(name.substr(0, slash)).member(name.substr(slash + 1));
  }
  const std::optional<StoredNode> first = first_group()->member(name);
  if (first && std::holds_alternative<ArrayPtr>(*first) && common_.contains(name)) {
    return GroupState::present(*first, options_.unpack == Unpack::Always, options_.missing);
  }
  const FileParts parts = first && std::holds_alternative<GroupPtr>(*first)
                              ? FileParts()
                              : parts_named(scopes_, name, coordinate_of(bounded_, name));
  if (parts.empty()) return GroupState::present(std::make_shared<JoinedGroups>(subgroup(name)));
  const StoredArray& array = *parts.front().stored;
  const bool follows =
      has_dimension(array, options_.dimension) || (stacks_ && !describes_projection(array.attrs()));
  return follows ? join_parts(parts, options_)
                 : common_part(parts, options_, describes_projection(array.attrs()));
}

std::string JoinedGroups::attrs() const {
  std::vector<std::string> all(scopes_.size());
  for_each_scope(scopes_, [&](std::size_t i) { all[i] = scopes_[i].front()->attrs(); });
  return agreed_attrs(all);
}

Origin JoinedGroups::origin() const {
  Origin result{{},
                {.decode = options_.unpack == Unpack::Always,
                 .missing = name_of(options_.missing),
                 .concat = options_.dimension}};
  for (const Scope& scope : scopes_) result.paths.push_back(scope.front()->path());
  return result;
}

}  // namespace chunkwise::internal
