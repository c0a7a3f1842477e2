#include "open_teams.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

namespace c_api {

namespace {

struct OpenTeams {
  std::mutex mutex;
  std::vector<std::weak_ptr<chunkwise::mpi::Team>> teams;
  /// The child of a fork must leave its parent's teams alone.
  pid_t process = getpid();
};

OpenTeams& open_teams() {
  static auto* const all = [] {
    std::atexit(leave_open_teams);
    return new OpenTeams;
  }();
  return *all;
}

}  // namespace

std::shared_ptr<chunkwise::mpi::Team> noted_as_open(std::shared_ptr<chunkwise::mpi::Team> team) {
  OpenTeams& all = open_teams();
  const std::scoped_lock lock(all.mutex);
  std::erase_if(all.teams, [](const auto& known) { return known.expired(); });
  all.teams.push_back(team);
  return team;
}

void leave_open_teams() noexcept {
  OpenTeams& all = open_teams();
  if (all.process != getpid()) return;
  const std::scoped_lock lock(all.mutex);
  for (const auto& known : std::exchange(all.teams, {})) {
    if (const auto team = known.lock()) team->leave_unclosed();
  }
}

}  // namespace c_api
