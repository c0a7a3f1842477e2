#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.hpp"
#include "base/parsing.hpp"
#include "chunkwise/transport.hpp"

namespace chunkwise::internal {

/// The bytes of one message. Copies share them.
struct Packet {
  std::shared_ptr<std::byte> data;
  std::size_t size = 0;

  static Packet uninitialized(std::size_t size);
  static Packet copy_of(std::string_view text);

  [[nodiscard]] MutableBytes bytes() const { return {data.get(), size}; }
  [[nodiscard]] std::string_view text() const { return as_text(bytes()); }
};

/// Messages of any length over a transport. Once the transport has thrown, it is of no further use.
class Mailbox {
 public:
  struct Letter {
    int from = 0;
    /// Empty if there was no memory for the message, which was then received and dropped.
    std::optional<Packet> packet;
  };

  /// Paces a loop that polls: it spins at first, and sleeps longer as nothing goes on happening.
  class Patience {
   public:
    explicit Patience(Mailbox& mailbox) : mailbox_(mailbox) {}
    void after_round(bool progressed);

   private:
    Mailbox& mailbox_;
    std::optional<std::chrono::steady_clock::time_point> idle_since_;
  };

  using Allocator = std::function<Packet(std::size_t)>;

  /// A null transport stands for a job of one rank.
  explicit Mailbox(TransportPtr transport,
                   std::int64_t max_message_bytes = Transport::kMaxMessageBytes);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool broken() const { return broken_; }

  /// Starts to send to another rank, and keeps the packet until it has gone.
  void post(int to, int tag, const Packet& packet);
  /// Lets go of the packets that have gone, and returns the bytes of the others.
  std::size_t unsent_bytes();
  /// Waits until those to a rank, or all, have gone, which may be only when they are received.
  void flush(int to = Transport::kAnyRank);

  /// The next message, if it has begun to arrive. `from` may be `Transport::kAnyRank`.
  std::optional<Letter> poll(int from, int tag, const Allocator& allocate = Packet::uninitialized);
  /// Waits for it.
  Packet receive(int from, int tag);

  /// Collective: flushes, and closes the transport.
  void close();

 private:
  struct Outgoing {
    std::unique_ptr<Transport::Request> request;
    Packet packet;
    std::size_t size;
    int to;
  };

  void send_part(int to, int tag, const Packet& packet, std::size_t offset, std::size_t size);
  std::size_t await_part(int from, int tag);
  void receive_part(int from, int tag, const Packet& into, std::size_t offset, std::size_t size);

  TransportPtr transport_;
  int rank_;
  int size_;
  std::size_t max_part_;
  /// Where a message goes for which there is no memory. Until then its pages are not touched.
  Packet drain_;
  std::list<Outgoing> outgoing_;
  bool broken_ = false;
};

}  // namespace chunkwise::internal
