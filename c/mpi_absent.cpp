#include "boundary.hpp"

namespace c_api {

cw::TransportPtr transport_for(int /*comm*/) {
  throw cw::Error("this build of chunkwise_c has no MPI; build it with CHUNKWISE_MPI=ON");
}

void give_compute_comm(const cw::mpi::Team& /*team*/, int comm, int* /*result*/) {
  transport_for(comm);
}

void leave_open_teams_with_mpi() {}

}  // namespace c_api
