#include "cluster/passes/pooling.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "array/block_grid.hpp"
#include "array/direct_writer.hpp"
#include "array/portable_block.hpp"
#include "base/packing.hpp"
#include "chunkwise/error.hpp"
#include "runtime/worker.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

/// Removes this rank's file when no rank can need it any more.
using OwnFile = std::shared_ptr<void>;

class PooledArray final : public BlockArray {
 public:
  /// `entries` are those of all ranks. `files` is empty if they hold the blocks themselves.
  PooledArray(const ArrayGeometry& geometry, Bytes entries, std::string files, OwnFile own)
      : BlockArray(geometry),
        entries_(std::move(entries)),
        files_(std::move(files)),
        own_(std::move(own)),
        grid_(grid_shape(geometry.shape, geometry.block_shape)),
        places_(static_cast<std::size_t>(product(grid_))) {
    for (Unpacker in(entries_); !in.at_end();) {
      Place& place = places_.at(in.take<std::size_t>());
      if (files_.empty()) {
        const auto encoded = in.take<ByteView>();
        place = {0, static_cast<std::size_t>(encoded.data() - entries_.data()), encoded.size()};
      } else {
        place = {in.take<int>(), in.take<std::size_t>(), in.take<std::size_t>()};
      }
    }
  }

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return 2 * byte_size(block_shape(), dtype());
  }
  [[nodiscard]] std::string description() const override { return "the blocks of all ranks"; }
  [[nodiscard]] std::string codec_name() const override { return "pack"; }
  [[nodiscard]] std::int64_t stored_bytes() const override {
    std::size_t bytes = 0;
    for (const Place& place : places_) bytes += place.size;
    return static_cast<std::int64_t>(bytes);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& shape) const override {
    return replace(shape);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    throw std::logic_error("a pooled array is written only once");
  }

 private:
  /// A block of size 0 holds only the fill value.
  struct Place {
    int rank = 0;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  class Reader final : public BlockReader {
   public:
    explicit Reader(const PooledArray& array) : array_(array) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      const Place& place = array_.places_.at(static_cast<std::size_t>(ravel(block, array_.grid_)));
      if (place.size == 0) {
        fill_bytes(out, array_.geometry().fill_value);
        return;
      }
      const Scratch::Frame frame(scratch);
      decode_portable(block_layout(array_.geometry()), fetch(place, scratch), out, scratch);
    }

   private:
    ByteView fetch(const Place& place, Scratch& scratch) {
      if (array_.files_.empty())
        return std::span(array_.entries_).subspan(place.offset, place.size);
      if (!file_ || place.rank != rank_) {
        file_.emplace(File::open(array_.files_ + std::to_string(place.rank), O_RDONLY));
        rank_ = place.rank;
      }
      const MutableBytes encoded = scratch.take(place.size);
      file_->read(place.offset, encoded);
      return encoded;
    }

    const PooledArray& array_;
    std::optional<File> file_;
    int rank_ = 0;
  };

  Bytes entries_;
  std::string files_;
  OwnFile own_;
  Coords grid_;
  std::vector<Place> places_;
};

void copy_blocks(const BlockArray& from, BlockWriter& to, const Config& config) {
  const ArrayGeometry& geometry = from.geometry();
  const Coords chunks = grid_shape(geometry.shape, geometry.chunk_shape);
  const Workload workload{.tasks = product(chunks),
                          .worker_bytes = 2 * from.reader_bytes() + to.open_chunk_bytes()};
  run_tasks({config}, workload, [&](Worker& worker, std::int64_t task) {
    const Coords place = unravel(task, chunks);
    const Box blocks = blocks_of_chunk(geometry, place);
    const MutableBytes values = worker.scratch().take(block_layout(geometry).bytes());
    const std::unique_ptr<ChunkWriter> chunk = to.open_chunk(place);
    for (std::int64_t i = 0; i < product(blocks.shape); ++i) {
      const Coords block = position_in(blocks, i);
      worker.reader(from).read(block, values, worker.scratch());
      chunk->put(block, values, worker.scratch());
    }
    chunk->commit(worker.scratch());
  });
}

class PoolWriter final : public DirectWriter {
 public:
  PoolWriter(const ArrayGeometry& geometry, Ranks& peers, Route route, std::optional<Relay> relay)
      : DirectWriter(geometry), peers_(peers), route_(route), relay_(std::move(relay)) {
    if (route != Route::SharedFiles) return;
    files_ = peers.new_shared_files();
    const std::string path = files_ + std::to_string(peers.rank());
    std::optional<File> file = File::open_if_present(path, O_WRONLY | O_CREAT | O_EXCL);
    if (!file) {
      throw IoError(fmt::format("cannot create {}: large intermediate results need a folder that "
                                "all ranks share; set temp_dir to one",
                                path),
                    ENOENT);
    }
    file_.emplace(std::move(*file));
    own_ = {nullptr, [&peers, path](void*) { peers.discard(path); }};
  }

  BlockArrayPtr commit() override {
    file_.reset();  // On NFS, closing is what lets other machines see the content.
    const bool to_all = route_ != Route::MessagesToLeader;
    Bytes all = to_all ? peers_.all_gather(entries_.release()) : peers_.gather(entries_.release());
    if (!to_all && !peers_.leads()) return nullptr;
    auto pooled =
        std::make_shared<PooledArray>(geometry(), std::move(all), files_, std::move(own_));
    if (!relay_) return pooled;
    if (!relay_->destination) return nullptr;
    copy_blocks(*pooled, *relay_->destination, relay_->config);
    return relay_->destination->commit();
  }

 private:
  void put(const Coords& block, ByteView values, Scratch& scratch) override {
    if (holds_only(values, geometry().fill_value)) return;
    const Scratch::Frame frame(scratch);
    const ByteView encoded = encode_portable(block_layout(geometry()), values, scratch);
    const std::int64_t number = ravel(block, grid_shape(geometry().shape, geometry().block_shape));
    const std::uint64_t offset = size_.fetch_add(encoded.size());
    if (file_) file_->write(offset, {&encoded, 1});
    const std::scoped_lock lock(mutex_);
    if (file_) {
      entries_.put(number, peers_.rank(), offset, encoded.size());
    } else {
      entries_.put(number, encoded);
    }
  }

  Ranks& peers_;
  Route route_;
  std::optional<Relay> relay_;
  std::string files_;
  std::optional<File> file_;
  OwnFile own_;
  std::atomic<std::uint64_t> size_ = 0;
  std::mutex mutex_;
  Packer entries_;
};

}  // namespace

std::unique_ptr<BlockWriter> create_pooled(const ArrayGeometry& geometry, Ranks& peers, Route route,
                                           std::optional<Relay> relay) {
  return std::make_unique<PoolWriter>(geometry, peers, route, std::move(relay));
}

}  // namespace chunkwise::internal
