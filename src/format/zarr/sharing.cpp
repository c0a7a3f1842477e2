#include "format/zarr/sharing.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "chunkwise/error.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/documents.hpp"
#include "format/zarr/tree.hpp"
#include "format/zarr/writer.hpp"

namespace chunkwise::internal {

std::optional<std::string> staged_path_of(const Draft& draft, const std::string& name) {
  const auto* tree = dynamic_cast<const TreeDraft*>(&draft);
  if (tree == nullptr || tree->root().store->is_remote()) return {};
  const Location array = tree->root().child(name);
  return array.store->identify(array.key);
}

std::unique_ptr<BlockWriter> join_staged_array(const std::string& path,
                                               std::optional<int> keep_bits) {
  const Location array = locate(path);
  const std::optional<Json> document = read_document(array);
  if (!document) {
    throw IoError(
        fmt::format("cannot see {}, which rank 0 has made; all ranks must share that folder", path),
        ENOENT);
  }
  return make_staged_writer(chunks_for(array, *document, keep_bits), [] { return nullptr; });
}

}  // namespace chunkwise::internal
