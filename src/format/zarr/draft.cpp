#include <cerrno>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "base/fail.hpp"
#include "format/changes.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/consolidated.hpp"
#include "format/zarr/documents.hpp"
#include "format/zarr/writer.hpp"
#include "format/zarr/zarr.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_exists(const Location& location, std::string_view why) {
  throw IoError(fmt::format("{} already exists and is {}", location.path(), why), EEXIST);
}

/// Whether a group has to be made here. Throws if something else is in the way.
bool lacks_group(const Location& location) {
  if (const std::optional<Json> document = read_document(location)) {
    if (!is_group(*document)) fail_exists(location, "an array, which cannot have members");
    return false;
  }
  const Finding found = inspect(location);
  if (!found.is_vacant()) fail_exists(location, found.words + ", not a Zarr group");
  return true;
}

/// Null unless there is an array or a group that can be read.
Json document_or_null(const Location& location) {
  try {
    return read_document(location).value_or(Json());
  } catch (const Error&) {
    return nullptr;
  }
}

/// A group holds members of its own version only, as other programs see no others.
Dialect choose_dialect(const std::string& format, const Location& above) {
  const Dialect asked = format.empty() || format == "zarr3" ? Dialect::Zarr3 : Dialect::Zarr2;
  const Json document = document_or_null(above);
  if (document.is_null()) return asked;
  if (!is_group(document)) fail_exists(above, "an array, which cannot have members");
  if (!format.empty() && asked != dialect_of(document)) {
    fail<ValueError>("the group {} is in another format than '{}'; leave the format out",
                     above.path(), format);
  }
  return dialect_of(document);
}

class ZarrDraft final : public Draft {
 public:
  ZarrDraft(const Location& location, const DraftOptions& options)
      : target_(location.child(options.member)), overwrite_(options.overwrite) {
    if (!options.member.empty()) check_member_name(options.member);
    for (Location above = target_; above.key != location.key;) {
      above = above.parent();
      groups_above_.insert(groups_above_.begin(), above);
    }
    Location nearest = location.parent();
    for (const Location& group : groups_above_) {
      if (!lacks_group(group)) nearest = group;
    }
    dialect_ = choose_dialect(options.format, nearest);
    check_target();
    stage_ = target_.store->stage(target_.key);
  }

  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& shape,
                             DType dtype) const override {
    if (dialect_ == Dialect::Zarr3) return layout;
    // With no shards, a block is a file: one that suits the cache would make too many.
    constexpr ByteRange kChunkBytes{kMiB / 2, 2 * kMiB};
    Layout flat = layout;
    if (!flat.chunk_shape) flat.chunk_shape = flat.block_shape;
    if (!flat.chunk_shape) {
      flat.chunk_shape =
          partition(shape.to_shape(), dtype, {.block_bytes = kChunkBytes}).block_shape;
    }
    flat.block_shape = flat.chunk_shape;
    return flat;
  }

  void add_group(const std::string& name, const std::string& attrs) override {
    add(name, group_document(attrs, dialect_));
  }

  std::unique_ptr<BlockWriter> add_array(const std::string& name, const ArraySpec& spec) override {
    const Json document = array_document(spec, dialect_);
    const Chunks chunks = chunks_for(add(name, document), document, spec.codec.keep_bits);
    if (spec.codec.keep_bits) access_.keep_bits[target_.child(name).key] = *spec.codec.keep_bits;
    ++*unfinished_;
    // A writer that outlives the draft keeps the stage, which then removes what it wrote.
    return make_staged_writer(chunks, [stage = stage_, unfinished = unfinished_] {
      --*unfinished;
      return BlockArrayPtr();
    });
  }

  StoredNode commit() override {
    if (nodes_.empty() || *unfinished_ != 0) throw std::logic_error("the draft is not complete");
    const bool replace = check_target();
    for (const Location& group : groups_above_) {
      static std::mutex making_groups;
      const std::scoped_lock lock(making_groups);
      if (lacks_group(group)) write_document(group, group_document("", dialect_));
    }
    stage_->commit(replace);
    note_replaced(target_);
    refresh_consolidated(target_);
    std::optional<StoredNode> root = open_zarr(target_, access_);
    if (!root) fail<StaleError>("{} was removed as it was being saved", target_.path());
    return *root;
  }

 private:
  /// Whether there is something to replace. Throws if that is not allowed.
  bool check_target() const {
    const Finding found = inspect(target_);
    if (found.is_vacant()) return false;
    if (found.kind == Finding::Kind::Other) {
      fail_exists(target_, found.words + "; only an array or a group can be overwritten");
    }
    if (!overwrite_)
      fail_exists(target_, found.words + "; overwrite=True (--overwrite) replaces it");
    return true;
  }

  /// Also adds the groups above that are missing. Those may be added again, with attributes.
  Location add(const std::string& name, const Json& document, bool implied = false) {
    const Location node{stage_->store(), name};
    const auto known = nodes_.find(name);
    if (known != nodes_.end()) {
      if (implied && known->second != Node::Array) return node;
      if (known->second != Node::ImpliedGroup || !is_group(document)) {
        fail<ValueError>("the name '{}' is given to two arrays or groups", name);
      }
    }
    if (!name.empty()) {
      check_member_name(name);
      add(parent_key(name), group_document("", dialect_), true);
    }
    write_document(node, document);
    nodes_[name] = is_group(document) ? Node::Group : Node::Array;
    if (implied) nodes_[name] = Node::ImpliedGroup;
    return node;
  }

  enum class Node : std::uint8_t { Array, Group, ImpliedGroup };

  Location target_;
  bool overwrite_;
  Dialect dialect_;
  /// From the outermost, down to the target's parent.
  std::vector<Location> groups_above_;
  std::shared_ptr<Stage> stage_;
  std::map<std::string, Node> nodes_;
  std::shared_ptr<std::atomic<int>> unfinished_ = std::make_shared<std::atomic<int>>(0);
  NodeAccess access_{.writable = true};
};

}  // namespace

std::unique_ptr<Draft> begin_zarr_draft(const Location& location, const DraftOptions& options) {
  return std::make_unique<ZarrDraft>(location, options);
}

}  // namespace chunkwise::internal
