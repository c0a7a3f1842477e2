#include "dataset/joining/scope.hpp"

#include <algorithm>
#include <cerrno>

#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "format/conventions/cf.hpp"
#include "format/formats.hpp"
#include "format/tiff/tiff.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/background.hpp"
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

bool is_netcdf_name(std::string_view path) {
  return path.ends_with(".nc") || path.ends_with(".nc4");
}

/// Null for what is no group, or cannot be opened as one.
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
  if (!scope.empty() && is_url(own) && has_file_suffix(own)) return scope;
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

OpenedFiles open_files(const std::vector<std::string>& paths) {
  // A variable is taken from its file's root, which its scope needs anyway.
  std::vector<std::string> outer = paths;
  for (std::string& path : outer) {
    const std::string above = path_above(path);
    if (is_netcdf_name(without_secrets(above))) path = above;
  }
  OpenedFiles files{open_all_stored(outer), {}};
  ScopeFinder finder;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    check_stop();
    StoredNode& node = files.nodes[i];
    Scope& scope = files.scopes.emplace_back(finder.scope_of(node, outer[i]));
    if (outer[i] == paths[i]) continue;
    const bool is_group = std::holds_alternative<std::shared_ptr<StoredGroup>>(node);
    const std::string name = last_part(is_url(paths[i]) ? locate(paths[i]).key : paths[i]);
    const auto member = is_group && is_key(name) ? scope.front()->member(name) : std::nullopt;
    node = member ? *member : open_stored(paths[i], false);
    if (!member || node.index() != 0) scope = finder.scope_of(node, paths[i]);
  }
  return files;
}

void for_each_scope(const std::vector<Scope>& scopes,
                    const std::function<void(std::size_t)>& visit) {
  if (!scopes.empty() && !scopes.front().empty() && is_url(scopes.front().front()->path())) {
    return for_each_concurrently(scopes.size(), visit);
  }
  const std::function<void()> check_interrupt = config().check_interrupt;
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    if (check_interrupt) check_interrupt();
    visit(i);
  }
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
  FileParts found(scopes.size());
  for_each_scope(scopes, [&](std::size_t i) {
    if (const std::shared_ptr<StoredArray> array = find_array(scopes[i], name)) {
      found[i] = part_of(array, bounded.empty() ? nullptr : find_array(scopes[i], bounded));
    }
  });
  FileParts parts;
  const Scope* lacking = nullptr;
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    if (found[i].stored) {
      parts.push_back(std::move(found[i]));
    } else {
      lacking = &scopes[i];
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
