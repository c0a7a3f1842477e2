#include "format/zarr/array.hpp"

#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "base/mutexes.hpp"
#include "codec/rounding.hpp"
#include "codec/spelling.hpp"
#include "format/attribute_edits.hpp"
#include "format/cf.hpp"
#include "format/changes.hpp"
#include "format/zarr/consolidated.hpp"
#include "format/zarr/documents.hpp"
#include "format/zarr/fetcher.hpp"
#include "format/zarr/reader.hpp"
#include "format/zarr/writer.hpp"
#include "format/zarr/zarr.hpp"
#include "store/background.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

namespace {

class ZarrArray final : public StoredArray,
                        public AttrsEditor,
                        public std::enable_shared_from_this<ZarrArray> {
 public:
  ZarrArray(Location location, const Json& document, const ChangesSeen& seen, bool writable,
            std::optional<int> keep_bits)
      : location_(std::move(location)),
        writable_(writable),
        keep_bits_(keep_bits),
        changes_(seen.changes),
        replacements_(changes_->replacements.load()),
        chunks_(std::make_shared<Chunks>(chunks_for(location_, document, keep_bits))),
        metadata_(seen.metadata) {}

  [[nodiscard]] std::string path() const override { return location_.path(); }
  [[nodiscard]] bool writable() const override { return writable_; }
  [[nodiscard]] bool chunks_are_files() const override { return true; }

  [[nodiscard]] BlockArrayPtr blocks() const override {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t values = changes_->values;
    std::shared_ptr<const Version> version = version_.lock();
    if (!version || version->values != values) {
      version_ = version = std::make_shared<Version>(shared_from_this(), current_chunks(), values);
    }
    return version;
  }

  [[nodiscard]] bool is_read_by(const Source& source) const override {
    const auto* version = dynamic_cast<const Version*>(&source);
    return version != nullptr && version->array->changes_ == changes_;
  }

  [[nodiscard]] TurnMutex& writer_lock() const override { return changes_->writer_lock; }

  void refuse_absent_chunks() override {
    const std::scoped_lock lock(mutex_);
    refuses_absent_ = true;
    auto strict = std::make_shared<Chunks>(*chunks_);
    strict->refuse_absent();
    chunks_ = std::move(strict);
    version_.reset();
  }

  [[nodiscard]] bool refuses_absent_chunks() const override {
    const std::scoped_lock lock(mutex_);
    return refuses_absent_;
  }

  [[nodiscard]] std::vector<std::string> dims() const override {
    const std::scoped_lock lock(mutex_);
    return current_chunks()->metadata().dims;
  }

  [[nodiscard]] std::string attrs() const override {
    const std::scoped_lock lock(mutex_);
    return current_chunks()->metadata().attrs;
  }

  [[nodiscard]] AttrTypes attr_types() const override {
    const std::scoped_lock lock(mutex_);
    return current_chunks()->metadata().attr_types;
  }

  [[nodiscard]] std::uint64_t metadata_changes() const override { return changes_->metadata; }

  void set_dims(const std::vector<std::string>& dims) override {
    edit([&](Json& document) { set_dims_of(document, dims); });
  }

  void set_attrs(const std::string& json) override {
    edit([&](Json& document) { set_attrs_of(document, json); });
  }

  void edit_attrs(const AttrsEdit& change) override {
    edit([&](Json& document) { set_attrs_of(document, change(attrs_of(document))); });
  }

  [[nodiscard]] std::shared_ptr<const Chunks> chunks() const {
    const std::scoped_lock lock(mutex_);
    return current_chunks();
  }

 private:
  struct Version final : BlockArray, RemoteSource {
    Version(std::shared_ptr<const ZarrArray> handle, std::shared_ptr<const Chunks> stored,
            std::uint64_t value_changes)
        : BlockArray(stored->geometry()),
          array(std::move(handle)),
          chunks(std::move(stored)),
          values(value_changes) {}

    [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
      return make_chunk_reader(*chunks);
    }
    [[nodiscard]] std::int64_t reader_bytes() const override { return chunk_reader_bytes(*chunks); }
    [[nodiscard]] std::string description() const override { return array->path(); }
    [[nodiscard]] bool refuses_absent_chunks() const override {
      return array->refuses_absent_chunks();
    }

    void check_current() const override {
      if (array->changes_->values != values) {
        fail<StaleError>(
            "{} has been written to since this expression was built; build it again, or compute it "
            "before the write",
            array->path());
      }
      if (!is_remote()) array->check_still_holds(*chunks);
    }

    [[nodiscard]] bool is_remote() const override { return array->location_.store->is_remote(); }

    /// It checks the metadata while the first blocks are on their way.
    [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override {
      return make_chunk_fetcher(
          chunks, [handle = array, known = chunks] { handle->check_still_holds(*known); });
    }

    [[nodiscard]] std::string codec_name() const override {
      return codec_name_for(chunks->metadata().encoding.block_json);
    }

    [[nodiscard]] std::int64_t stored_bytes() const override { return chunks->stored_bytes(); }

    [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& shape) const override {
      return array->update(*chunks, shape);
    }
    [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& shape) const override {
      return array->replace(*chunks, shape);
    }

    std::shared_ptr<const ZarrArray> array;
    std::shared_ptr<const Chunks> chunks;
    std::uint64_t values;
  };

  /// Needs the lock.
  std::shared_ptr<const Chunks> current_chunks() const {
    const std::uint64_t metadata = changes_->metadata;
    if (metadata != metadata_) {
      // To look for an interrupt, Python takes its own lock, whose holder may be waiting for ours.
      const StopScope uninterrupted([] {});
      // Rounding was asked for this array, and not for one that has taken its place.
      const bool same_array = changes_->replacements == replacements_;
      Chunks chunks = chunks_for(location_, existing_document(location_),
                                 same_array ? keep_bits_ : std::nullopt);
      if (refuses_absent_) chunks.refuse_absent();
      chunks_ = std::make_shared<Chunks>(std::move(chunks));
      metadata_ = metadata;
    }
    return chunks_;
  }

  /// The counts go up even after a failure, which may have come after the change itself.
  void edit(const std::function<void(Json&)>& change, bool of_values = false) const {
    check_writable(writable_, location_);
    const auto count = [&] {
      ++changes_->metadata;
      if (of_values) ++changes_->values;
    };
    try {
      edit_document(location_, change);
    } catch (const std::exception&) {
      count();
      throw;
    }
    count();
  }

  void check_can_write(const Chunks& chunks, bool resizes) const {
    check_writable(writable_, location_);
    if (resizes && chunks.metadata().has_fixed_shape) {
      fail<ValueError>("{} cannot be resized, as NCZarr shares its dimensions; convert it to Zarr",
                       path());
    }
    if (const std::string& name = chunks.metadata().encoding.read_only_filter; !name.empty()) {
      fail<ValueError>("{} has the filter '{}', which is read but not written; change a saved copy",
                       path(), name);
    }
  }

  /// Going by outdated metadata would destroy what another has written.
  void check_stored_as(const Chunks& known) const {
    const Chunks stored = chunks_for(location_, existing_document(location_), std::nullopt);
    if (stored.metadata().signature == known.metadata().signature &&
        stored.geometry().shape == known.geometry().shape) {
      return;
    }
    ++changes_->metadata;
    ++changes_->values;
    fail<StaleError>("{} has been resized or replaced since it was read; try the write again",
                     path());
  }

  /// Another program may have removed the array, whose chunks would then all read as fill, or put
  /// one of another kind or packing in its place. Appending does no harm.
  void check_still_holds(const Chunks& known) const {
    const Chunks stored = chunks_for(location_, existing_document(location_), std::nullopt);
    if (stored.metadata().signature == known.metadata().signature &&
        !exceeds(known.geometry().shape, stored.geometry().shape) &&
        cf_same_packing(stored.metadata().attrs, attrs())) {
      return;
    }
    ++changes_->metadata;
    ++changes_->values;
    fail<StaleError>("another program has shrunk or replaced {}; build the expression again",
                     path());
  }

  /// Lasts as long as the pointer. Two appends at once would write to the same place.
  [[nodiscard]] std::shared_ptr<void> claim_shape() const {
    if (changes_->resizing.exchange(true)) {
      fail<StaleError>("{} is being resized through another handle; try the write again", path());
    }
    using Claims = std::array<std::shared_ptr<void>, 2>;
    const auto claims = std::make_shared<Claims>();
    claims->front() = {nullptr, [changes = changes_](void*) { changes->resizing = false; }};
    claims->back() = hold_prefix(*location_.store, location_.key);
    return claims;
  }

  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Chunks& old, const Coords& shape) const {
    check_can_write(old, shape != old.geometry().shape);
    const Chunks chunks = old.resized(location_, shape);
    const Coords old_shape = old.geometry().shape;
    const std::shared_ptr<void> claim = shape != old_shape ? claim_shape() : nullptr;
    check_stored_as(old);
    // Another program's padding, or what a failed append left, must not come into view.
    blank_beyond_edge(old, shape, *changes_);
    const auto finish = [chunks, old_shape, claim, self = shared_from_this()] {
      if (const Coords& new_shape = chunks.geometry().shape; new_shape != old_shape) {
        self->edit([&](Json& document) { set_shape_of(document, new_shape); }, true);
        blank_beyond_edge(chunks, old_shape, *self->changes_);
      }
      return self->blocks();
    };
    return make_updating_writer(old, shape, changes_, finish);
  }

  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Chunks& old, const Coords& shape) const {
    check_can_write(old, true);
    const std::shared_ptr<void> claim = claim_shape();
    check_stored_as(old);
    const std::shared_ptr<Stage> stage = location_.store->stage(location_.key);
    const Location staged{stage->store(), ""};
    const auto finish = [old, shape, claim, stage, staged, self = shared_from_this()] {
      revise_document(self->location_, [&](const Location& guarded) {
        self->check_stored_as(old);
        Json document = existing_document(guarded);
        set_shape_of(document, shape);
        write_document(staged, document);
        stage->commit(true);
      });
      if (self->changes_->replacements == self->replacements_) ++self->replacements_;
      note_replaced(self->location_);
      refresh_consolidated(self->location_);
      return self->blocks();
    };
    return make_staged_writer(old.resized(staged, shape), finish);
  }

  Location location_;
  bool writable_;
  std::optional<int> keep_bits_;
  std::shared_ptr<Changes> changes_;
  mutable std::atomic<std::uint64_t> replacements_;

  mutable BriefMutex mutex_;
  bool refuses_absent_ = false;
  mutable std::shared_ptr<const Chunks> chunks_;
  mutable std::uint64_t metadata_;
  mutable std::weak_ptr<const Version> version_;
};

}  // namespace

Chunks chunks_for(const Location& location, const Json& document, std::optional<int> keep_bits) {
  ArrayMetadata metadata;
  try {
    metadata = parse_array_document(document);
  } catch (const DataError& error) {
    fail<DataError>("{}: {}", location.child(main_file_of(document)).path(), error.what());
  }
  if (keep_bits) {
    const ArrayGeometry& geometry = metadata.geometry;
    std::vector<Scalar> markers = cf_missing_values(metadata.attrs, geometry.dtype);
    markers.push_back(geometry.fill_value);
    CodecPtr& codec = metadata.encoding.block_codec;
    codec = with_rounding(codec, geometry.dtype, *keep_bits, std::move(markers));
  }
  return {location, std::move(metadata)};
}

std::shared_ptr<const Chunks> zarr_chunks_of(const StoredArray& array) {
  const auto* zarr = dynamic_cast<const ZarrArray*>(&array);
  return zarr != nullptr ? zarr->chunks() : nullptr;
}

std::shared_ptr<StoredArray> open_zarr_array(const Location& location, const Json& document,
                                             const ChangesSeen& seen, bool writable,
                                             std::optional<int> keep_bits) {
  return std::make_shared<ZarrArray>(location, document, seen, writable, keep_bits);
}

}  // namespace chunkwise::internal
