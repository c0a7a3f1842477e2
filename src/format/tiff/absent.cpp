// For a build without TIFF.

#include "base/fail.hpp"
#include "format/tiff/tiff.hpp"

namespace chunkwise::internal {

std::optional<StoredNode> open_tiff(const Location& file, const std::string& /*inner*/) {
  fail<DataError>("{} needs libtiff, and chunkwise was built without CHUNKWISE_TIFF", file.path());
}

std::shared_ptr<StoredGroup> tiff_dataset_of(const StoredArray* /*array*/) { return nullptr; }

}  // namespace chunkwise::internal
