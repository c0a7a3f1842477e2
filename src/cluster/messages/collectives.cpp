#include "cluster/messages/collectives.hpp"

#include <algorithm>
#include <new>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/packing.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

std::vector<int> all_ranks(int size) {
  std::vector<int> ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

void concatenate(std::string& left, std::string_view right) { left += right; }

std::vector<std::string> split_texts(std::string_view bytes) {
  std::vector<std::string> texts;
  for (Unpacker reader(bytes); !reader.at_end();)
    texts.emplace_back(reader.take<std::string_view>());
  return texts;
}

/// What `work` throws, and whether that is of a class that only this rank can throw again.
struct Thrown {
  explicit Thrown(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error&) {
      error = std::current_exception();
    } catch (const std::bad_alloc&) {
      error = std::current_exception();
    } catch (...) {
      error = std::current_exception();
      foreign = true;
    }
  }

  void raise(const RankFailure& agreed) const {
    if (foreign) std::rethrow_exception(error);
    agreed.raise();
  }

  std::exception_ptr error;
  bool foreign = false;
};

}  // namespace

Collectives::Collectives(Mailbox& mailbox, int tag)
    : Collectives(mailbox, tag, all_ranks(mailbox.size())) {}

Collectives::Collectives(Mailbox& mailbox, int tag, std::vector<int> ranks)
    : mailbox_(mailbox),
      tag_(tag),
      ranks_(std::move(ranks)),
      member_(static_cast<int>(std::ranges::find(ranks_, mailbox.rank()) - ranks_.begin())) {}

int Collectives::parent() const {
  return ranks_[static_cast<std::size_t>(member_ & (member_ - 1))];
}

std::vector<int> Collectives::children() const {
  std::vector<int> found;
  const auto member = static_cast<std::size_t>(member_);
  for (std::size_t step = 1; (member & step) == 0 && member + step < ranks_.size(); step *= 2) {
    found.push_back(ranks_[member + step]);
  }
  return found;
}

std::string Collectives::broadcast(std::string value) {
  const Packet packet = member_ == 0 ? Packet::copy_of(value) : mailbox_.receive(parent(), tag_);
  const std::vector<int> below = children();
  for (const int child : std::views::reverse(below)) mailbox_.post(child, tag_, packet);
  // Only these sends are waited for: one to a parent that has walked out is never received.
  for (const int child : below) mailbox_.flush(child);
  if (member_ != 0) value = packet.text();
  return value;
}

void Collectives::pass_up(std::string& value, const Merge& merge) {
  for (const int child : children()) merge(value, mailbox_.receive(child, tag_).text());
  if (member_ != 0) mailbox_.post(parent(), tag_, Packet::copy_of(std::exchange(value, {})));
}

std::string Collectives::reduce(std::string value, const Merge& merge) {
  pass_up(value, merge);
  if (member_ != 0) mailbox_.flush(parent());
  return value;
}

std::string Collectives::all_reduce(std::string value, const Merge& merge) {
  pass_up(value, merge);
  return broadcast(std::move(value));
}

std::vector<std::string> Collectives::gather(std::string_view value) {
  return split_texts(reduce(packed_text(value), concatenate));
}

std::vector<std::string> Collectives::all_gather(std::string_view value) {
  return split_texts(all_reduce(packed_text(value), concatenate));
}

void Collectives::walk_out(std::string_view value) {
  const Packet packet = Packet::copy_of(value);
  if (member_ != 0) mailbox_.post(parent(), tag_, packet);
  for (const int child : children()) mailbox_.post(child, tag_, packet);
  mailbox_.unsent_bytes();
}

RankFailure Collectives::blame(const std::exception_ptr& error) const {
  return {error, mailbox_.size() > 1 ? mailbox_.rank() : -1};
}

RankFailure Collectives::first_failure(const RankFailure& mine) {
  return RankFailure::decode(
      all_reduce(mine.encoded(), [](std::string& left, std::string_view right) {
        if (left.empty()) left = right;
      }));
}

void Collectives::agree(const std::function<void()>& work) {
  const Thrown thrown(work);
  if (thrown.error && mailbox_.broken()) std::rethrow_exception(thrown.error);
  thrown.raise(first_failure(blame(thrown.error)));
}

std::string Collectives::lead(const std::function<std::string()>& work) {
  std::string result;
  const Thrown thrown([&] {
    if (member_ == 0) result = work();
  });
  const std::string outcome = broadcast(packed_text(blame(thrown.error).encoded(), result));
  Unpacker reader(outcome);
  thrown.raise(RankFailure::decode(reader.take<std::string_view>()));
  return reader.take<std::string>();
}

}  // namespace chunkwise::internal
