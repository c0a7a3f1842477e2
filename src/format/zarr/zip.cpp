#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/fail.hpp"
#include "format/file_array.hpp"
#include "format/formats.hpp"
#include "format/new_file.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/tree.hpp"
#include "store/zip_store.hpp"

namespace chunkwise::internal {

namespace {

/// The root, or the one folder that a zip file has wrapped it in.
Location root_of(const StorePtr& zip) {
  std::vector<std::string> names = zip->list("");
  std::erase(names, "__MACOSX");
  const Location top{zip, ""};
  return names.size() == 1 && !has_document(top) ? top.child(names.front()) : top;
}

/// The format of an entry, or of a folder of entries, other than Zarr.
const Format* format_in_zip(const Location& place) {
  const std::unique_ptr<Value> file = place.key.empty() ? nullptr : place.store->open(place.key);
  const Format* format =
      file ? format_of_file(*file) : format_of_folder(place.store->list(place.key));
  return format != nullptr && format->open != open_zip ? format : nullptr;
}

/// What lies in such a file on the way to `place`.
std::optional<StoredNode> open_packed_file(const Location& place) {
  for (Location file = place;; file = file.parent()) {
    if (const Format* format = format_in_zip(file)) {
      const std::size_t known = file.key.empty() ? 0 : file.key.size() + 1;
      return format->open(file, place.key.substr(std::min(known, place.key.size())));
    }
    if (file.key.empty()) return std::nullopt;
  }
}

/// Whether the entry is named like a file of arrays, or is a folder with such a file at any depth.
bool leads_to_files(const Location& place) {  // NOLINT(misc-no-recursion)
  const std::string name = last_part(place.key);
  if (name == "__MACOSX" || name.ends_with(".zip")) return false;
  return has_file_suffix(name) ||
         std::ranges::any_of(place.store->list(place.key), [&](const std::string& inner) {
           return leads_to_files(place.child(inner));
         });
}

/// A folder of a zip file, whose members are the files of arrays in it, under their names.
class PackedFiles final : public StoredGroup {
 public:
  explicit PackedFiles(Location folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::string path() const override { return folder_.path(); }
  [[nodiscard]] std::string attrs() const override { return "{}"; }
  [[nodiscard]] AttrTypes attr_types() const override { return {}; }

  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names = folder_.store->list(folder_.key);
    std::erase_if(names, [&](const auto& name) { return !leads_to_files(folder_.child(name)); });
    return names;
  }

  [[nodiscard]] std::optional<StoredNode> member(const std::string& name) const override {
    if (!is_key(name)) return std::nullopt;
    const Location place = folder_.child(name);
    if (std::optional<StoredNode> node = open_packed_file(place)) return node;
    if (!place.store->list(place.key).empty()) {
      return leads_to_files(place) ? std::optional(std::make_shared<PackedFiles>(place))
                                   : std::nullopt;
    }
    if (!has_file_suffix(name) || !place.store->open(place.key)) return std::nullopt;
    fail<DataError>("{} is in no known format", place.path());
  }

  void edit_attrs(const AttrsEdit& /*edit*/) override { fail_read_only(path(), "in a zip file"); }
  void erase(const std::string& /*name*/) override { fail_read_only(path(), "in a zip file"); }

 private:
  Location folder_;
};

class ZipDraft final : public TreeDraft {
 public:
  ZipDraft(const Location& target, const DraftOptions& options)
      : TreeDraft(dialect_named(options.format), options),
        target_(target),
        member_(options.member),
        file_(std::make_shared<NewFile>(target, ".zip", options)) {
    if (file_->replaces() && !has_document(root_of(open_zip_store(*target.store, target.key)))) {
      fail_exists(target,
                  "a zip file of other things; only an array or a group can be overwritten");
    }
    write_to({file_->stage().parts(), member_}, file_);
  }

  StoredNode commit() override {
    finish_tree();
    write_zip(file_->stage().parts_folder(), file_->stage().file(), target_.path());
    return file_->commit(member_);
  }

 private:
  Location target_;
  std::string member_;
  std::shared_ptr<NewFile> file_;
};

}  // namespace

std::optional<StoredNode> open_zip(const Location& location, const std::string& inner) {
  const StorePtr zip = open_zip_store(*location.store, location.key);
  const std::array places{Location{zip, inner}, root_of(zip).child(inner)};
  for (const Location& place : places) {
    if (std::optional<StoredNode> node = open_zarr(place, {})) return node;
  }
  for (const Location& place : places) {
    if (std::optional<StoredNode> node = open_packed_file(place)) return node;
  }
  for (const Location& place : std::views::reverse(places)) {
    const auto files = std::make_shared<PackedFiles>(place);
    if (!files->names().empty()) return files;
  }
  for (const Location& place : places) {
    std::vector<std::string> names = zip->list(place.key);
    if (names.empty() && !inner.empty()) continue;
    names.resize(std::min<std::size_t>(names.size(), 10));
    fail<DataError>("{} holds no array or group; its first entries are: {}", place.path(),
                    fmt::join(names, ", "));
  }
  return std::nullopt;
}

std::unique_ptr<Draft> begin_zip_draft(const Location& target, const DraftOptions& options) {
  return std::make_unique<ZipDraft>(target, options);
}

}  // namespace chunkwise::internal
