#include "store/remote/ranged_value.hpp"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/packing.hpp"
#include "base/parsing.hpp"
#include "base/threads/mutexes.hpp"
#include "store/background.hpp"
#include "store/remote/inflating.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

namespace {

/// One connection is slower than several, so a longer read is cut up.
constexpr std::uint64_t kLongestRequest = 8 * kMiB;

/// An answer, and which part of the value it holds.
struct Extract {
  HttpResponse response;
  std::uint64_t offset = 0;
  /// Empty if the server does not tell.
  std::optional<std::uint64_t> whole_size{};

  [[nodiscard]] std::uint64_t end() const { return offset + response.size; }

  /// Fills as much of the start of `out` as it has, and returns how much that is.
  [[nodiscard]] std::size_t copy(std::uint64_t from, MutableBytes out) const {
    if (from < offset || from - offset >= response.size) return 0;
    out = out.first(std::min<std::uint64_t>(out.size(), response.size - (from - offset)));
    if (response.spilled) {
      response.spilled->read(from - offset, out);
    } else {
      std::ranges::copy(ByteView(response.body).subspan(from - offset, out.size()), out.begin());
    }
    return out.size();
  }

  [[nodiscard]] std::string version() const {
    const std::string tag = response.header("etag");
    return tag.empty() ? response.header("last-modified") : tag;
  }
};

[[noreturn]] void fail_wrong_range(const std::string& shown) {
  throw IoError(
      fmt::format("cannot read {}: the server sent a range that was not asked for", shown), EPROTO);
}

std::shared_ptr<Extract> extract_of(HttpResponse answer, const std::string& shown) {
  const auto extract = std::make_shared<Extract>(Extract{std::move(answer)});
  HttpResponse& response = extract->response;
  // There is no range in an empty value.
  if (response.status == 416) response.size = 0;
  extract->whole_size = response.size;
  if (response.status != 206 || response.size == 0) return extract;
  const std::string header = response.header("content-range");
  const std::string_view range = std::string_view(header).substr(header.find(' ') + 1);
  extract->offset = parse_number<std::uint64_t>(range.substr(0, range.find('-'))).value_or(0);
  const std::optional<std::uint64_t> whole = extract->whole_size =
      parse_number<std::uint64_t>(range.substr(range.find('/') + 1));
  if (range != fmt::format("{}-{}/{}", extract->offset, extract->end() - 1,
                           whole ? std::to_string(*whole) : "*") ||
      (whole && extract->end() > *whole)) {
    fail_wrong_range(shown);
  }
  return extract;
}

[[noreturn]] void fail_replaced(const std::string& shown) {
  fail<StaleError>("{} was replaced or removed while it was being read; open it again", shown);
}

/// The size of a value whose server has not told it with the `first` part.
std::uint64_t size_by_last_byte(const GetRange& get, const Extract& first,
                                const std::string& shown) {
  std::optional<HttpResponse> suffix = get({.range = "-1", .expected = first.end()});
  // Some servers refuse a range that is counted from the end.
  const bool is_refused = suffix && suffix->status == 416;
  std::optional<HttpResponse> answer =
      is_refused ? get({.range = "0-", .expected = kGiB}) : std::move(suffix);
  const auto last = answer ? extract_of(std::move(*answer), shown) : nullptr;
  if (!last || last->version() != first.version() || last->end() < first.end()) {
    fail_replaced(shown);
  }
  return last->end();
}

/// All of a value that is sent compressed. A range of that is one of the compressed bytes.
std::shared_ptr<Extract> inflated(const GetRange& get, std::shared_ptr<Extract> part,
                                  std::uint64_t size, const std::string& shown) {
  if (part->response.size != size) {
    std::optional<HttpResponse> answer = get({.range = "0-", .expected = size});
    if (!answer) fail_replaced(shown);
    part = extract_of(std::move(*answer), shown);
    if (part->offset != 0) fail_wrong_range(shown);
  }
  if (is_gzipped(part->response)) inflate_body(part->response, shown);
  part->whole_size = part->response.size;
  return part;
}

class RangedValue final : public Value {
 public:
  RangedValue(GetRange get, std::string shown, std::shared_ptr<const Extract> first,
              std::uint64_t size, bool is_guarded)
      : get_(std::move(get)),
        shown_(std::move(shown)),
        is_guarded_(is_guarded),
        size_(size),
        version_(first->version()),
        kept_(std::move(first)) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] std::string tag() const { return version_; }
  [[nodiscard]] ValueStamp version() const override {
    return std::hash<std::string>()(packed_text(version_, size_));
  }

  void read(std::uint64_t offset, MutableBytes out) const override {
    check_range(offset, out.size());
    const std::size_t known = kept()->copy(offset, out);
    const std::size_t requests = (out.size() - known + kLongestRequest - 1) / kLongestRequest;
    for_each_concurrently(requests, [&](std::size_t number) {
      const std::size_t start = known + number * kLongestRequest;
      fetch(offset + start, out.subspan(start, std::min(kLongestRequest, out.size() - start)));
    });
  }

 private:
  [[nodiscard]] std::shared_ptr<const Extract> kept() const {
    const std::scoped_lock lock(mutex_);
    return kept_;
  }

  /// A server may send less than was asked for, or all of the value.
  void fetch(std::uint64_t offset, MutableBytes out) const {
    while (!out.empty()) {
      std::optional<HttpResponse> answer = get_(
          {.range = fmt::format("{}-{}", offset, offset + out.size() - 1), .expected = out.size()});
      const auto extract = answer ? extract_of(std::move(*answer), shown_) : nullptr;
      if (!extract || extract->whole_size.value_or(size_) != size_ ||
          extract->version() != version_) {
        if (is_guarded_) throw Conflict{};
        fail_replaced(shown_);
      }
      const std::size_t count = extract->copy(offset, out);
      if (count == 0) fail_wrong_range(shown_);
      offset += count;
      out = out.subspan(count);
      if (extract->response.status == 200) {
        const std::scoped_lock lock(mutex_);
        kept_ = extract;
      }
    }
  }

  GetRange get_;
  std::string shown_;
  bool is_guarded_;
  std::uint64_t size_;
  std::string version_;
  mutable BriefMutex mutex_;
  mutable std::shared_ptr<const Extract> kept_;
};

}  // namespace

std::unique_ptr<Value> open_ranged_value(GetRange get, std::string shown, FirstRead first,
                                         RangedOptions options) {
  const std::uint64_t size = std::clamp<std::uint64_t>(first.size, 1, kLongestRequest);
  const auto ask = [&](bool at_end) {
    return get({.range = at_end ? fmt::format("-{}", size) : fmt::format("0-{}", size - 1),
                .expected = size});
  };
  // Some servers refuse a range that is counted from the end.
  for (const bool at_end : {first.at_end, false}) {
    std::optional<HttpResponse> answer = ask(at_end);
    if (!answer) break;
    if (at_end && answer->status == 416) continue;
    auto extract = extract_of(std::move(*answer), shown);
    std::uint64_t whole = extract->whole_size.value_or(extract->end());
    if (!extract->whole_size && !at_end) whole = size_by_last_byte(get, *extract, shown);
    if (options.inflates && whole != 0 && is_gzipped(extract->response)) {
      extract = inflated(get, std::move(extract), whole, shown);
      whole = extract->end();
    }
    return std::make_unique<RangedValue>(std::move(get), std::move(shown), std::move(extract),
                                         whole, options.is_guarded);
  }
  return nullptr;
}

std::string version_of(const Value& value) { return dynamic_cast<const RangedValue&>(value).tag(); }

}  // namespace chunkwise::internal
