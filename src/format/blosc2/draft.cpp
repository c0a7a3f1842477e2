#include <fcntl.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/blosc2/writer.hpp"
#include "format/conventions/markers.hpp"
#include "format/formats.hpp"
#include "format/new_file.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kSuffix = ".b2nd";

Blosc2Sink memory_sink(Bytes& frame) {
  return {[&frame, mutex = std::make_shared<std::mutex>()](std::uint64_t offset,
                                                           std::span<const ByteView> parts) {
    const std::scoped_lock lock(*mutex);
    for (const ByteView part : parts) {
      frame.resize(std::max(frame.size(), offset + part.size()));
      std::ranges::copy(part, frame.data() + offset);
      offset += part.size();
    }
  }};
}

class FrameDraft final : public Draft {
 public:
  /// `sink` opens the place that the frame goes to, and `commit` makes it show there.
  FrameDraft(std::function<Blosc2Sink()> sink, std::function<StoredNode()> commit)
      : sink_(std::move(sink)), commit_(std::move(commit)) {}

  StoredNode commit() override { return commit_(); }

  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& /*shape*/,
                             DType dtype) const override {
    if (dtype == string_) {
      fail<ValueError>("Blosc2 holds no strings of any length; convert them to a fixed length");
    }
    if (layout.codec.empty()) return layout;
    // The engine does not know Blosc2's codecs, so the option goes round it.
    asked_ = layout.codec;
    parse_pipeline(asked_, dtype);
    Layout adapted = layout;
    adapted.codec = "none";
    return adapted;
  }

  void add_group(const std::string& /*name*/, const Attrs& /*attrs*/) override { refuse_group(); }

  std::unique_ptr<BlockWriter> add_array(const std::string& /*name*/,
                                         const ArraySpec& spec) override {
    const std::string& codec = asked_.empty() ? spec.codec.name : asked_;
    const Blosc2Pipeline pipeline = parse_pipeline(codec, spec.geometry.dtype);
    if (pipeline.is_lossy()) refuse_markers(codec, spec.attrs.json, spec.geometry.dtype);
    return make_blosc2_writer(spec, pipeline, sink_());
  }

  [[noreturn]] static void refuse_group() {
    fail<ValueError>("Blosc2's format holds one array and no group");
  }

 private:
  std::function<Blosc2Sink()> sink_;
  std::function<StoredNode()> commit_;
  mutable std::string asked_;
};

std::unique_ptr<Draft> begin_file(const Location& target, const DraftOptions& options) {
  const auto place = std::make_shared<NewFile>(target, kSuffix, options);
  const auto sink = [place]() -> Blosc2Sink {
    const auto file =
        std::make_shared<File>(File::open(place->stage().file(), O_WRONLY | O_CREAT | O_EXCL));
    return {[file](std::uint64_t offset, std::span<const ByteView> parts) {
      file->write(offset, parts);
      file->start_sync();
    }};
  };
  return std::make_unique<FrameDraft>(sink, [place] { return place->commit(""); });
}

std::unique_ptr<Draft> begin_directory(const Location& target, const DraftOptions& options,
                                       const Finding& found) {
  const bool replaces = check_can_write_whole(
      target, kSuffix, options, found.is_vacant() ? Finding{Finding::Kind::Nothing, ""} : found);
  const std::shared_ptr<Stage> stage = target.store->stage(target.key);
  const auto index = std::make_shared<Bytes>();
  const auto sink = [=] { return Blosc2Sink{memory_sink(*index).write, stage->store()}; };
  return std::make_unique<FrameDraft>(sink, [=] {
    stage->store()->put(kBlosc2IndexFile, *index);
    stage->commit(replaces);
    return open_stored(target.path(), false);
  });
}

}  // namespace

std::unique_ptr<Draft> begin_blosc2_draft(const Location& target, const DraftOptions& options) {
  if (!options.member.empty()) FrameDraft::refuse_group();
  const Finding found = inspect(target);
  const bool is_there = found.format != nullptr && found.format->suffix == kSuffix;
  const bool is_folder = is_there && !target.store->list(target.key).empty();
  if (options.format != kBlosc2DirectoryFormat && !is_folder) return begin_file(target, options);
  // No call swaps a file and a folder on every file system.
  if (is_there && !options.format.empty() &&
      is_folder != (options.format == kBlosc2DirectoryFormat)) {
    fail_exists(target, is_folder ? "a directory, which one file cannot replace"
                                  : "one file, which a directory cannot replace");
  }
  return begin_directory(target, options, found);
}

std::unique_ptr<Draft> begin_blosc2_bytes(Bytes& frame) {
  return std::make_unique<FrameDraft>([&frame] { return memory_sink(frame); },
                                      [] { return StoredNode(); });
}

}  // namespace chunkwise::internal
