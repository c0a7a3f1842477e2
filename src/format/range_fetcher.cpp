#include "format/range_fetcher.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "store/background.hpp"
#include "store/held_value.hpp"

namespace chunkwise::internal {

namespace {

/// Beyond this, several requests at once are faster than one.
constexpr std::uint64_t kLongestRun = 2 * kMiB;
/// Fetching this much for nothing is cheaper than another request.
constexpr std::uint64_t kWidestGap = 64 * kKiB;

struct Piece {
  std::uint64_t offset;
  MutableBytes bytes;

  [[nodiscard]] std::uint64_t end() const { return offset + bytes.size(); }
};

/// A file of which one block's ranges are in memory.
class PartlyFetched final : public Value, public HeldValue {
 public:
  /// `file` may be null if nothing but the ranges is read.
  PartlyFetched(const Value* file, std::span<const ByteRange> ranges) : file_(file) {
    std::size_t total = 0;
    for (const ByteRange& range : ranges) total += range.size;
    bytes_.resize(total);
    MutableBytes rest = bytes_;
    for (const ByteRange& range : ranges) {
      pieces_.push_back({range.offset, rest.first(range.size)});
      rest = rest.subspan(range.size);
    }
    std::ranges::sort(pieces_, {}, &Piece::offset);
  }

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }

  [[nodiscard]] bool is_held_whole() const override { return false; }

  [[nodiscard]] ByteView held(std::uint64_t offset, std::uint64_t size) const override {
    const auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::end);
    if (piece == pieces_.end() || piece->offset > offset || size > piece->end() - offset) {
      return held_bytes(file_, offset, size);
    }
    return piece->bytes.subspan(offset - piece->offset, size);
  }

  void read(std::uint64_t offset, MutableBytes out) const override {
    if (out.empty()) return;
    const ByteView bytes = held(offset, out.size());
    if (bytes.empty()) return file_->read(offset, out);
    std::ranges::copy(bytes, out.begin());
  }

 private:
  const Value* file_;
  Bytes bytes_;
  std::vector<Piece> pieces_;
};

/// Pieces that one request fetches.
struct Run {
  std::span<const Piece> pieces;
  std::uint64_t end;
};

void fill(const Value& file, std::vector<Piece> pieces) {
  std::ranges::sort(pieces, {}, &Piece::offset);
  std::vector<Run> runs;
  for (const Piece& piece : pieces) {
    if (runs.empty() || piece.offset > runs.back().end + kWidestGap ||
        piece.end() - runs.back().pieces.front().offset > kLongestRun) {
      runs.push_back({{&piece, 0}, 0});
    }
    runs.back() = {{runs.back().pieces.data(), &piece + 1}, std::max(runs.back().end, piece.end())};
  }
  for_each_concurrently(runs.size(), [&](std::size_t number) {
    const Run& run = runs[number];
    const std::uint64_t start = run.pieces.front().offset;
    if (run.pieces.size() == 1) return file.read(start, run.pieces.front().bytes);
    Bytes bytes(run.end - start);
    file.read(start, bytes);
    for (const Piece& piece : run.pieces) {
      std::copy_n(bytes.data() + (piece.offset - start), piece.bytes.size(), piece.bytes.begin());
    }
  });
}

/// Blocks that are fetched together.
struct Batch {
  std::vector<Coords> blocks;
  RangePlan plan;
  /// For each block. It goes as soon as that is decoded.
  std::vector<std::unique_ptr<PartlyFetched>> fetched;

  void fetch(const RangePlanner& planner) {
    plan = planner.plan(blocks);
    // Copying a lone block out of a file that is in memory would only double its room.
    const auto* held = dynamic_cast<const HeldValue*>(plan.file.get());
    if (blocks.size() == 1 && plan.ranges.front().size() == 1 && held != nullptr &&
        held->is_held_whole() && plan.ranges.front().front().size > plan.file->size() / 2) {
      fetched.push_back(std::make_unique<PartlyFetched>(plan.file.get(), std::span<ByteRange>()));
      return;
    }
    const auto file = plan.has_all_ranges ? std::exchange(plan.file, nullptr) : plan.file;
    std::vector<Piece> pieces;
    for (const std::vector<ByteRange>& ranges : std::exchange(plan.ranges, {})) {
      const auto& one =
          fetched.emplace_back(std::make_unique<PartlyFetched>(plan.file.get(), ranges));
      pieces.insert(pieces.end(), one->pieces().begin(), one->pieces().end());
    }
    if (file) fill(*file, std::move(pieces));
  }
};

class BlockOfBatch final : public FetchedBlock {
 public:
  BlockOfBatch(std::shared_ptr<Batch> batch, std::size_t number, std::shared_future<void> done)
      : batch_(std::move(batch)), number_(number), done_(std::move(done)) {}

  void read(MutableBytes out, Scratch& scratch) override {
    wait_or_stop(done_);
    done_.get();
    const std::unique_ptr<Value> file = std::move(batch_->fetched[number_]);
    batch_->plan.decode(batch_->blocks[number_], *file, out, scratch);
  }

 private:
  std::shared_ptr<Batch> batch_;
  std::size_t number_;
  std::shared_future<void> done_;
};

class RangeFetcher final : public Fetcher {
 public:
  explicit RangeFetcher(std::shared_ptr<const RangePlanner> planner)
      : planner_(std::move(planner)) {}

  std::vector<std::unique_ptr<FetchedBlock>> fetch(std::span<const Coords> blocks) override {
    // By the first block of each group, so that what is needed first is asked for first.
    std::map<std::size_t, std::vector<std::size_t>> groups;
    std::map<std::int64_t, std::size_t> firsts;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      groups[firsts.try_emplace(planner_->group_of(blocks[i]), i).first->second].push_back(i);
    }
    std::vector<std::unique_ptr<FetchedBlock>> fetched(blocks.size());
    for (const auto& [group, members] : groups) {
      const auto batch = std::make_shared<Batch>();
      for (const std::size_t i : members) batch->blocks.push_back(blocks[i]);
      const std::shared_future<void> done =
          errands_.start([batch, planner = planner_] { batch->fetch(*planner); });
      for (std::size_t k = 0; k < members.size(); ++k) {
        fetched[members[k]] = std::make_unique<BlockOfBatch>(batch, k, done);
      }
    }
    return fetched;
  }

 private:
  std::shared_ptr<const RangePlanner> planner_;
  Errands errands_;
};

}  // namespace

std::unique_ptr<Fetcher> make_range_fetcher(std::shared_ptr<const RangePlanner> planner) {
  return std::make_unique<RangeFetcher>(std::move(planner));
}

}  // namespace chunkwise::internal
