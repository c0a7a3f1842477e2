#include "format/new_file.hpp"

#include "base/fail.hpp"
#include "format/formats.hpp"

namespace chunkwise::internal {

bool check_can_write_whole(const Location& target, std::string_view suffix,
                           const DraftOptions& options, const Finding& found) {
  if (options.starts_empty) {
    fail<ValueError>(
        "{} would be a {} file, which cannot be changed later; save a whole array to it",
        target.path(), suffix);
  }
  if (found.kind == Finding::Kind::Nothing) return false;
  if (found.format == nullptr || found.format->suffix != suffix || !found.inner_key.empty()) {
    fail_exists(target, fmt::format("{}, which a {} file cannot replace", found.words, suffix));
  }
  if (!options.member.empty()) fail_exists(target, found.words + ", to which nothing can be added");
  if (!options.overwrite) fail_needs_overwrite(target, found);
  return true;
}

NewFile::NewFile(const Location& target, std::string_view suffix, const DraftOptions& options)
    : target_(target),
      replaces_(check_can_write_whole(target, suffix, options, inspect(target))),
      stage_(target.store, target.key) {}

StoredNode NewFile::commit(const std::string& inner) {
  stage_.commit(replaces_);
  return open_stored(target_.child(inner).path(), false);
}

}  // namespace chunkwise::internal
