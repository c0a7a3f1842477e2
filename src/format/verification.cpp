#include "format/verification.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "array/block_grid.hpp"
#include "array/remote_source.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/scopes.hpp"
#include "format/file_array.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/save_record.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::int64_t kRemoteLanes = 32;
constexpr std::uint64_t kWindowBytes = 4 * kMiB;

class ArrayCheck {
 public:
  explicit ArrayCheck(const StoredArray& array)
      : blocks_(array.blocks()),
        zarr_(zarr_chunks_of(array)),
        path_(array.path()),
        array_(blocks_->geometry()),
        grid_(grid_shape(array_.shape, array_.chunk_shape)),
        is_remote_(as_remote(blocks_.get()) != nullptr),
        listed_(list()),
        count_(listed_ ? std::ssize(*listed_) : product(grid_)) {}

  void run(Missing missing, Verification& report) {
    const std::int64_t each = byte_size(array_.block_shape, array_.dtype) +
                              blocks_->reader_bytes() + (is_remote_ ? 12 * kMiB : 0);
    const std::int64_t lanes = std::clamp<std::int64_t>(
        config_.memory / each, 1, is_remote_ ? kRemoteLanes : config_.threads);
    for_each_concurrently(std::min(lanes, count_), [&](std::size_t /*lane*/) { work(); });
    // What looks like damage may be another array in its place.
    if (!is_remote_ || !damage_.empty()) blocks_->check_current();
    show_progress(count_);
    std::ranges::sort(present_);
    const std::int64_t absent = product(grid_) - std::ssize(present_);
    report.chunks += std::ssize(present_);
    report.absent_chunks += absent;
    for (auto& [number, damage] : damage_) report.damage.push_back(std::move(damage));
    if (absent != 0) report_absent(missing, report);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// The numbers of the stored chunks, if they can be listed: a huge array may have few.
  [[nodiscard]] std::optional<std::vector<std::int64_t>> list() const {
    if (!zarr_) return std::nullopt;
    std::vector<std::int64_t> numbers;
    try {
      zarr_->for_each_stored([&](const Coords& chunk) {
        if (overlap(chunk, array_.chunk_shape, array_.shape) == Overlap::None) return;
        numbers.push_back(ravel(chunk, grid_));
      });
    } catch (const IoError& error) {
      if (error.code() != ENOTSUP && error.code() != EACCES) throw;
      return std::nullopt;
    }
    return numbers;
  }

  void work() {
    Scratch scratch;
    const MutableBytes values = scratch.take(block_layout(array_).bytes());
    for (std::int64_t i = next_++; i < count_; i = next_++) {
      const std::int64_t number = listed_ ? (*listed_)[i] : i;
      const Coords chunk = unravel(number, grid_);
      std::string failure;
      try {
        if (!(zarr_ ? read_zarr(chunk, values, scratch) : read_other(chunk, values, scratch)))
          continue;
      } catch (const DataError& error) {
        failure = error.what();
      } catch (const IoError& error) {
        // Trouble with the network or with this process says nothing about the chunk.
        const int code = error.code();
        if (is_remote_ || (code != EIO && code != EACCES && code != EISDIR)) throw;
        failure = error.what();
      }
      const std::scoped_lock lock(mutex_);
      present_.push_back(number);
      if (failure.empty()) continue;
      damage_[number] = {zarr_ ? zarr_->location().store->describe(zarr_->key(chunk)) : path_,
                         failure};
    }
  }

  /// Returns whether the chunk is there.
  bool read_zarr(const Coords& position, MutableBytes values, Scratch& scratch) {
    poll();
    const StringScope strings;
    OpenChunk chunk = zarr_->open(position, scratch, true);
    if (!chunk.value) return false;
    if (is_remote_) chunk.value = paged_value(std::move(chunk.value), kWindowBytes, 1);
    // Also those beyond the edge, which only a resize that was cut short leaves.
    const Box blocks{blocks_of_chunk(array_, position).start, zarr_->blocks_per_chunk()};
    std::vector<std::pair<std::uint64_t, std::int64_t>> by_offset;
    for (std::int64_t i = 0; i < product(blocks.shape); ++i) {
      const ShardEntry entry = zarr_->find(chunk, position_in(blocks, i), {}).entry;
      if (!entry.absent()) by_offset.emplace_back(entry.offset, i);
    }
    std::ranges::sort(by_offset);
    for (const auto& [offset, i] : by_offset) {
      poll();
      zarr_->read(chunk, position_in(blocks, i), values, scratch);
    }
    return true;
  }

  bool read_other(const Coords& chunk, MutableBytes values, Scratch& scratch) {
    const StringScope strings;
    const std::unique_ptr<BlockReader> reader = blocks_->reader();
    const Box blocks = blocks_of_chunk(array_, chunk);
    for (std::int64_t i = 0; i < product(blocks.shape); ++i) {
      poll();
      reader->read(position_in(blocks, i), values, scratch);
    }
    return true;
  }

  void poll() {
    if (std::this_thread::get_id() != caller_) {
      check_stop();
    } else if (Clock::now() - last_poll_ >= kStopInterval) {
      last_poll_ = Clock::now();
      check_stop();
      show_progress(std::min(next_.load(), count_) - 1);
    }
  }

  void show_progress(std::int64_t done) const {
    if (!config_.progress || count_ == 0) return;
    const std::int64_t total = byte_size(array_.shape, array_.dtype);
    config_.progress({.pass = 1,
                      .passes = 1,
                      .bytes_done = done == count_ ? total : total / count_ * done,
                      .bytes_total = total});
  }

  /// The corner of the grid in which an absent chunk is damage.
  [[nodiscard]] std::optional<Coords> required_chunks(Missing missing) const {
    if (missing == Missing::Fill) return std::nullopt;
    if (missing == Missing::Error) return grid_;
    const std::optional<Coords> saved = vouched_shape(zarr_->location());
    if (!saved || saved->size() < grid_.size()) return std::nullopt;
    Coords corner = array_.shape;
    for (int axis = 0; axis < corner.size(); ++axis) {
      corner[axis] = std::min(corner[axis], (*saved)[axis]);
    }
    return grid_shape(corner, array_.chunk_shape);
  }

  /// Only Zarr arrays have absent chunks here.
  void report_absent(Missing missing, Verification& report) const {
    constexpr std::int64_t kMostNames = 10;
    const std::optional<Coords> required = required_chunks(missing);
    if (!required) return;
    const Coords ones(grid_.size(), 1);
    const std::int64_t count =
        product(*required) - std::ranges::count_if(present_, [&](std::int64_t number) {
          return overlap(unravel(number, grid_), ones, *required) != Overlap::None;
        });
    if (count == 0) return;
    blocks_->check_current();
    std::vector<std::string> keys;
    for (std::int64_t i = 0; std::ssize(keys) < std::min(count, kMostNames); ++i) {
      const Coords chunk = unravel(i, *required);
      if (std::ranges::binary_search(present_, ravel(chunk, grid_))) continue;
      keys.push_back(zarr_->metadata().keys.key(chunk));
    }
    report.damage.push_back(
        {path_, fmt::format(R"({} lacks {} of its {} chunks: {}{}; missing="fill" accepts that)",
                            path_, count, product(grid_), fmt::join(keys, ", "),
                            count > kMostNames ? ", ..." : "")});
  }

  Config config_ = config();
  BlockArrayPtr blocks_;
  std::shared_ptr<const Chunks> zarr_;
  std::string path_;
  const ArrayGeometry& array_;
  Coords grid_;
  bool is_remote_;
  std::optional<std::vector<std::int64_t>> listed_;
  std::int64_t count_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_poll_;

  std::atomic<std::int64_t> next_ = 0;
  std::mutex mutex_;
  std::vector<std::int64_t> present_;
  std::map<std::int64_t, Damage> damage_;
};

}  // namespace

void verify_chunks(const StoredArray& array, Missing missing, Verification& report) {
  ArrayCheck(array).run(missing, report);
}

}  // namespace chunkwise::internal
