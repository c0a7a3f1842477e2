#include "runtime/operands.hpp"

#include <utility>

#include "array/memory_array.hpp"
#include "array/remote_source.hpp"
#include "chunkwise/error.hpp"
#include "runtime/peers.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// A local file that is checked after each block, and so is never used in place.
class CheckedSource final : public Source {
 public:
  explicit CheckedSource(SourcePtr source)
      : Source(source->shape(), source->dtype(), source->block_shape()),
        source_(std::move(source)) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*source_);
  }
  [[nodiscard]] std::int64_t reader_bytes() const override { return source_->reader_bytes(); }
  void check_current() const override { source_->check_current(); }
  [[nodiscard]] std::string description() const override { return source_->description(); }

 private:
  class Reader final : public BlockReader {
   public:
    explicit Reader(const Source& source) : source_(source), reader_(source.reader()) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      reader_->read(block, out, scratch);
      source_.check_current();
    }
    void expect(const Box& blocks) override { reader_->expect(blocks); }

   private:
    const Source& source_;
    std::unique_ptr<BlockReader> reader_;
  };

  SourcePtr source_;
};

bool is_stored(const Source& source) {
  const auto* array = dynamic_cast<const BlockArray*>(&source);
  return array != nullptr && !is_in_memory(*array);
}

}  // namespace

void Operands::check_each_read(std::function<bool(const Source&)> is_overwritten) {
  checks_each_read_ = true;
  is_overwritten_ = std::move(is_overwritten);
}

SourcePtr Operands::add(SourcePtr source, const Region& needed) {
  if (!is_stored(*source)) return source;
  const bool is_remote = as_remote(source.get()) != nullptr;
  Watch watch{source, [source](bool /*is_shared*/) { source->check_current(); }};
  if (is_overwritten_ && is_overwritten_(*source)) {
    watch.confirm = [](bool /*is_shared*/) {};
  } else if (const auto* watchable = dynamic_cast<const WatchableSource*>(source.get())) {
    watch = watchable->watch(needed, checks_each_read_);
  } else if (checks_each_read_ && !is_remote) {
    // Each request for a part of a remote file checks its version anyway.
    watch.source = std::make_shared<CheckedSource>(std::move(source));
  }
  return (is_remote ? remote_ : local_).emplace_back(std::move(watch)).source;
}

void Operands::check_current() const {
  for (const Watch& watch : local_) watch.source->check_current();
  if (remote_.empty()) return;
  for_each_concurrently(remote_.size(), [&](std::size_t i) { remote_[i].source->check_current(); });
}

void Operands::confirm_all(bool is_shared) const {
  for (const Watch& watch : local_) watch.confirm(is_shared);
  if (remote_.empty()) return;
  for_each_concurrently(remote_.size(), [&](std::size_t i) { remote_[i].confirm(is_shared); });
}

void Operands::confirm(Peers* peers) {
  if (std::exchange(confirmed_, true)) return;
  // What this rank has read must still hold when the slowest has read its share.
  if (peers != nullptr) peers->require_same({}, "when it has read its operands");
  confirm_all(peers != nullptr);
}

void Operands::blame_changes() const {
  try {
    if (!confirmed_) confirm_all(false);
  } catch (const StaleError&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure says more
  }
}

}  // namespace chunkwise::internal
