#include "cluster/collective/run_fields.hpp"

#include "cluster/collective/series/row_chunks.hpp"

namespace chunkwise::internal::inline collective {

OpenRun& run_of(Session& session, const TeamCall& call) {
  return session.run(call.terms.get<std::int64_t>("which run"));
}

std::int64_t step_of(const TeamCall& call) {
  return call.terms.get<std::optional<std::int64_t>>("the step").value_or(0);
}

std::vector<RunField> fields_of(const OpenRun& run, const TeamCall& call) {
  std::vector<RunField> fields;
  for (const auto& name : parse_json(call.terms.get<std::string>("the arrays")).get<Dims>()) {
    const OpenRun::Definition& definition = run.definitions.at(name);
    fields.push_back({name, held_array(call, name, definition.part), definition.options});
  }
  return fields;
}

Json document_for(const Session& session, const RunField& field) {
  const int servers = session.roles().server_count();
  return array_document(spec_for(field.held, field.options, servers, field.name), Dialect::Zarr3,
                        false);
}

Json series_document(const Session& session, const RunField& field) {
  return gathered_if_small(with_step_axis(document_for(session, field), field.name),
                           field.options.layout);
}

WrittenArray written_array(const RunField& field, const Json& document, const std::string& folder) {
  return written_array(field.held, document, field.options.layout.keep_bits,
                       join_key(folder, field.name), field.name);
}

}  // namespace chunkwise::internal::inline collective
