#include "format/stored.hpp"

#include <cerrno>

#include "base/fail.hpp"
#include "format/foreign.hpp"
#include "format/formats.hpp"
#include "format/location.hpp"
#include "format/zarr/zarr.hpp"
#include "store/files/file.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

StoredNode open_stored(const std::string& path, bool writable) {
  const Location location = locate(path);
  const std::string shown = without_secrets(path);
  std::optional<StoredNode> node = open_zarr(location, {.writable = writable});
  if (node) return *node;
  const Finding found = inspect(location);
  if (found.format != nullptr && found.format->open != nullptr) {
    if (writable) {
      fail<ValueError>(R"({} is {}, which cannot be changed; open it with mode="r", or convert it)",
                       shown, found.words);
    }
    node = found.format->open({location.store, found.file_key}, found.inner_key);
  } else if (found.kind != Finding::Kind::Nothing) {
    const std::string content = foreign_content(location);
    fail<DataError>("{} is {}, which cannot be opened as an array or a group{}{}", shown,
                    found.words, content.empty() ? "" : ": ", content);
  }
  if (!node) fail_io("open", shown, ENOENT);
  return *node;
}

std::unique_ptr<Draft> begin_draft(const std::string& path, const DraftOptions& options) {
  const Location target = locate(path);
  return format_to_write(target, options.format).begin(target, options);
}

}  // namespace chunkwise::internal
