#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "format/changes.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/nczarr.hpp"
#include "format/zarr/metadata/nczarr_index.hpp"
#include "format/zarr/metadata/ome.hpp"
#include "format/zarr/rectilinear/rectilinear.hpp"
#include "format/zarr/zarr.hpp"

namespace chunkwise::internal {

namespace {

/// A time series that is being written commits each step by replacing its consolidated metadata,
/// and the documents of its arrays may be a step ahead of that. Null for any other group.
Json committed_members(const Json& document) {
  const bool is_series = document.contains(Json::json_pointer("/attributes/chunkwise_series"));
  return is_series ? consolidated_members(document) : Json();
}

class ZarrGroup final : public StoredGroup {
 public:
  ZarrGroup(Location location, NodeAccess access, const Json& document)
      : location_(std::move(location)),
        access_(std::move(access)),
        committed_(access_.writable ? Json() : naming_path(location_.path(), [&] {
          return committed_members(document);
        })) {}

  [[nodiscard]] std::string path() const override { return location_.path(); }
  [[nodiscard]] bool writable() const override { return access_.writable; }
  [[nodiscard]] std::vector<std::string> names() const override {
    try {
      std::vector<std::string> names = member_names(location_);
      std::erase_if(names, [&](const std::string& name) { return awaits_commit(name); });
      return names;
    } catch (const IoError& error) {
      if (!location_.store->traits().may_refuse || !is_refusal(error)) throw;
      if (auto names = consolidated_names(location_)) return std::move(*names);
      throw IoError(fmt::format("{}, and the group has no consolidated metadata; open its members "
                                "by their names",
                                error.what()),
                    error.code());
    }
  }

  [[nodiscard]] std::optional<StoredNode> member(const std::string& name) const override {
    if (!is_member_name(name)) return std::nullopt;
    if (const auto found = committed_.find(name);
        found != committed_.end() && member_of(*found, "zarr_format") == 3 && !is_group(*found)) {
      const Location array = location_.child(name);
      return open_zarr_array(array, *found, {changes_at(array)}, false, {});
    }
    const Location place = location_.child(name);
    std::optional<StoredNode> node = open_zarr(place, access_);
    if (const std::optional<Location> result = node ? std::nullopt : unplaced_result(place)) {
      fail<DataError>("{} is a save that has not finished ({} holds all of its result)",
                      place.path(), result->path());
    }
    return node;
  }

  [[nodiscard]] std::string attrs() const override {
    return attrs_of(existing_document(location_));
  }

  [[nodiscard]] AttrTypes attr_types() const override {
    return nczarr_attr_types(existing_document(location_));
  }

  [[nodiscard]] std::unique_ptr<Value> plain_file(const std::string& key) const override {
    return location_.store->open(location_.child(key).key);
  }

  void edit_attrs(const AttrsEdit& change) override {
    check_writable(access_.writable, location_);
    Json edited;
    edit_document(location_, [&](Json& document) {
      set_attrs_of(document, change(attrs_of(document)));
      edited = document;
    });
    name_axes_of_levels(location_, edited);
  }

  void erase(const std::string& name) override {
    check_writable(access_.writable, location_);
    const Location member = location_.child(name);
    if (!is_member_name(name) || (!has_document(member) && !unplaced_result(member))) {
      fail<KeyError>("{} has no member '{}'", path(), name);
    }
    unlist_nczarr_member(member);
    // Before, while the path still resolves; and after, for those who looked in between.
    note_replaced(member);
    member.store->erase(member.key);
    note_replaced(member);
    refresh_consolidated(member);
  }

 private:
  /// Whether it is an array that a series is just gaining, and that does not fit its steps yet.
  [[nodiscard]] bool awaits_commit(const std::string& name) const try {
    const Json::json_pointer length("/shape/0");
    const Json& steps = member_of(committed_, "step");
    if (!steps.contains(length) || committed_.contains(name)) return false;
    const Json document = read_document(location_.child(name)).value_or(Json::object());
    return document.value(Json::json_pointer("/dimension_names/0"), Json()) == "step" &&
           document.value(length, Json()) != steps.at(length);
  } catch (const DataError&) {
    return false;  // Opening it tells of the damage.
  }

  static bool is_member_name(const std::string& name) {
    try {
      check_member_name(name);
      return true;
    } catch (const ValueError&) {
      return false;
    }
  }

  Location location_;
  NodeAccess access_;
  Json committed_;
};

/// Asked for a key below a file, a server may refuse, as it does if a URL is signed for that file
/// alone, or send the file itself.
std::optional<Json> document_unless_file(const Location& location) {
  const auto is_remote_file = [&] {
    return location.store->traits().may_refuse && inspect_remote_file(location).has_value();
  };
  try {
    return read_document(location);
  } catch (const IoError& error) {
    if (!is_refusal(error) || !is_remote_file()) throw;
  } catch (const DataError&) {
    if (!is_remote_file()) throw;
  }
  return std::nullopt;
}

}  // namespace

std::optional<StoredNode> open_zarr(const Location& location, const NodeAccess& access) {
  if (access.writable) location.store->check_writable();
  location.store->recover(location.key);
  const ChangesSeen seen{changes_at(location)};
  const std::optional<Json> document = document_unless_file(location);
  if (!document) return std::nullopt;
  if (is_group(*document)) return std::make_shared<ZarrGroup>(location, access, *document);
  if (is_rectilinear(*document))
    return open_rectilinear_array(location, *document, access.writable);
  const auto rounding = access.roundings.find(location.key);
  return open_zarr_array(location, *document, seen, access.writable,
                         rounding != access.roundings.end() ? rounding->second : Rounding());
}

void check_member_name(const std::string& name) {
  check_key(name);
  const std::string parts = '/' + name + '/';
  const auto is_part = [&](const std::string& file) {
    return parts.find('/' + file + '/') != std::string::npos;
  };
  if (std::ranges::any_of(kZarrFiles, is_part) || parts.find("/.chunkwise-") != std::string::npos) {
    fail<ValueError>("'{}' is a reserved name; choose another", name);
  }
}

void check_writable(bool writable, const Location& location) {
  if (!writable) fail<ValueError>("{} is read-only; open it with mode=\"r+\"", location.path());
}

}  // namespace chunkwise::internal
