
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "format/changes.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/tree.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// Whether a remote place is known to be empty, which takes one round trip. Asking what is there
/// takes one for each kind of thing.
bool is_known_vacant(const Location& location) {
  const StoreTraits traits = location.store->traits();
  if (!traits.has_latency || !traits.lists) return false;
  const std::array<std::function<bool()>, 3> signs_of_use{
      [&] {
        const auto keys = location.store->list_all(location.key, 1);
        return !keys || !keys->empty();
      },
      [&] { return is_served(location); },
      [&] { return inspect_remote_file(location).has_value(); }};
  std::atomic<bool> is_used = false;
  for_each_concurrently(signs_of_use.size(), [&](std::size_t i) {
    if (signs_of_use[i]()) is_used = true;
  });
  return !is_used;
}

/// Whether a group has to be made here. Throws if something else is in the way.
bool lacks_group(const Location& location) {
  if (const std::optional<Json> document = read_document(location)) {
    if (!is_group(*document)) fail_exists(location, "an array, which cannot have members");
    return false;
  }
  const Finding found = inspect(location);
  if (found.is_vacant()) return true;
  // Another process may be making the group, or have made it just now.
  if (location.store->list(location.key) == std::vector<std::string>{kV2AttrsName}) return true;
  if (const auto document = read_document(location); document && is_group(*document)) return false;
  fail_exists(location, found.words + ", not a Zarr group");
}

/// Null unless there is an array or a group that can be read.
Json document_or_null(const Location& location) {
  try {
    return read_document(location).value_or(Json());
  } catch (const Error&) {
    return nullptr;
  }
}

/// From `location` down to the parent of its member.
std::vector<Location> groups_above(const Location& location, const std::string& member) {
  if (!member.empty()) check_member_name(member);
  std::vector<Location> groups;
  for (Location above = location.child(member); above.key != location.key;) {
    above = above.parent();
    groups.insert(groups.begin(), above);
  }
  return groups;
}

/// What is nearest above a draft's place. The document is null unless that is a Zarr node.
struct Surrounding {
  Location location;
  Json document;
};

Surrounding surrounding_of(const Location& location, const std::string& member) {
  location.store->check_writable();
  // Nothing lies above the root of a bucket.
  if (location.key.empty() && member.empty()) return {location, nullptr};
  Location above = location.parent();
  for (const Location& group : groups_above(location, member)) {
    if (!lacks_group(group)) above = group;
  }
  return {above, document_or_null(above)};
}

/// A group holds members of its own version only, as other programs see no others.
Dialect choose_dialect(const Surrounding& surrounding, const std::string& format) {
  const auto& [above, document] = surrounding;
  const Dialect asked = dialect_named(format);
  if (document.is_null()) return asked;
  if (!is_group(document)) fail_exists(above, "an array, which cannot have members");
  if (!format.empty() && asked != dialect_of(document)) {
    fail<ValueError>("the group {} is in another format than '{}'; leave the format out",
                     above.path(), format);
  }
  return dialect_of(document);
}

class FolderDraft final : public TreeDraft {
 public:
  FolderDraft(const Location& location, const DraftOptions& options, const Surrounding& above)
      : TreeDraft(choose_dialect(above, options.format), options),
        target_(location.child(options.member)),
        overwrite_(options.overwrite),
        consolidates_(!options.starts_empty),
        groups_above_(groups_above(location, options.member)),
        replaces_(check_target()) {
    if (nczarr()) nczarr().emplace(target_, location);
    const std::string& outer = above.location.key;
    ome().place_in(above.document, target_.key.substr(outer.empty() ? 0 : outer.size() + 1));
    // Once chunks lie below a group, its place no longer looks vacant.
    if (!target_.store->traits().renames) make_groups_above();
    stage_ = target_.store->stage(target_.key);
    write_to({stage_->store(), ""}, stage_);
  }

  StoredNode commit() override {
    finish_tree();
    if (target_.store->traits().renames) {
      replaces_ = check_target();
      make_groups_above();
    } else if (overwrite_) {
      // The stage may have waited for another save to the same place.
      replaces_ = true;
    }
    try {
      stage_->commit(replaces_);
    } catch (const IoError&) {
      // A stage that is not renamed may have got halfway.
      if (replaces_ && !target_.store->traits().renames) note_replaced(target_);
      throw;
    }
    note_replaced(target_);
    if (const std::optional<NczarrIndex>& index = nczarr()) index->write_above();
    refresh_consolidated(target_);
    NodeAccess access{.writable = true};
    for (const auto& [name, bits] : keep_bits()) {
      const Location array = target_.child(name);
      access.roundings[array.key] = {bits, changes_at(array)};
    }
    std::optional<StoredNode> root = open_zarr(target_, access);
    if (!root) fail<StaleError>("{} was removed as it was being saved", target_.path());
    return *root;
  }

 private:
  void make_groups_above() const {
    for (const Location& group : groups_above_) {
      bool made = false;
      revise_document(group, [&](const Location& guarded) {
        if (!lacks_group(guarded)) return;
        made = true;
        write_document(guarded, group_document("", dialect()));
      });
      if (made && consolidates_ && &group == groups_above_.data()) consolidate(group);
    }
  }

  /// Whether there is something to replace. Throws if that is not allowed.
  bool check_target() const {
    if (is_known_vacant(target_)) return false;
    const Finding found = inspect(target_);
    if (found.is_vacant()) return false;
    if (found.kind == Finding::Kind::Other) {
      fail_exists(target_, found.words + "; only an array or a group can be overwritten");
    }
    if (!overwrite_) fail_needs_overwrite(target_, found);
    return true;
  }

  Location target_;
  bool overwrite_;
  bool consolidates_;
  std::vector<Location> groups_above_;
  bool replaces_;
  std::shared_ptr<Stage> stage_;
};

}  // namespace

std::unique_ptr<Draft> begin_zarr_draft(const Location& location, const DraftOptions& options) {
  return std::make_unique<FolderDraft>(location, options, surrounding_of(location, options.member));
}

}  // namespace chunkwise::internal
