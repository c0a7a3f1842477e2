#pragma once

// What the operations on a run take from a call.

#include <string>
#include <vector>

#include "cluster/collective/files/array_documents.hpp"
#include "cluster/collective/operations.hpp"

namespace chunkwise::internal::inline collective {

OpenRun& run_of(Session& session, const TeamCall& call);
/// For the calls other than `restart`, which must name a step.
std::int64_t step_of(const TeamCall& call);

/// One array of a call, with its definition.
struct RunField {
  std::string name;
  HeldArray held;
  mpi::ArrayOptions options;
};

std::vector<RunField> fields_of(const OpenRun& run, const TeamCall& call);

// These throw ValueError or TypeError for options that do not suit the array.
Json document_for(const Session& session, const RunField& field);
/// The same with an axis of steps.
Json series_document(const Session& session, const RunField& field);

/// The field as it will lie below `folder`.
WrittenArray written_array(const RunField& field, const Json& document, const std::string& folder);

}  // namespace chunkwise::internal::inline collective
