#pragma once

// What all ranks do once they agree on a call. An operation throws on every rank or on none, so
// whatever can fail on some runs inside `Collectives::agree` or `lead`.

#include <functional>
#include <optional>
#include <string>

#include "cluster/collective/session.hpp"

namespace chunkwise::internal::inline collective {

inline constexpr const char* kCloseTeam = "Team.close";

/// Whether the time steps that wait in memory are saved before the call runs.
bool saves_steps_first(const TeamCall& call);
/// The one that `call.terms` names.
void run_operation(Session& session, TeamCall& call);

void distribute_regularly(Session& session, TeamCall& call);
void distribute_boxes(Session& session, TeamCall& call);
void write_one_array(Session& session, TeamCall& call);
void read_one_array(Session& session, TeamCall& call);

void open_run(Session& session, TeamCall& call);
void define_in_run(Session& session, TeamCall& call);
void restart_run(Session& session, TeamCall& call);
void write_timestep(Session& session, TeamCall& call);
void read_timestep(Session& session, TeamCall& call);
void write_checkpoint(Session& session, TeamCall& call);
void close_run(Session& session, TeamCall& call);

/// The absolute path, with links followed. Throws ValueError for a URL, or for the suffix of
/// another format than Zarr.
std::string resolved_local_path(const std::string& path);

/// "block", "cyclic 3" or "whole" for each axis, and back.
std::string spread_words(const std::vector<mpi::Spread>& axes);
std::vector<mpi::Spread> parse_spread_words(const std::string& words);

/// Checks this rank's buffers for the array `name`, which may be empty, and adds them to the call.
void state_buffers(TeamCall& call, const std::string& name, const mpi::Local& local,
                   const Decomposition& part, Traffic traffic);
/// The same once all have agreed.
HeldArray held_array(const TeamCall& call, const std::string& name, DecompositionPtr part);

/// Where an array is read from.
struct ReadRequest {
  HeldArray held;
  std::string path;
  /// Whether CF attributes apply.
  bool decodes = false;
  /// Whether absent chunks are fill values, as they are not in a run.
  bool may_lack_chunks = false;
  /// Of a series.
  std::optional<std::int64_t> row{};
  bool exact_dtype = false;
};

void read_stored(Session& session, const std::vector<ReadRequest>& requests);

}  // namespace chunkwise::internal::inline collective
