#include "format/zarr/turn.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "store/namesakes.hpp"

namespace chunkwise::internal {

namespace {

// In a claim, the number 0 stands for the shape, and the others for chunks.

/// In C order, and whatever the shape, which another process may know differently. Chunks that are
/// very far out share their numbers.
std::int64_t number_of(const Coords& chunk) {
  const int bits = 60 / std::max(chunk.size(), 1);
  std::int64_t number = 0;
  for (const std::int64_t index : chunk) {
    number = (number << bits) + std::min(index, (std::int64_t{1} << bits) - 1);
  }
  return 1 + number;
}

/// A few ranges that hold the numbers of all chunks in the box.
std::vector<ClaimRequest::Range> ranges_of(const Box& chunks) {
  constexpr std::int64_t kMostRanges = 256;
  if (product(chunks.shape) == 0) return {};
  // There is a range for each position on the first axes, and it spans the other axes.
  Box starts{chunks.start, Coords(chunks.shape.size(), 1)};
  for (int axis = 0; axis + 1 < chunks.shape.size(); ++axis) {
    if (chunks.shape[axis] > kMostRanges / product(starts.shape)) break;
    starts.shape[axis] = chunks.shape[axis];
  }
  std::vector<ClaimRequest::Range> ranges;
  for (std::int64_t i = 0; i < product(starts.shape); ++i) {
    const Coords first = position_in(starts, i);
    Coords last = first;
    for (int axis = 0; axis < last.size(); ++axis) {
      last[axis] += chunks.shape[axis] - starts.shape[axis];
    }
    ranges.push_back({number_of(first), number_of(last)});
  }
  std::ranges::sort(ranges, {}, &ClaimRequest::Range::first);
  return ranges;
}

}  // namespace

Turn::Turn(Location array, std::shared_ptr<Changes> changes)
    : array_(std::move(array)),
      changes_(std::move(changes)),
      replacements_(changes_->replacements) {}

std::shared_ptr<Turn> Turn::to_assign(const Location& array, std::shared_ptr<Changes> changes,
                                      const Box& chunks, bool reads) {
  auto turn = std::make_shared<Turn>(array, std::move(changes));
  if (turn->changes_->rewriting == getpid()) turn->fail_nested();
  // Within another assignment, a claim might wait for that one's.
  const bool is_outermost = turn->try_set(turn->changes_->assigning);
  turn->claim(is_outermost ? ClaimRequest{ranges_of(chunks), reads} : ClaimRequest{});
  return turn;
}

std::shared_ptr<Turn> Turn::to_resize(const Location& array, std::shared_ptr<Changes> changes) {
  auto turn = std::make_shared<Turn>(array, std::move(changes));
  if (!turn->try_set(turn->changes_->resizing)) turn->fail_nested();
  turn->claim({.ranges = {{0, 0}}, .exclusive = true});
  return turn;
}

std::shared_ptr<Turn> Turn::to_rewrite(const Location& array, std::shared_ptr<Changes> changes) {
  auto turn = std::make_shared<Turn>(array, std::move(changes));
  Changes& all = *turn->changes_;
  for (std::atomic<int>* flag : {&all.assigning, &all.resizing, &all.rewriting}) {
    if (!turn->try_set(*flag)) turn->fail_nested();
  }
  turn->claim({.ranges = {{0, ClaimRequest::kLast}}, .exclusive = true});
  return turn;
}

void Turn::check() const {
  if (changes_->replacements == replacements_ && (!claim_ || claim_->holds())) return;
  changes_->outdate_handles();
  fail<StaleError>("{} was replaced or removed while it was being written", array_.path());
}

void Turn::claim(const ClaimRequest& request) {
  if (!request.ranges.empty()) namesakes_excluded_ = exclude_namesakes(*array_.store, array_.key);
  claim_ = array_.store->claim(array_.key, request);
}

bool Turn::try_set(std::atomic<int>& flag) {
  if (flag.exchange(getpid()) == getpid()) return false;
  flags_.emplace_back(nullptr, [&flag](void*) { flag = 0; });
  return true;
}

void Turn::fail_nested() const {
  fail<StaleError>("{} is in the middle of another change; try the write again after that",
                   array_.path());
}

}  // namespace chunkwise::internal
