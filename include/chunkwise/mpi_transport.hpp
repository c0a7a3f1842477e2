#pragma once

// The only code that uses MPI. It is all in this header, so that it is compiled against the
// caller's own MPI.

#include <mpi.h>

#include <array>
#include <memory>
#include <string>

#include "chunkwise/error.hpp"
#include "chunkwise/mpi.hpp"
#include "chunkwise/transport.hpp"

namespace chunkwise::internal {

inline void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error(std::string("MPI failed: ") + text.data());
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test ends a request
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm comm) {
    check_mpi(MPI_Comm_dup(comm, &comm_));
    check_mpi(MPI_Comm_rank(comm_, &rank_));
    check_mpi(MPI_Comm_size(comm_, &size_));
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::unique_ptr<Request> send(int to, int tag, std::span<const std::byte> bytes) override {
    check_running();
    auto request = std::make_unique<MpiRequest>();
    check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag, comm_,
                        &request->handle));
    return request;
  }

  std::optional<Envelope> probe(int from, int tag) override {
    check_running();
    int found = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(from == kAnyRank ? MPI_ANY_SOURCE : from, tag, comm_, &found, &status));
    if (found == 0) return std::nullopt;
    int count = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &count));
    return Envelope{status.MPI_SOURCE, static_cast<std::size_t>(count)};
  }

  std::unique_ptr<Request> receive(int from, int tag, std::span<std::byte> bytes) override {
    auto request = std::make_unique<MpiRequest>();
    check_mpi(MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, tag, comm_,
                        &request->handle));
    return request;
  }

  void close() override { check_mpi(MPI_Comm_free(&comm_)); }

 private:
  /// A team's destructor exchanges messages, and may run after MPI_Finalize.
  static void check_running() {
    int finalized = 0;
    check_mpi(MPI_Finalized(&finalized));
    if (finalized != 0) throw Error("MPI has been finalized");
  }

  struct MpiRequest final : Request {
    bool done() override {
      int finished = 0;
      check_mpi(MPI_Test(&handle, &finished, MPI_STATUS_IGNORE));
      return finished != 0;
    }

    MPI_Request handle = MPI_REQUEST_NULL;
  };

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace chunkwise::internal

namespace chunkwise::mpi {

/// Collective. It works on a duplicate of `comm`, so its messages never meet the caller's.
inline TransportPtr transport(MPI_Comm comm) {
  return std::make_shared<internal::MpiTransport>(comm);
}

/// Collective over `comm`, of which `team` was made. The compute ranks get a new communicator,
/// which they are to free, and dedicated servers get MPI_COMM_NULL.
inline MPI_Comm compute_comm(const Team& team, MPI_Comm comm) {
  MPI_Comm result = MPI_COMM_NULL;
  internal::check_mpi(MPI_Comm_split(comm, team.is_server() ? MPI_UNDEFINED : 0, 0, &result));
  return result;
}

}  // namespace chunkwise::mpi
