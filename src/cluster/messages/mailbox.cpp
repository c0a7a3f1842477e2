#include "cluster/messages/mailbox.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/fail.hpp"
#include "base/packing.hpp"
#include "base/threads/mutexes.hpp"

// A message that fits the limit is sent as it is. Any other, and an empty one, is announced by an
// empty part and a part with its length, and follows in as many parts as it takes.

namespace chunkwise::internal {

namespace {

/// For bytes that the transport may still touch at any later time.
void keep_for_ever(const Packet& packet) {
  static BriefMutex mutex;
  static auto* const kept = new std::vector<Packet>;
  const std::scoped_lock lock(mutex);
  kept->push_back(packet);
}

template <class Call>
auto noting_failure(bool& broken, Call call) {
  try {
    return call();
  } catch (...) {
    broken = true;
    throw;
  }
}

}  // namespace

Packet Packet::uninitialized(std::size_t size) {
  return {{static_cast<std::byte*>(::operator new(size)),
           [](std::byte* data) { ::operator delete(data); }},
          size};
}

Packet Packet::copy_of(std::string_view text) {
  Packet packet = uninitialized(text.size());
  std::ranges::copy(std::as_bytes(std::span(text)), packet.data.get());
  return packet;
}

void Mailbox::Patience::after_round(bool progressed) {
  using std::chrono::microseconds;
  if (progressed) {
    idle_since_.reset();
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (!idle_since_) idle_since_ = now;
  const auto idle = std::chrono::duration_cast<microseconds>(now - *idle_since_);
  // Sleeping for a share of the time already waited delays the answer by at most that share.
  const microseconds time =
      idle < microseconds(200) ? microseconds(0) : std::min(idle / 8, microseconds(1000));
  if (mailbox_.transport_) {
    mailbox_.transport_->pause(time);
  } else {
    std::this_thread::sleep_for(std::max(time, microseconds(20)));
  }
}

Mailbox::Mailbox(TransportPtr transport, std::int64_t max_message_bytes)
    : transport_(std::move(transport)),
      rank_(transport_ ? transport_->rank() : 0),
      size_(transport_ ? transport_->size() : 1),
      max_part_(static_cast<std::size_t>(max_message_bytes)),
      drain_(Packet::uninitialized(size_ > 1 ? max_part_ : 0)) {}

Mailbox::~Mailbox() {
  for (const Outgoing& part : outgoing_) keep_for_ever(part.packet);
}

void Mailbox::send_part(int to, int tag, const Packet& packet, std::size_t offset,
                        std::size_t size) {
  noting_failure(broken_, [&] {
    Outgoing& part = outgoing_.emplace_back(Outgoing{nullptr, packet, size, to});
    part.request = transport_->send(to, tag, packet.bytes().subspan(offset, size));
  });
}

void Mailbox::post(int to, int tag, const Packet& packet) {
  if (packet.size == 0 || packet.size > max_part_) {
    const Packet length = Packet::copy_of(packed_text(packet.size));
    send_part(to, tag, length, 0, 0);
    send_part(to, tag, length, 0, length.size);
  }
  for (std::size_t offset = 0; offset < packet.size; offset += max_part_) {
    send_part(to, tag, packet, offset, std::min(max_part_, packet.size - offset));
  }
}

std::size_t Mailbox::unsent_bytes() {
  noting_failure(broken_, [&] {
    outgoing_.remove_if([](const Outgoing& part) { return part.request->done(); });
  });
  std::size_t bytes = 0;
  for (const Outgoing& part : outgoing_) bytes += std::max<std::size_t>(part.size, 1);
  return bytes;
}

void Mailbox::flush(int to) {
  const auto awaited = [&](const Outgoing& part) {
    return to == Transport::kAnyRank || part.to == to;
  };
  Patience patience(*this);
  while (unsent_bytes() != 0 && std::ranges::any_of(outgoing_, awaited)) {
    patience.after_round(false);
  }
}

std::size_t Mailbox::await_part(int from, int tag) {
  for (Patience patience(*this);; patience.after_round(false)) {
    if (const auto envelope = transport_->probe(from, tag)) return envelope->size;
  }
}

void Mailbox::receive_part(int from, int tag, const Packet& into, std::size_t offset,
                           std::size_t size) {
  if (offset + size > into.size) fail<Error>("rank {} has sent more than was expected", from);
  try {
    const auto request = transport_->receive(from, tag, into.bytes().subspan(offset, size));
    // Some transports move a long message only while they are asked about it.
    while (!request->done()) transport_->pause({});
  } catch (...) {
    keep_for_ever(into);
    throw;
  }
}

std::optional<Mailbox::Letter> Mailbox::poll(int from, int tag, const Allocator& allocate) {
  if (size_ == 1) return std::nullopt;
  return noting_failure(broken_, [&]() -> std::optional<Letter> {
    const std::optional<Transport::Envelope> first = transport_->probe(from, tag);
    if (!first) return std::nullopt;
    Letter letter{first->from, std::nullopt};
    std::size_t size = first->size;
    if (size == 0) {
      const Packet length = Packet::uninitialized(Packer::kMaxIntegerBytes);
      receive_part(letter.from, tag, length, 0, 0);
      receive_part(letter.from, tag, length, 0, await_part(letter.from, tag));
      size = Unpacker(length.text()).take<std::size_t>();
    }
    try {
      letter.packet = allocate(size);
    } catch (const std::bad_alloc&) {
      letter.packet.reset();
    }
    for (std::size_t offset = 0; offset < size;) {
      const std::size_t part = first->size != 0 ? size : await_part(letter.from, tag);
      receive_part(letter.from, tag, letter.packet.value_or(drain_), letter.packet ? offset : 0,
                   part);
      offset += part;
    }
    return letter;
  });
}

Packet Mailbox::receive(int from, int tag) {
  for (Patience patience(*this);; patience.after_round(false)) {
    if (const std::optional<Letter> letter = poll(from, tag)) {
      if (letter->packet) return *letter->packet;
      broken_ = true;
      throw std::bad_alloc();
    }
  }
}

void Mailbox::close() {
  flush();
  if (transport_) transport_->close();
}

}  // namespace chunkwise::internal
