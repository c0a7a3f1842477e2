#include "format/zarr/sharing.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/packing.hpp"
#include "chunkwise/error.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/tree.hpp"
#include "format/zarr/writer.hpp"

namespace chunkwise::internal {

Bytes invitation_to(const Draft& draft, const std::string& name) {
  const auto* tree = dynamic_cast<const TreeDraft*>(&draft);
  if (tree == nullptr) return {};
  const Location array = tree->root().child(name);
  // A remote stage holds its metadata back until the commit, so the others cannot read that.
  const std::string document = dump_json(existing_document(array));
  const std::string folder = array.store->share();
  return packed(join_key(folder, array.key), document, locate(folder).store->identify(""));
}

std::unique_ptr<BlockWriter> join_staged_array(ByteView invitation, std::optional<int> keep_bits) {
  Unpacker in(invitation);
  const Location array = locate(in.take<std::string>());
  const Json document = parse_json(in.take<std::string>());
  const auto server = in.take<std::string>();
  // Chunks that went to another disk or server would be missing from the result, unnoticed.
  const bool is_local = array.store->local_path(array.key).has_value();
  if (is_local ? !has_document(array) : array.store->identify("") != server) {
    throw IoError(fmt::format("cannot see {}, which rank 0 has made; all ranks must share that {}",
                              array.path(), is_local ? "folder" : "S3 endpoint"),
                  ENOENT);
  }
  return make_staged_writer(chunks_for(array, document, keep_bits), [] { return nullptr; });
}

}  // namespace chunkwise::internal
