#pragma once

// Collective I/O: arrays that are spread over the ranks of a job. This header needs no MPI.
//
// A collective call is made by all compute ranks, in the same order and with the same arguments,
// except for their own buffers and boxes. If it fails on one rank, it throws on all.

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "chunkwise/creation.hpp"
#include "chunkwise/transport.hpp"

#pragma GCC visibility push(default)
namespace chunkwise::internal::inline collective {
class Decomposition;
class Session;
}  // namespace chunkwise::internal::inline collective

namespace chunkwise::mpi {

/// How one axis is dealt out along the process grid.
struct Spread {
  enum class Kind : std::uint8_t { Whole, Block, Cyclic };

  Kind kind = Kind::Whole;
  std::int64_t length = 0;  ///< Of the runs of a cyclic axis.
};

/// Not divided: Python's None.
inline constexpr Spread whole{};
/// Each of p ranks gets ceil(n / p) elements, for as long as there are any.
inline constexpr Spread block{Spread::Kind::Block};
/// Runs of `length` elements go to the ranks in turn.
constexpr Spread cyclic(std::int64_t length = 1) { return {Spread::Kind::Cyclic, length}; }

/// A box of the global array.
struct Region {
  Shape start;
  Shape shape;
};

/// Which elements of a global array this rank holds. A rank has one box, which may be empty, or
/// those that it gave to `Team::boxes`. Each box lies in a buffer of its own, amid its ghost cells.
class Distribution {
 public:
  /// Of the global array.
  [[nodiscard]] Shape shape() const;
  /// For each axis, the cells on either side of a box.
  [[nodiscard]] Shape ghosts() const;
  /// The ranks along each axis, numbered in C order as by MPI_Cart_create. Empty for `boxes`.
  [[nodiscard]] Shape grid() const;

  [[nodiscard]] int box_count() const;
  // These throw IndexError for a box that this rank does not have.
  /// The global position of the first element.
  [[nodiscard]] Shape start(int box = 0) const;
  [[nodiscard]] Shape local_shape(int box = 0) const;
  /// The shape of the buffer: the local shape and the ghost cells.
  [[nodiscard]] Shape padded_shape(int box = 0) const;
  /// The global positions along an axis, in the order in which the buffer holds them.
  [[nodiscard]] std::vector<std::int64_t> indices(int axis, int box = 0) const;

 private:
  friend class internal::Session;
  explicit Distribution(std::shared_ptr<const internal::Decomposition> state);

  std::shared_ptr<const internal::Decomposition> state_;
};

enum class Order : std::uint8_t { C, Fortran };

/// Dense values as a buffer. It can be read into unless `T` is const.
template <class T>
Buffer view(T* data, const Shape& shape, Order order = Order::C) {
  using Value = std::remove_const_t<T>;
  Buffer buffer{.data = const_cast<Value*>(data),
                .dtype = DType::of<Value>(),
                .shape = shape,
                .writable = !std::is_const_v<T>};
  if (order == Order::Fortran) {
    std::int64_t stride = sizeof(T);
    for (const std::int64_t extent : shape) {
      buffer.strides.push_back(stride);
      stride *= extent;
    }
  }
  return buffer;
}

/// One rank's part of an array: a buffer for each box. A rank that holds nothing needs none.
struct Local {
  Local() = default;
  Local(Buffer one) : buffers{std::move(one)} {}
  Local(std::vector<Buffer> several) : buffers(std::move(several)) {}

  std::vector<Buffer> buffers;
};

using Fields = std::map<std::string, Local>;

struct TeamOptions {
  /// How many ranks own files. By default all do, or one if they are dedicated.
  std::optional<int> servers{};
  /// Whether the servers do nothing else.
  bool dedicated = false;
  std::int64_t max_message_bytes = Transport::kMaxMessageBytes;
};

struct DistributeOptions {
  /// One width for all axes, or one for each. A cyclic axis can have none.
  Shape ghosts{};
  /// The ranks along each axis, or along each divided one. Chosen if left out.
  Shape grid{};
};

/// How an array is stored.
struct ArrayOptions {
  /// That of the buffers by default. Floats are packed into an integer type by the attributes
  /// `scale_factor`, `add_offset` and `_FillValue`.
  std::optional<DType> dtype{};
  std::optional<Dims> dims{};
  /// The JSON text of an object.
  std::optional<std::string> attrs{};
  Layout layout{};
};

/// The ranks of a job, of which some or all serve files. Used by one thread.
class Team {
 public:
  /// This process alone.
  Team();
  /// Collective over all ranks of the transport. A null transport means this process alone.
  explicit Team(TransportPtr transport, const TeamOptions& options = {});
  Team(Team&&) noexcept = default;
  Team& operator=(Team&&) = delete;
  /// Leaves the team unless it is closed: as `leave` during an exception, else as `leave_unclosed`.
  ~Team();

  /// True on dedicated servers only. They call `serve` and nothing else.
  [[nodiscard]] bool is_server() const;
  /// Among the compute ranks; -1 on a dedicated server.
  [[nodiscard]] int rank() const;
  /// The number of compute ranks.
  [[nodiscard]] int size() const;

  /// Works for the compute ranks until they close the team. Throws if one leaves it.
  void serve();

  // All that follow are collective, except the two that leave.

  Distribution distribute(const Shape& shape, const std::vector<Spread>& axes,
                          const DistributeOptions& options = {});
  /// The boxes of all ranks must cover the array exactly once.
  Distribution boxes(const Shape& shape, const std::vector<Region>& mine, const Shape& ghosts = {});

  /// Stores a Zarr v3 array, which appears whole or not at all, and is durable on return.
  void write(const std::string& path, const Local& local, const Distribution& part,
             const ArrayOptions& options = {}, bool overwrite = false);
  /// Fills the buffers, and their ghost cells inside the domain, from whatever `open_array` opens.
  void read(const std::string& path, const Local& local, const Distribution& part);

  /// Throws on all ranks if one passes an error. A rank that cannot make the collective call that
  /// the others make calls this with the reason instead.
  void agree(const std::exception_ptr& error = nullptr);

  /// Finishes what runs in the background, and lets the servers go.
  void close();
  /// Ends the team. The others' next call throws, with the reason. It waits for no rank, except for
  /// two seconds if a time step is under way, which is saved if all leave in that time.
  void leave(const std::string& reason) noexcept;
  /// The same for a rank that ends with no error and no `close`. It waits for up to 30 seconds.
  void leave_unclosed() noexcept;

 private:
  friend class Run;
  friend class internal::Session;

  std::shared_ptr<internal::Session> session_;
};

struct RunOptions {
  /// How many checkpoints to keep. All by default.
  std::optional<int> keep{};
  /// Told on every compute rank of a damaged checkpoint, and of a series that a restart moves aside
  /// whole. By default rank 0 prints to stderr.
  std::function<void(const std::string&)> warn{};
};

/// The checkpoint that a run has restarted from.
struct Checkpoint {
  std::int64_t step = 0;
  /// The JSON text of an object.
  std::string attrs;
};

/// A simulation's time steps and checkpoints, in one Zarr group. All calls are collective, and the
/// buffers are free when they return.
class Run {
 public:
  Run(Team& team, const std::string& path, RunOptions options = {});
  Run(Run&&) noexcept = default;
  Run& operator=(Run&&) = delete;
  /// Abandons the run, unless it is closed.
  ~Run();

  /// `options` are those of the series, without its axis of steps. Checkpoints take the buffers'
  /// dtype, and nothing that loses values. The attributes are laid over those in the series.
  void define(const std::string& name, const Distribution& part, const ArrayOptions& options = {});

  /// Fills `fields` from the newest checkpoint that verifies, or from that of `step`, and rewinds
  /// the series to it. Empty if there are no checkpoints. With no fields, `step` needs none: a code
  /// with restart files of its own keeps the time steps up to it in that way.
  std::optional<Checkpoint> restart(const Fields& fields, std::optional<std::int64_t> step = {});

  /// Appends any defined arrays to the series. Further calls for the same step may add others.
  /// It may finish in the background or wait in memory, and fail at a later call of the team.
  void timestep(std::int64_t step, const Fields& fields, std::optional<double> time = {});
  /// Returns the step's time, if it has one.
  std::optional<double> read_timestep(std::int64_t step, const Fields& fields);

  /// Returns once the checkpoint and all earlier time steps are durable.
  void checkpoint(std::int64_t step, const Fields& fields, const std::string& attrs = "{}");
  /// Returns once all time steps are durable.
  void wait();

  /// Waits, and unlocks the run.
  void close();
  /// Not collective: gives the run up. Its last time step may be lost, unless the team is closed.
  void abandon() noexcept;

 private:
  std::shared_ptr<internal::Session> session_;
  std::int64_t id_ = 0;
  RunOptions options_;
};

}  // namespace chunkwise::mpi
#pragma GCC visibility pop
