#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/fail.hpp"
#include "store/background.hpp"
#include "store/bridge/bridge.hpp"
#include "store/held_value.hpp"
#include "store/key_order.hpp"

namespace chunkwise::internal {

namespace {

/// One request is slower than several, so a longer read is cut up.
constexpr std::uint64_t kLongestRequest = 8 * kMiB;
/// Stands in for a size that was not asked for. The end of the value lies there too.
constexpr std::uint64_t kAnySize = std::uint64_t{1} << 62;

class BridgedValue final : public Value, public HeldValue {
 public:
  /// `known` holds the bytes from `offset` on.
  BridgedValue(std::shared_ptr<const BridgedStore> store, std::string key, std::string shown,
               std::uint64_t size, std::uint64_t offset, HeldBytes known)
      : store_(std::move(store)),
        key_(std::move(key)),
        shown_(std::move(shown)),
        size_(size),
        offset_(offset),
        known_(std::move(known)) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] bool is_held_whole() const override { return known_.bytes.size() == size_; }

  [[nodiscard]] ByteView held(std::uint64_t offset, std::uint64_t size) const override {
    check_range(offset, size);
    const bool is_known = offset >= offset_ && offset - offset_ + size <= known_.bytes.size();
    return is_known ? known_.bytes.subspan(offset - offset_, size) : ByteView();
  }

  void read(std::uint64_t offset, MutableBytes out) const override {
    if (const ByteView bytes = held(offset, out.size()); !bytes.empty()) {
      std::ranges::copy(bytes, out.begin());
      return;
    }
    const std::size_t requests = (out.size() + kLongestRequest - 1) / kLongestRequest;
    for_each_concurrently(requests, [&](std::size_t number) {
      const std::size_t start = number * kLongestRequest;
      fetch(offset + start, out.subspan(start, std::min(kLongestRequest, out.size() - start)));
    });
  }

 private:
  void fetch(std::uint64_t offset, MutableBytes out) const {
    check_stop();
    const std::uint64_t end = offset + out.size();
    const std::optional<HeldBytes> part =
        store_->get(key_, static_cast<std::int64_t>(offset), static_cast<std::int64_t>(end));
    if (!part) fail<StaleError>("{} was removed while it was being read; open it again", shown_);
    if (part->bytes.size() < out.size()) fail<DataError>("it ends before byte {}", end);
    if (part->bytes.size() > out.size()) {
      throw IoError(fmt::format("cannot read {}: the store gave more than was asked for", shown_),
                    EPROTO);
    }
    std::ranges::copy(part->bytes, out.begin());
  }

  std::shared_ptr<const BridgedStore> store_;
  std::string key_;
  std::string shown_;
  std::uint64_t size_;
  std::uint64_t offset_;
  HeldBytes known_;
};

}  // namespace

// A range tells nothing of the value's size, and some stores refuse one that goes past the end.
std::unique_ptr<Value> open_bridged_value(std::shared_ptr<const BridgedStore> store,
                                          const std::string& key, std::string shown,
                                          FirstRead first) {
  std::uint64_t size = 0;
  if (first.then == FirstRead::Then::Ranges) size = kAnySize;
  const bool is_text = is_metadata(key) || key.ends_with(".json");
  if (first.then == FirstRead::Then::Size && !is_text) size = store->size(key);
  const bool takes_whole = size <= first.size;
  const auto count = static_cast<std::int64_t>(first.size);
  std::optional<HeldBytes> known;
  if (takes_whole || first.at_end) {
    known = store->get(key, takes_whole ? 0 : -count, std::nullopt);
  } else {
    known = store->get(key, 0, count);
  }
  if (!known) return nullptr;
  // An answer of another length is the whole value: that is short, or the store ignores ranges.
  if (takes_whole || known->bytes.size() != first.size) size = known->bytes.size();
  const std::uint64_t offset = first.at_end ? size - known->bytes.size() : 0;
  return std::make_unique<BridgedValue>(std::move(store), key, std::move(shown), size, offset,
                                        std::move(*known));
}

}  // namespace chunkwise::internal
