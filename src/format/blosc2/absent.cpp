// For a build without Blosc2.

#include "base/fail.hpp"
#include "format/blosc2/blosc2.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_absent(const Location& file) {
  fail<DataError>("{} needs Blosc2, and chunkwise was built without CHUNKWISE_BLOSC2", file.path());
}

}  // namespace

std::optional<StoredNode> open_blosc2(const Location& file, const std::string& /*inner*/) {
  fail_absent(file);
}

std::unique_ptr<Draft> begin_blosc2_draft(const Location& target, const DraftOptions& /*options*/) {
  fail_absent(target);
}

}  // namespace chunkwise::internal
