#pragma once

#include <memory>

#include "chunkwise/mpi.hpp"

// C has no destructors, so the teams that a program never closes are ended for it, which saves
// their last time step.

namespace c_api {

/// Returns `team`, which `leave_open_teams` will end if it is still there. That runs at exit too.
std::shared_ptr<chunkwise::mpi::Team> noted_as_open(std::shared_ptr<chunkwise::mpi::Team> team);

void leave_open_teams() noexcept;

}  // namespace c_api
