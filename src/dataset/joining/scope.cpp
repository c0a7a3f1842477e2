#include "dataset/joining/scope.hpp"

#include <algorithm>
#include <cerrno>

#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "format/conventions/cf.hpp"
#include "format/tiff/tiff.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

namespace {

/// Empty at the top. A URL keeps its query.
std::string path_above(const std::string& path) {
  const std::size_t scheme = path.find("://");
  const bool has_scheme = scheme != std::string::npos && path.find('/') > scheme;
  const std::size_t end =
      path.starts_with("http") && has_scheme ? std::min(path.find('?'), path.size()) : path.size();
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/', end - 1));
  if (slash == std::string::npos || slash == 0 || (has_scheme && slash < scheme + 3)) return "";
  return path.substr(0, slash) + path.substr(end);
}

std::shared_ptr<StoredGroup> group_at(const std::string& path) {
  try {
    const StoredNode node = open_stored(path, false);
    if (const auto* group = std::get_if<std::shared_ptr<StoredGroup>>(&node)) return *group;
  } catch (const DataError&) {  // A plain folder
  } catch (const IoError& error) {
    if (error.code() != ENOENT && error.code() != EACCES) throw;
    // A plain folder may be closed to us, but a group that is would take its coordinates with it.
    if (error.code() == EACCES && !is_url(path) && has_document(locate(path))) throw;
  }
  return nullptr;
}

}  // namespace

Scope ScopeFinder::scope_of(const StoredNode& node, const std::string& path) {
  if (const auto* array = std::get_if<std::shared_ptr<StoredArray>>(&node)) {
    if (const auto dataset = tiff_dataset_of(array->get())) return {dataset};
  }
  Scope scope;
  if (const auto* group = std::get_if<std::shared_ptr<StoredGroup>>(&node)) scope.push_back(*group);
  // The node's own path is absolute and clean, but that of a URL leaves out what may be secret.
  const std::string own = path_of(node);
  std::string above = path_above(own.starts_with('/') ? own : path);
  for (; !above.empty() && !no_groups_.contains(above); above = path_above(above)) {
    std::shared_ptr<StoredGroup> group = group_at(above);
    if (!group) {
      no_groups_.insert(above);
      break;
    }
    scope.push_back(std::move(group));
  }
  return scope;
}

void for_each_member(const StoredGroup& group,
                     const std::function<void(const std::string&, const StoredNode&)>& visit) {
  for (const std::string& name : group.names()) {
    std::optional<StoredNode> member;
    try {
      member = group.member(name);
    } catch (const DataError&) {
      continue;
    } catch (const IoError& error) {
      if (error.code() != EACCES) throw;
    }
    if (member) visit(name, *member);
  }
}

std::shared_ptr<StoredArray> find_array(const Scope& scope, const std::string& name) {
  for (const std::shared_ptr<StoredGroup>& group : scope) {
    const std::optional<StoredNode> node = group->member(name);
    if (node && node->index() == 0) return std::get<std::shared_ptr<StoredArray>>(*node);
  }
  return nullptr;
}

FilePart part_of(const std::shared_ptr<StoredArray>& array,
                 const std::shared_ptr<StoredArray>& coordinate) {
  const auto text = [&](const char* key) {
    const std::string own = cf_text(array->attrs(), key);
    return own.empty() && coordinate ? cf_text(coordinate->attrs(), key) : own;
  };
  return {array, text("units"), text("calendar")};
}

FileParts parts_named(const std::vector<Scope>& scopes, const std::string& name,
                      const std::string& bounded) {
  const std::function<void()> check_interrupt = config().check_interrupt;
  FileParts parts;
  const Scope* lacking = nullptr;
  for (const Scope& scope : scopes) {
    if (check_interrupt) check_interrupt();
    if (const std::shared_ptr<StoredArray> array = find_array(scope, name)) {
      parts.push_back(part_of(array, bounded.empty() ? nullptr : find_array(scope, bounded)));
    } else {
      lacking = &scope;
    }
    if (lacking != nullptr && !parts.empty()) {
      fail<ValueError>("cannot join the files: there is {}, but no array '{}' in {}",
                       parts.front().stored->path(), name,
                       lacking->empty() ? "a group beside another" : lacking->front()->path());
    }
  }
  return parts;
}

}  // namespace chunkwise::internal
