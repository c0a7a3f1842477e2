#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/block_grid.hpp"
#include "array/patching.hpp"
#include "array/watched_source.hpp"
#include "base/fail.hpp"
#include "codec/spelling.hpp"
#include "format/conventions/cf.hpp"
#include "format/file_array.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/metadata/save_record.hpp"
#include "format/zarr/rectilinear/rectilinear.hpp"
#include "format/zarr/rectilinear/source.hpp"
#include "format/zarr/zarr.hpp"
#include "store/files/file_stamp.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void refuse_change(const Location& location) {
  fail<ValueError>(
      "{} has a rectilinear grid, whose values are only saved whole; save a changed "
      "copy, or convert it to regular chunks",
      location.path());
}

/// What tells the array from one that takes its place.
std::string identity_of(const Location& location) {
  const std::optional<std::string> folder = location.store->local_path(location.key);
  return folder ? identity_of_folder(*folder) : read_save_record(location).id;
}

/// What an array was when it was opened.
struct Opened {
  Location location;
  Json document;
  std::shared_ptr<Changes> changes = changes_at(location);
  std::uint64_t replacements = changes->replacements;
  std::string identity = identity_of(location);
  /// Whether a save has written all its chunks.
  bool is_whole = vouched_shape(location) == coords_member(document, "shape", 0);

  /// Another program may append, which leaves the chunks that there are where they were.
  [[nodiscard]] bool is_start_of(const Json& now, const RectilinearChunks& known) const {
    if (!is_rectilinear(now)) return false;
    const RectilinearChunks stored(location, now, std::nullopt, Missing::Auto);
    const Coords& shape = known.metadata().geometry.shape;
    const Json same_chunks = with_regular_grid(now, shape, known.grid().largest());
    return stored.grid().begins_with(known.grid()) &&
           !exceeds(shape, stored.metadata().geometry.shape) &&
           parse_array_document(same_chunks).signature == known.metadata().signature;
  }

  void check_still_holds(const RectilinearChunks& known) const {
    const std::optional<Json> now = read_document(location);
    if (changes->replacements != replacements || !now || identity_of(location) != identity ||
        !is_start_of(*now, known) || !cf_same_packing(attrs_of(*now), attrs_of(document))) {
      fail_changed(location.path());
    }
  }
};

class Version final : public BlockArray,
                      public RemoteSource,
                      public SharedArray,
                      public WatchableSource {
 public:
  Version(std::shared_ptr<const Opened> opened, std::shared_ptr<const RectilinearChunks> chunks,
          Missing missing)
      : BlockArray(geometry_to_read(*chunks)),
        opened_(std::move(opened)),
        chunks_(std::move(chunks)),
        missing_(missing),
        whole_(chunks_, {Coords(shape().size(), 0), shape()}, [] {}) {}

  [[nodiscard]] const Opened& opened() const { return *opened_; }
  [[nodiscard]] const ArrayMetadata& metadata() const { return chunks_->metadata(); }

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override { return whole_.reader(); }
  [[nodiscard]] std::int64_t reader_bytes() const override { return whole_.reader_bytes(); }
  [[nodiscard]] std::string description() const override { return whole_.description(); }
  [[nodiscard]] bool is_remote() const override { return whole_.is_remote(); }
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override { return whole_.fetcher(); }
  [[nodiscard]] Missing missing() const override { return missing_; }
  void check_current() const override { opened_->check_still_holds(*chunks_); }

  [[nodiscard]] Watch watch(const Region& needed, bool /*checks_each_read*/) const override {
    Box box;
    for (const Run& run : needed) {
      box.start.push_back(run.start);
      box.shape.push_back(run.count == 0 ? 0 : run.last() - run.start + 1);
    }
    const auto check = [opened = opened_, chunks = chunks_] { opened->check_still_holds(*chunks); };
    return {std::make_shared<RectilinearSource>(chunks_, box, check), [check](bool) { check(); }};
  }

  [[nodiscard]] std::string codec_name() const override {
    return codec_name_for(metadata().encoding.block_json);
  }
  [[nodiscard]] std::int64_t stored_bytes() const override {
    return chunks_->of_shape(chunks_->grid().largest())->stored_bytes();
  }

  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& /*shape*/) const override {
    refuse_change(opened_->location);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> update_chunks(const Box& /*chunks*/,
                                                           bool /*reads*/) const override {
    refuse_change(opened_->location);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> update_at_once() const override {
    refuse_change(opened_->location);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    refuse_change(opened_->location);
  }

 private:
  std::shared_ptr<const Opened> opened_;
  std::shared_ptr<const RectilinearChunks> chunks_;
  Missing missing_;
  RectilinearSource whole_;
};

class RectilinearArray final : public StoredArray {
 public:
  RectilinearArray(const Location& location, const Json& document, bool writable)
      : location_(location), writable_(writable) {
    adopt(std::make_shared<const Opened>(Opened{location, document}), Missing::Auto);
  }

  [[nodiscard]] std::string path() const override { return location_.path(); }
  [[nodiscard]] bool writable() const override { return writable_; }
  [[nodiscard]] bool chunks_are_files() const override { return true; }
  [[nodiscard]] BlockArrayPtr blocks() const override { return version(); }
  [[nodiscard]] TurnMutex& writer_lock() const override { return changes_->writer_lock; }

  [[nodiscard]] bool is_read_by(const Source& source) const override {
    const auto* other = dynamic_cast<const Version*>(&source);
    return other != nullptr && other->opened().changes == changes_;
  }

  void set_missing(Missing missing) override {
    const std::shared_ptr<const Version> old = version();
    if (missing != old->missing()) adopt(std::make_shared<const Opened>(old->opened()), missing);
  }

  [[nodiscard]] std::vector<std::string> dims() const override {
    return version()->metadata().dims;
  }
  [[nodiscard]] std::string attrs() const override { return version()->metadata().attrs.json; }
  [[nodiscard]] AttrTypes attr_types() const override { return version()->metadata().attrs.types; }
  [[nodiscard]] std::uint64_t metadata_changes() const override { return edits_; }

  void set_dims(const std::vector<std::string>& dims) override {
    edit([&](Json& document) { set_dims_of(document, dims); });
  }
  void edit_attrs(const AttrsEdit& change) override {
    edit([&](Json& document) { set_attrs_of(document, change(attrs_of(document))); });
  }

 private:
  [[nodiscard]] std::shared_ptr<const Version> version() const {
    const std::scoped_lock lock(mutex_);
    return version_;
  }

  void adopt(const std::shared_ptr<const Opened>& opened, Missing missing) {
    const Missing when_absent =
        missing == Missing::Auto && opened->is_whole ? Missing::Error : missing;
    auto fresh = std::make_shared<const Version>(
        opened,
        std::make_shared<RectilinearChunks>(location_, opened->document, std::nullopt, when_absent),
        missing);
    const std::scoped_lock lock(mutex_);
    version_.swap(fresh);
  }

  void edit(const std::function<void(Json&)>& change) {
    check_writable(writable_, location_);
    const std::shared_ptr<const Version> old = version();
    old->check_current();
    edit_document(location_, change);
    adopt(std::make_shared<const Opened>(Opened{location_, existing_document(location_)}),
          old->missing());
    ++edits_;
  }

  Location location_;
  bool writable_;
  std::shared_ptr<Changes> changes_ = changes_at(location_);
  std::atomic<std::uint64_t> edits_ = 0;
  mutable BriefMutex mutex_;
  std::shared_ptr<const Version> version_;
};

}  // namespace

std::shared_ptr<StoredArray> open_rectilinear_array(const Location& location, const Json& document,
                                                    bool writable) {
  return std::make_shared<RectilinearArray>(location, document, writable);
}

}  // namespace chunkwise::internal
