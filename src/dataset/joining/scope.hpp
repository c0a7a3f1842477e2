#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "dataset/joining/parts.hpp"

namespace chunkwise::internal {

/// Where one file's coordinates are looked for: a group, and then those above it. Empty for an
/// array that lies in no group.
using Scope = std::vector<std::shared_ptr<StoredGroup>>;

/// Opens the groups above paths.
class ScopeFinder {
 public:
  /// For `node`, which was opened at `path`.
  Scope scope_of(const StoredNode& node, const std::string& path);

 private:
  /// Finding that a folder is no group lists it, which must not happen for each of its files.
  std::set<std::string> no_groups_;
};

/// What is at some paths, and the scope of each.
struct OpenedFiles {
  std::vector<StoredNode> nodes;
  std::vector<Scope> scopes;
};

/// Reads several headers at once, and each file's only once.
OpenedFiles open_files(const std::vector<std::string>& paths);

/// Calls `visit` with the number of each scope: for many at once if they are remote.
void for_each_scope(const std::vector<Scope>& scopes,
                    const std::function<void(std::size_t)>& visit);

/// Calls `visit` with each member that opens. The others say why when they are asked for.
void for_each_member(const StoredGroup& group,
                     const std::function<void(const std::string&, const StoredNode&)>& visit);

/// Null if no group of the scope has an array of that name.
std::shared_ptr<StoredArray> find_array(const Scope& scope, const std::string& name);

/// Bounds take the units and the calendar of their `coordinate`, unless they have their own.
FilePart part_of(const std::shared_ptr<StoredArray>& array,
                 const std::shared_ptr<StoredArray>& coordinate = nullptr);

/// The array of that name in each scope. Empty if none has one; throws ValueError if only some do.
/// `bounded` names the coordinate whose bounds it is, if it is that.
FileParts parts_named(const std::vector<Scope>& scopes, const std::string& name,
                      const std::string& bounded = "");

}  // namespace chunkwise::internal
