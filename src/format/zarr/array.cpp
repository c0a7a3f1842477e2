#include "format/zarr/array.hpp"

#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/block_grid.hpp"
#include "array/patching.hpp"
#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "codec/coders/rounding.hpp"
#include "codec/spelling.hpp"
#include "format/changes.hpp"
#include "format/conventions/markers.hpp"
#include "format/zarr/chunk_watch.hpp"
#include "format/zarr/fetcher.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "format/zarr/provenance.hpp"
#include "format/zarr/reader.hpp"
#include "format/zarr/writer.hpp"
#include "format/zarr/zarr.hpp"
#include "store/background.hpp"
#include "store/copying.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

/// An append writes all of the chunks that it adds, and any other growth none, so the last tells.
bool has_all_new_chunks(const Chunks& resized) {
  Coords last = grid_shape(resized.geometry().shape, resized.geometry().chunk_shape);
  if (product(last) == 0) return true;
  for (std::int64_t& position : last) --position;
  return resized.location().store->open_for(resized.key(last), {1}) != nullptr;
}

class ZarrArray final : public StoredArray, public std::enable_shared_from_this<ZarrArray> {
 public:
  ZarrArray(Location location, const Json& document, const ChangesSeen& seen, bool writable,
            Rounding rounding)
      : location_(std::move(location)),
        writable_(writable),
        rounding_(std::move(rounding)),
        changes_(seen.changes),
        chunks_(open_chunks(document, Missing::Auto)),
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

  void set_missing(Missing missing) override {
    const std::scoped_lock lock(mutex_);
    if (missing == chunks_->missing()) return;
    auto changed = std::make_shared<Chunks>(*chunks_);
    changed->set_missing(missing);
    chunks_ = std::move(changed);
    version_.reset();
  }

  [[nodiscard]] std::vector<std::string> dims() const override { return chunks()->metadata().dims; }
  [[nodiscard]] std::string attrs() const override { return chunks()->metadata().attrs.json; }
  [[nodiscard]] AttrTypes attr_types() const override { return chunks()->metadata().attrs.types; }
  [[nodiscard]] std::uint64_t metadata_changes() const override { return changes_->metadata; }

  void set_dims(const std::vector<std::string>& dims) override {
    edit([&](Json& document) { set_dims_of(document, dims); });
  }

  void edit_attrs(const AttrsEdit& change) override {
    edit([&](Json& document) { set_attrs_of(document, change(attrs_of(document))); });
  }

  [[nodiscard]] std::shared_ptr<const Chunks> chunks() const {
    const std::scoped_lock lock(mutex_);
    return current_chunks();
  }

 private:
  struct Version final : BlockArray, RemoteSource, SharedArray, WatchableSource {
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
    [[nodiscard]] Missing missing() const override { return chunks->missing(); }

    void check_current() const override {
      array->check_unwritten(values);
      array->check_still_holds(*chunks);
    }

    [[nodiscard]] Watch watch(const Region& needed, bool checks_each_read) const override {
      VersionChecks checks{[handle = array, count = values] { handle->check_unwritten(count); },
                           [handle = array, known = chunks] { handle->check_still_holds(*known); }};
      const auto watch =
          std::make_shared<ChunkWatch>(chunks, needed, std::move(checks), checks_each_read);
      return {watch, [watch](bool is_shared) { watch->confirm(is_shared); }};
    }

    [[nodiscard]] bool is_remote() const override {
      return array->location_.store->traits().has_latency;
    }

    /// Only an assignment to the array reads it unwatched, and that has checked it already.
    [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override {
      return make_chunk_fetcher(chunks, [] {});
    }

    [[nodiscard]] std::string codec_name() const override {
      return codec_name_for(chunks->metadata().encoding.block_json);
    }

    [[nodiscard]] std::int64_t stored_bytes() const override { return chunks->stored_bytes(); }

    [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& shape) const override {
      if (shape != this->shape()) return array->resize(*chunks, shape);
      return update_chunks({Coords(shape.size(), 0), grid_shape(shape, geometry().chunk_shape)},
                           false);
    }
    [[nodiscard]] std::unique_ptr<BlockWriter> update_chunks(const Box& box,
                                                             bool reads) const override {
      array->check_can_write(*chunks, false);
      const std::shared_ptr<Turn> turn =
          Turn::to_assign(array->location_, array->changes_, box, reads);
      array->check_stored_as(*chunks);
      return make_updating_writer(*chunks, shape(), turn,
                                  [self = array] { return self->blocks(); });
    }
    [[nodiscard]] std::unique_ptr<BlockWriter> update_at_once() const override {
      return array->rewrite(*chunks, shape(), true);
    }
    [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& shape) const override {
      return array->rewrite(*chunks, shape, false);
    }

    std::shared_ptr<const ZarrArray> array;
    std::shared_ptr<const Chunks> chunks;
    std::uint64_t values;
  };

  /// The chunks of the array that is at the location now.
  [[nodiscard]] std::shared_ptr<const Chunks> open_chunks(const Json& document,
                                                          Missing missing) const {
    auto opened =
        std::make_shared<Chunks>(chunks_for(location_, document, rounding_.current_bits()));
    opened->set_provenance(std::make_shared<Provenance>(location_, is_v2(document)));
    opened->set_missing(missing);
    if (!writable_ && location_.store->traits().may_refuse && is_v2(document) &&
        find_member(document, "dimension_separator") == nullptr) {
      opened->try_both_separators();
    }
    return opened;
  }

  /// Needs the lock.
  std::shared_ptr<const Chunks> current_chunks() const {
    const std::uint64_t metadata = changes_->metadata;
    if (metadata != metadata_) {
      // To look for an interrupt, Python takes its own lock, whose holder may be waiting for ours.
      const StopScope uninterrupted([] {});
      chunks_ = open_chunks(existing_document(location_), chunks_->missing());
      metadata_ = metadata;
    }
    return chunks_;
  }

  /// The counts go up even after a failure, which may have come after the change itself.
  void counting(bool of_values, const std::function<void()>& change) const {
    const std::shared_ptr<void> count_on_leaving(nullptr, [&](void*) {
      ++changes_->metadata;
      if (of_values) ++changes_->values;
    });
    change();
  }

  void edit(const std::function<void(Json&)>& change) const {
    check_writable(writable_, location_);
    counting(false, [&] { edit_document(location_, change); });
  }

  void check_can_write(const Chunks& chunks, bool resizes) const {
    check_writable(writable_, location_);
    if (resizes && chunks.metadata().has_fixed_shape) {
      fail<ValueError>("{} cannot be resized, as NCZarr shares its dimensions; convert it to Zarr",
                       path());
    }
    if (const std::string& name = chunks.metadata().encoding.traits.read_only_filter;
        !name.empty()) {
      fail<ValueError>("{} has the filter '{}', which is read but not written; change a saved copy",
                       path(), name);
    }
  }

  /// Going by outdated metadata would destroy what another has written.
  void check_stored_as(const Chunks& known) const {
    const Chunks stored = stored_chunks();
    if (stored.metadata().signature == known.metadata().signature &&
        stored.geometry().shape == known.geometry().shape) {
      // A like array in its place, such as the copy that a large change makes, can take the write.
      if (known.provenance().follow()) ++changes_->metadata;
      return;
    }
    changes_->outdate_handles();
    fail<StaleError>("{} has been resized or replaced since it was read; try the write again",
                     path());
  }

  void check_unwritten(std::uint64_t values) const {
    if (changes_->values == values) return;
    fail<StaleError>(
        "{} has been written to since this expression was built; build it again, or compute it "
        "before the write",
        path());
  }

  void check_still_holds(const Chunks& known) const {
    if (known.provenance().still_holds(known, [&] { return attrs(); })) return;
    changes_->outdate_handles();
    fail<StaleError>(
        "another program has shrunk, rewritten or replaced {}; build the expression again", path());
  }

  [[nodiscard]] Chunks stored_chunks() const {
    return chunks_for(location_, existing_document(location_), std::nullopt);
  }

  [[nodiscard]] std::unique_ptr<BlockWriter> resize(const Chunks& old, const Coords& shape) const {
    check_can_write(old, true);
    const Chunks resized = old.resized(location_, shape);
    const std::shared_ptr<Turn> turn = Turn::to_resize(location_, changes_);
    if (turn->follows_crash()) {
      erase_beyond_edge(stored_chunks(), *turn);
      refresh_consolidated(location_);
    }
    check_stored_as(old);
    try {
      if (holds_only_nodes()) make_room_for(old, shape);
      // Another program's padding, or what a killed append left, must not come into view.
      blank_beyond_edge(old, shape, *turn);
    } catch (...) {
      if (holds_only_nodes()) take_back_growth(old, shape, *turn);
      throw;
    }
    const auto self = shared_from_this();
    const auto finish = [old, resized, turn, self] {
      self->finish_resize(old, resized, *turn);
      return self->blocks();
    };
    const auto abandon = [old, shape, turn, self] { self->take_back_growth(old, shape, *turn); };
    return make_updating_writer(old, shape, turn, finish, abandon);
  }

  /// Such a store shows, takes and removes only the chunks inside an array's stored shape.
  [[nodiscard]] bool holds_only_nodes() const { return location_.store->traits().holds_only_nodes; }

  /// Stores a shape that holds both the old and the new one. The old version stays readable.
  void make_room_for(const Chunks& old, Coords shape) const {
    std::ranges::transform(shape, old.geometry().shape, shape.begin(), std::ranges::max);
    edit_document(location_, [&](Json& document) { set_shape_of(document, shape); });
  }

  void store_shape(const Chunks& resized, const Turn& turn) const {
    const auto change = [&](Json& document) {
      turn.check();
      set_shape_of(document, resized.geometry().shape);
    };
    counting(true, [&] { edit_document(location_, change, has_all_new_chunks(resized)); });
  }

  void finish_resize(const Chunks& old, const Chunks& resized, const Turn& turn) const {
    const Coords& shape = resized.geometry().shape;
    // An interrupt would leave it open whether the shape has changed.
    const StopScope uninterrupted([] {});
    try {
      if (holds_only_nodes()) blank_beyond_edge(resized, old.geometry().shape, turn);
      store_shape(resized, turn);
    } catch (const IoError& error) {
      if (exceeds(old.geometry().shape, shape) || !take_back_growth(old, shape, turn)) throw;
      fail_io("extend", path(), error.code());
    }
    blank_beyond_edge(resized, old.geometry().shape, turn);
  }

  /// Undoes what a failed append has written. Returns whether the array is known to have its old
  /// shape. If this fails too, what stays lies beyond the edge, where it never comes into view.
  bool take_back_growth(const Chunks& old, const Coords& shape, const Turn& turn) const noexcept {
    const StopScope uninterrupted([] {});
    const auto works = [](const auto& step) {
      try {
        step();
        return true;
      } catch (const std::exception&) {
        return false;
      }
    };
    const auto has_old_shape = [&] {
      bool same = false;
      works([&] { same = stored_chunks().geometry().shape == old.geometry().shape; });
      return same;
    };
    if (holds_only_nodes()) works([&] { blank_beyond_edge(old, shape, turn); });
    if (!has_old_shape()) {
      works([&] { store_shape(old, turn); });
      if (!has_old_shape()) return false;
    }
    works([&] {
      erase_beyond_edge(old, turn);
      blank_beyond_edge(old, shape, turn);
    });
    return true;
  }

  /// Writes a copy of the array, which then takes its place. With `keeps_values`, the copy has the
  /// old values wherever it is given no others.
  [[nodiscard]] std::unique_ptr<BlockWriter> rewrite(const Chunks& old, const Coords& shape,
                                                     bool keeps_values) const {
    check_can_write(old, !keeps_values);
    std::shared_ptr<Turn> turn = Turn::to_rewrite(location_, changes_);
    check_stored_as(old);
    const std::shared_ptr<Stage> stage = location_.store->stage(location_.key);
    const Chunks copy = old.resized({stage->store(), ""}, shape);
    auto finish = [old, copy, keeps_values, stage, turn = std::move(turn),
                   self = shared_from_this()]() mutable {
      // The turn ends here, and not after the old chunks have been removed with the stage.
      self->finish_rewrite(old, copy, keeps_values, *stage, *std::exchange(turn, nullptr));
      return self->blocks();
    };
    return make_staged_writer(copy, std::move(finish),
                              keeps_values ? std::optional(old) : std::nullopt);
  }

  void finish_rewrite(const Chunks& old, const Chunks& copy, bool keeps_values, Stage& stage,
                      const Turn& turn) const {
    const Location& staged = copy.location();
    // The folder may also hold files that are no part of the array.
    copy_absent_keys(*location_.store, location_.key, *staged.store, [&](const std::string& key) {
      return std::ranges::count(kZarrFiles, key) == 0 && key != kSaveRecordName &&
             (keeps_values || !old.chunk_named(key));
    });
    revise_document(location_, [&](const Location& guarded) {
      turn.check();
      check_stored_as(old);
      if (keeps_values) {
        for (const char* name : {kDocumentName, kV2ArrayName, kV2AttrsName}) {
          copy_value(*guarded.store, guarded.child(name).key, *staged.store, name);
        }
      } else {
        Json document = existing_document(guarded);
        set_shape_of(document, copy.geometry().shape);
        write_document(staged, document);
      }
      write_save_record_of_copy(staged, location_, !keeps_values);
      // It is still the same array, so this is not counted as a replacement.
      counting(true, [&] { stage.commit(true); });
    });
    if (!keeps_values) refresh_consolidated(location_);
  }

  Location location_;
  bool writable_;
  Rounding rounding_;
  std::shared_ptr<Changes> changes_;

  mutable BriefMutex mutex_;
  mutable std::shared_ptr<const Chunks> chunks_;
  mutable std::uint64_t metadata_;
  mutable std::weak_ptr<const Version> version_;
};

}  // namespace

Chunks chunks_for(const Location& location, const Json& document, std::optional<int> keep_bits) {
  ArrayMetadata metadata = naming_path(location.child(main_file_of(document)).path(),
                                       [&] { return parse_array_document(document); });
  if (keep_bits) {
    const ArrayGeometry& geometry = metadata.geometry;
    CodecPtr& codec = metadata.encoding.block_codec;
    codec = with_rounding(codec, geometry.dtype, *keep_bits, {geometry.fill_value},
                          validity_of(metadata.attrs.json, geometry.dtype));
  }
  return {location, std::move(metadata)};
}

std::shared_ptr<const Chunks> zarr_chunks_of(const StoredArray& array) {
  const auto* zarr = dynamic_cast<const ZarrArray*>(&array);
  return zarr != nullptr ? zarr->chunks() : nullptr;
}

std::shared_ptr<StoredArray> open_zarr_array(const Location& location, const Json& document,
                                             const ChangesSeen& seen, bool writable,
                                             const Rounding& rounding) {
  return std::make_shared<ZarrArray>(location, document, seen, writable, rounding);
}

}  // namespace chunkwise::internal
