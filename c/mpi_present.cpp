#include "boundary.hpp"
#include "chunkwise/mpi_transport.hpp"
#include "open_teams.hpp"

namespace c_api {

cw::TransportPtr transport_for(int comm) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) throw cw::ValueError("MPI is not running; call MPI_Init first");
  if (MPI_Comm_f2c(comm) == MPI_COMM_NULL)
    throw cw::ValueError("the communicator is MPI_COMM_NULL");
  return cw::mpi::transport(MPI_Comm_f2c(comm));
}

void give_compute_comm(const cw::mpi::Team& team, int comm, int* result) {
  // Collective, so it is made even for a rank that does not want it.
  MPI_Comm made = cw::mpi::compute_comm(team, MPI_Comm_f2c(comm));
  if (result != nullptr) {
    *result = MPI_Comm_c2f(made);
  } else if (made != MPI_COMM_NULL) {
    MPI_Comm_free(&made);
  }
}

void leave_open_teams_with_mpi() {
  // Deleting the attributes of MPI_COMM_SELF is the first thing that MPI_Finalize does.
  [[maybe_unused]] static const int registered = [] {
    const auto on_delete = [](MPI_Comm, int, void*, void*) {
      leave_open_teams();
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
    return MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  }();
}

}  // namespace c_api
