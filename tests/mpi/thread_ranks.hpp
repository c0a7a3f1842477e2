#pragma once

// A job whose ranks are threads.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "cluster/collective/session.hpp"

namespace chunkwise::internal {

/// As strict as MPI may be: a long send is not done, nor its bytes read, until it is received.
class ThreadNetwork {
 public:
  explicit ThreadNetwork(int ranks) : inboxes_(static_cast<std::size_t>(ranks)) {}

  TransportPtr transport(int rank) { return std::make_shared<Port>(*this, rank); }

  [[nodiscard]] std::size_t longest_message() const { return longest_; }
  [[nodiscard]] std::int64_t bytes_sent() const { return bytes_; }
  /// The messages that a rank has sent with this tag.
  [[nodiscard]] std::int64_t sent(int rank, int tag) { return counts_[{rank, tag}]; }
  [[nodiscard]] bool all_received() const {
    return std::ranges::all_of(inboxes_, [](const Inbox& inbox) { return inbox.messages.empty(); });
  }

 private:
  static constexpr std::size_t kLongestEager = 4096;

  struct Message {
    int from;
    int tag;
    std::span<const std::byte> bytes;
    std::vector<std::byte> copy{};
    std::atomic<bool> gone = false;
  };

  struct Inbox {
    std::deque<std::shared_ptr<Message>> messages;
    std::condition_variable changed;
    bool has_news = false;

    auto find(int from, int tag) {
      return std::ranges::find_if(messages, [&](const auto& message) {
        return message->tag == tag && (from == Transport::kAnyRank || message->from == from);
      });
    }
    void wake() {
      has_news = true;
      changed.notify_one();
    }
  };

  struct Passage final : Transport::Request {
    explicit Passage(std::shared_ptr<Message> passing) : message(std::move(passing)) {}
    bool done() override { return message->gone; }

    std::shared_ptr<Message> message;
  };

  class Port final : public Transport {
   public:
    Port(ThreadNetwork& network, int rank) : network_(network), rank_(rank) {}

    [[nodiscard]] int rank() const override { return rank_; }
    [[nodiscard]] int size() const override { return static_cast<int>(network_.inboxes_.size()); }

    std::unique_ptr<Request> send(int to, int tag, std::span<const std::byte> bytes) override {
      const auto lock = enter();
      const auto message = std::make_shared<Message>(rank_, tag, bytes);
      if (bytes.size() <= kLongestEager) {
        message->copy.assign(bytes.begin(), bytes.end());
        message->bytes = message->copy;
        message->gone = true;
      }
      network_.longest_ = std::max(network_.longest_, bytes.size());
      network_.bytes_ += std::ssize(bytes);
      ++network_.counts_[{rank_, tag}];
      inbox(to).messages.push_back(message);
      inbox(to).wake();
      return std::make_unique<Passage>(message);
    }

    std::optional<Envelope> probe(int from, int tag) override {
      const auto lock = enter();
      const auto found = inbox(rank_).find(from, tag);
      if (found == inbox(rank_).messages.end()) return std::nullopt;
      return Envelope{(*found)->from, (*found)->bytes.size()};
    }

    std::unique_ptr<Request> receive(int from, int tag, std::span<std::byte> bytes) override {
      const auto lock = enter();
      const auto found = inbox(rank_).find(from, tag);
      const std::shared_ptr<Message> message = std::move(*found);
      inbox(rank_).messages.erase(found);
      EXPECT_EQ(bytes.size(), message->bytes.size());
      std::ranges::copy(message->bytes, bytes.begin());
      message->gone = true;
      inbox(from).wake();
      return std::make_unique<Passage>(message);
    }

    void pause(std::chrono::microseconds time) override {
      auto lock = enter();
      Inbox& mine = inbox(rank_);
      mine.changed.wait_for(lock, std::max(time, std::chrono::microseconds(300)),
                            [&] { return std::exchange(mine.has_news, false); });
      if (std::chrono::steady_clock::now() < network_.deadline_) return;
      fmt::print(stderr, "rank {} hangs\n", rank_);
      std::abort();
    }

   private:
    std::unique_lock<std::mutex> enter() {
      EXPECT_EQ(std::this_thread::get_id(), thread_);
      return std::unique_lock(network_.mutex_);
    }
    Inbox& inbox(int rank) { return network_.inboxes_[static_cast<std::size_t>(rank)]; }

    ThreadNetwork& network_;
    int rank_;
    std::thread::id thread_ = std::this_thread::get_id();
  };

  std::mutex mutex_;
  std::vector<Inbox> inboxes_;
  std::size_t longest_ = 0;
  std::int64_t bytes_ = 0;
  std::map<std::pair<int, int>, std::int64_t> counts_;
  std::chrono::steady_clock::time_point deadline_ =
      std::chrono::steady_clock::now() + std::chrono::seconds(120);
};

struct ThreadJob {
  int ranks = 1;
  mpi::TeamOptions options{};
  std::unique_ptr<ThreadNetwork> network{};
  /// The most that any rank has held in messages and pieces.
  std::int64_t peak_bytes = 0;

  /// Runs `work` on each compute rank. It must not throw.
  void run(const std::function<void(mpi::Team&)>& work) {
    network = std::make_unique<ThreadNetwork>(ranks);
    std::vector<std::int64_t> peaks(static_cast<std::size_t>(ranks));
    std::vector<std::jthread> threads;
    threads.reserve(peaks.size());
    for (int rank = 0; rank < ranks; ++rank) {
      threads.emplace_back([&, rank] {
        const auto session = std::make_shared<Session>(network->transport(rank), options);
        mpi::Team team = Session::team_of(session);
        if (!team.is_server()) work(team);
        team.close();
        peaks[static_cast<std::size_t>(rank)] = session->pool().peak_bytes();
      });
    }
    threads.clear();
    peak_bytes = std::ranges::max(peaks);
    EXPECT_TRUE(network->all_received());
  }
};

/// One rank's buffer of an array in which each element is a function of its place and a seed.
class Share {
 public:
  static constexpr double kGhost = -1;

  static double value(std::int64_t number, std::int64_t seed) {
    return static_cast<double>(number + 1) + static_cast<double>(seed) / 1024;
  }

  /// Without a seed, all cells are `kGhost`. With one, the ghost cells are.
  explicit Share(const mpi::Distribution& part, std::optional<std::int64_t> seed = {})
      : part_(part), values_(static_cast<std::size_t>(product(part.padded_shape())), kGhost) {
    if (seed) fill(*seed, false);
  }

  /// As a read leaves a blank one.
  static Share as_read(const mpi::Distribution& part, std::int64_t seed) {
    Share share(part);
    share.fill(seed, true);
    return share;
  }

  mpi::Local local() { return mpi::view(values_.data(), part_.padded_shape()); }
  mpi::Fields fields() { return {{"u", local()}}; }
  bool operator==(const Share& other) const { return values_ == other.values_; }

 private:
  void fill(std::int64_t seed, bool with_ghosts) {
    if (product(part_.local_shape()) == 0) return;
    const Coords shape = part_.shape();
    const Coords padded = part_.padded_shape();
    // For each axis and cell, the global position, or -1.
    std::vector<Shape> positions;
    for (int axis = 0; axis < shape.size(); ++axis) {
      Shape& along = positions.emplace_back(part_.indices(axis));
      for (std::int64_t i = 0; i < part_.ghosts()[static_cast<std::size_t>(axis)]; ++i) {
        const bool goes_on = with_ghosts && along.back() >= 0 && along.back() + 1 < shape[axis];
        along.push_back(goes_on ? along.back() + 1 : -1);
        along.insert(along.begin(), with_ghosts && along.front() > 0 ? along.front() - 1 : -1);
      }
    }
    Coords cell(shape.size(), 0);
    for (double& element : values_) {
      std::int64_t number = 0;
      for (int axis = 0; axis < shape.size() && number >= 0; ++axis) {
        const std::int64_t at = positions[static_cast<std::size_t>(axis)][cell[axis]];
        number = at < 0 ? -1 : number * shape[axis] + at;
      }
      if (number >= 0) element = value(number, seed);
      advance(cell, padded);
    }
  }

  mpi::Distribution part_;
  std::vector<double> values_;
};

/// The whole of that array, in C order.
inline std::vector<double> whole_values(const Shape& shape, std::int64_t seed) {
  std::vector<double> values(static_cast<std::size_t>(product(shape)));
  for (std::int64_t number = 0; double& value : values) value = Share::value(number++, seed);
  return values;
}

}  // namespace chunkwise::internal
