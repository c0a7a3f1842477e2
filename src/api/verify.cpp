#include "chunkwise/verify.hpp"

#include <cerrno>
#include <set>

#include "api/group_state.hpp"
#include "chunkwise/error.hpp"
#include "format/verification.hpp"
#include "format/zarr/metadata/consolidated.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// A member whose metadata is lost is no member any more, but its group may remember it.
std::set<std::string> expected_members(const StoredGroup& group, const Location& location) {
  const std::vector<std::string> found = group.names();
  std::set<std::string> names(found.begin(), found.end());
  try {
    if (const auto known = consolidated_names(location)) names.insert(known->begin(), known->end());
  } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): a server may refuse keys below a file
  }
  return names;
}

void verify_node(const StoredNode& node, const Location& location, Missing missing,
                 Verification& report) {
  if (const auto* array = std::get_if<std::shared_ptr<StoredArray>>(&node)) {
    ++report.arrays;
    verify_chunks(**array, missing, report);
    return;
  }
  const StoredGroup& group = *std::get<std::shared_ptr<StoredGroup>>(node);
  for (const std::string& name : expected_members(group, location)) {
    const std::string path = join_key(group.path(), name);
    try {
      if (const std::optional<StoredNode> member = group.member(name)) {
        verify_node(*member, location.child(name), missing, report);
      } else {
        report.damage.push_back({path, path + " is listed by its group, but has no metadata"});
      }
    } catch (const DataError& error) {
      report.damage.push_back({path, error.what()});
    } catch (const IoError& error) {
      // As for a chunk: a server's refusal, or trouble in this process, says nothing of the member.
      if (error.code() != EACCES || location.store->traits().may_refuse) throw;
      report.damage.push_back({path, error.what()});
    }
  }
}

}  // namespace

Verification verify(const std::string& path, const VerifyOptions& options) {
  const Missing missing = missing_named(options.missing);
  Verification report;
  verify_node(open_stored(path, false), locate(path), missing, report);
  return report;
}

}  // namespace chunkwise
