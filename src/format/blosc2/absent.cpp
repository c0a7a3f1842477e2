// For a build without Blosc2.

#include "base/fail.hpp"
#include "format/blosc2/blosc2.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_absent(std::string_view what) {
  fail<DataError>("{} needs Blosc2, and chunkwise was built without CHUNKWISE_BLOSC2", what);
}

}  // namespace

std::optional<StoredNode> open_blosc2(const Location& file, const std::string& /*inner*/) {
  fail_absent(file.path());
}

std::unique_ptr<Draft> begin_blosc2_draft(const Location& target, const DraftOptions& /*options*/) {
  fail_absent(target.path());
}

std::unique_ptr<Draft> begin_blosc2_bytes(Bytes& /*frame*/) { fail_absent("the format 'b2nd'"); }

}  // namespace chunkwise::internal
