#include "cluster/messages/collectives.hpp"

#include <algorithm>
#include <cerrno>
#include <new>
#include <ranges>
#include <utility>

#include "base/packing.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

/// What `work` throws, if anything. A lack of memory becomes the error that all ranks will throw.
std::exception_ptr thrown_by(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (const std::bad_alloc&) {
    return std::make_exception_ptr(IoError("out of memory", ENOMEM));
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Collectives::Collectives(Mailbox& mailbox, int tag, std::vector<int> ranks)
    : mailbox_(mailbox), tag_(tag), ranks_(std::move(ranks)) {
  if (ranks_.empty()) {
    for (int rank = 0; rank < mailbox.size(); ++rank) ranks_.push_back(rank);
  }
  member_ = static_cast<int>(std::ranges::find(ranks_, mailbox.rank()) - ranks_.begin());
}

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

void Collectives::walk_out(std::string_view value) {
  const Packet packet = Packet::copy_of(value);
  if (member_ != 0) mailbox_.post(parent(), tag_, packet);
  for (const int child : children()) mailbox_.post(child, tag_, packet);
  mailbox_.unsent_bytes();
}

RankFailure Collectives::blame(const std::exception_ptr& error, std::string_view path) const {
  const RankFailure failure = RankFailure(error).within(path);
  return mailbox_.size() > 1 ? failure.within("rank " + std::to_string(mailbox_.rank())) : failure;
}

void Collectives::agree(const std::function<void()>& work) {
  const std::exception_ptr thrown = thrown_by(work);
  if (thrown && mailbox_.broken()) std::rethrow_exception(thrown);
  first_failure(blame(thrown)).raise(thrown);
}

std::string Collectives::lead_packed(const std::function<std::string()>& work) {
  std::string result;
  const std::exception_ptr thrown = thrown_by([&] {
    if (member_ == 0) result = work();
  });
  const auto [failure, agreed] =
      unpacked<std::tuple<RankFailure, std::string>>(broadcast(packed_text(blame(thrown), result)));
  failure.raise(thrown);
  return agreed;
}

}  // namespace chunkwise::internal
