#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <thread>

#pragma GCC visibility push(default)
namespace chunkwise {

/// Carries bytes between the ranks of one job. `mpi_transport.hpp` has one over MPI.
/// Messages from one rank to another with one tag arrive in order. chunkwise must be its only
/// user, and calls it only on the thread that called chunkwise.
class Transport {
 public:
  static constexpr int kAnyRank = -1;
  /// No message is longer, unless the caller sets another limit.
  static constexpr std::int64_t kMaxMessageBytes = std::int64_t{64} << 20;

  /// A send or a receive under way. Its bytes stay in place until it is done.
  class Request {
   public:
    virtual ~Request() = default;
    /// Does not wait, and is not called again once it has returned true.
    virtual bool done() = 0;
  };

  struct Envelope {
    int from = 0;
    std::size_t size = 0;
  };

  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Tags run from 0 to 32767. No rank sends to itself.
  virtual std::unique_ptr<Request> send(int to, int tag, std::span<const std::byte> bytes) = 0;
  /// The next message with this tag from that rank or from `kAnyRank`, if one has arrived.
  virtual std::optional<Envelope> probe(int from, int tag) = 0;
  /// Takes the message that `probe` has just reported. `bytes` has its size.
  virtual std::unique_ptr<Request> receive(int from, int tag, std::span<std::byte> bytes) = 0;

  /// Called when there is nothing to do. It may return early, as when a message arrives.
  virtual void pause(std::chrono::microseconds time) {
    if (time.count() == 0) std::this_thread::yield();
    std::this_thread::sleep_for(time);
  }

  /// Called on all ranks together, once every message has been received.
  virtual void close() {}
};

using TransportPtr = std::shared_ptr<Transport>;

}  // namespace chunkwise
#pragma GCC visibility pop
