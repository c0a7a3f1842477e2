#include "format/stored.hpp"

#include <cerrno>

#include "base/fail.hpp"
#include "format/location.hpp"
#include "format/zarr/zarr.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

StoredNode open_stored(const std::string& path, bool writable) {
  const Location location = locate(path);
  if (std::optional<StoredNode> node = open_zarr(location, {.writable = writable})) return *node;
  const Finding found = inspect(location);
  if (found.kind == Finding::Kind::Nothing) fail_io("open", path, ENOENT);
  fail<DataError>("{} is {}; only Zarr arrays and groups can be opened", path, found.words);
}

std::unique_ptr<Draft> begin_draft(const std::string& path, const DraftOptions& options) {
  if (!options.format.empty() && options.format != "zarr3" && options.format != "zarr2") {
    fail<ValueError>("cannot write the format '{}'; the supported ones are zarr3 and zarr2",
                     options.format);
  }
  for (const char* suffix : {".b2nd", ".nc", ".npy", ".zip"}) {
    if (options.format.empty() && path.ends_with(suffix)) {
      fail<ValueError>("cannot write {}: {} files are not supported; save to a .zarr path", path,
                       suffix);
    }
  }
  return begin_zarr_draft(locate(path), options);
}

}  // namespace chunkwise::internal
