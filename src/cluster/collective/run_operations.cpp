// Time steps, checkpoints and restarts.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/fail.hpp"
#include "cluster/collective/files/run_folder.hpp"
#include "cluster/collective/operations.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal::inline collective {

namespace {

OpenRun& run_of(Session& session, const TeamCall& call) {
  return session.run(call.terms.get<std::int64_t>("which run"));
}

/// For the calls other than `restart`, which must name a step.
std::int64_t step_of(const TeamCall& call) {
  return call.terms.get<std::optional<std::int64_t>>("the step").value_or(0);
}

struct RunField {
  std::string name;
  HeldArray held;
  mpi::ArrayOptions options;
};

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
  return with_step_axis(document_for(session, field), field.name);
}

/// The fields as they will lie below `folder`. For a time step, `row` is its place in the series.
std::vector<WrittenArray> written_arrays(const std::vector<RunField>& fields,
                                         const ArrayDocuments& documents, const std::string& folder,
                                         std::optional<std::int64_t> row = {}) {
  std::vector<WrittenArray> arrays;
  for (const auto& [name, held, options] : fields) {
    arrays.push_back(written_array(held, documents.at(name), options.layout.keep_bits,
                                   join_key(folder, name), name));
    arrays.back().row = row;
  }
  return arrays;
}

/// Returns the checkpoint's manifest. Throws DataError if it is damaged.
Manifest verified_manifest(Session& session, const std::string& folder) {
  const std::string path = join_key(folder, kManifestName);
  const std::string text = session.everyone().lead([&] {
    const std::optional<std::string> found = file_text(path);
    if (!found) fail<DataError>("{} is missing", path);
    return *found;
  });
  Manifest manifest;
  session.everyone().agree([&] {
    manifest = Manifest::parse(text, path);
    if (session.server_number() < 0) return;
    for (auto i = static_cast<std::size_t>(session.server_number()); i < manifest.files.size();
         i += session.roles().servers().size()) {
      manifest.files[i].verify(folder);
    }
  });
  return manifest;
}

/// The steps of the checkpoints to try, in that order.
Shape restart_candidates(Session& session, const OpenRun& run, std::optional<std::int64_t> wanted) {
  return session.everyone().lead([&] {
    run.folder->begin_restart();
    const Shape steps = run.folder->checkpoints();
    if (wanted && !std::ranges::binary_search(steps, *wanted)) {
      fail<KeyError>("{} has no checkpoint of step {}; it has {}", run.path, *wanted,
                     steps.empty() ? "none" : excerpt(steps));
    }
    return wanted ? Shape{*wanted} : Shape(steps.rbegin(), steps.rend());
  });
}

void load_checkpoint(Session& session, const std::string& folder, const Manifest& manifest,
                     const std::vector<RunField>& fields) {
  std::vector<ReadRequest> requests;
  for (const RunField& field : fields) {
    const std::string key = join_key(field.name, kDocumentName);
    if (std::ranges::count(manifest.files, key, &FileRecord::key) == 0) {
      fail<KeyError>("{} has no array '{}'", folder, field.name);
    }
    requests.push_back(
        {.held = field.held, .path = join_key(folder, field.name), .exact_dtype = true});
  }
  read_stored(session, requests);
}

}  // namespace

void open_run(Session& session, TeamCall& call) {
  OpenRun run{call.terms.get<std::string>("the path"), call.terms.get<std::optional<int>>("keep")};
  session.everyone().lead([&] { run.folder = std::make_shared<RunFolder>(run.path); });
  call.run = session.add_run(std::move(run));
}

void define_in_run(Session& session, TeamCall& call) {
  OpenRun& run = run_of(session, call);
  const DecompositionPtr part = session.part(call.terms.get<std::int64_t>("which distribution"));
  const mpi::ArrayOptions options = call.terms.options();
  // The buffers' dtype is yet to come, but most bad options show with any.
  const RunField field{call.terms.get<std::string>("the name"),
                       {part, options.dtype.value_or(float64), {}},
                       options};
  session.everyone().lead([&] { series_document(session, field); });
  run.definitions[field.name] = {part, options};
}

void restart_run(Session& session, TeamCall& call) {
  const OpenRun& run = run_of(session, call);
  const auto wanted = call.terms.get<std::optional<std::int64_t>>("the step");
  for (const std::int64_t step : restart_candidates(session, run, wanted)) {
    const std::string folder = join_key(run.path, RunFolder::checkpoint_key(step));
    Manifest manifest;
    try {
      manifest = verified_manifest(session, folder);
    } catch (const DataError& error) {
      call.warnings.push_back(fmt::format("checkpoint {} is damaged ({})", step, error.what()));
      continue;
    }
    load_checkpoint(session, folder, manifest, fields_of(run, call));
    call.checkpoint = {step, manifest.attrs};
    break;
  }
  // Damaged ones stay where they are until one is sound, or the next job would start afresh.
  if (!call.checkpoint && !call.warnings.empty()) {
    std::string reasons;
    for (const std::string& warning : call.warnings) reasons += "\n" + warning;
    fail<DataError>("{} cannot restart, and is left as it is:{}", run.path, reasons);
  }
  const auto step = call.checkpoint ? std::optional(call.checkpoint->step) : std::nullopt;
  const std::string aside =
      session.everyone().lead([&] { return run.folder->finish_restart(step); });
  for (std::string& warning : call.warnings) {
    warning += fmt::format("; it is now in {}, and the run restarts from step {}", aside, *step);
  }
}

void write_timestep(Session& session, TeamCall& call) {
  const OpenRun& run = run_of(session, call);
  const std::int64_t step = step_of(call);
  const std::vector<RunField> fields = fields_of(run, call);
  const auto [row, text] = session.everyone().lead([&] {
    ArrayDocuments wanted;
    for (const RunField& field : fields) wanted[field.name] = series_document(session, field);
    TimeSeries& series = run.folder->series_to_write();
    series.prepare(step, wanted);
    return std::tuple(series.length(), dump_json(series.arrays()));
  });
  const auto documents = parse_json(text).get<ArrayDocuments>();

  const std::string folder = join_key(run.path, TimeSeries::kKey);
  const std::vector<WrittenArray> arrays = written_arrays(fields, documents, folder, row);
  const double time = call.terms.get<std::optional<double>>("the time").value_or(NAN);
  session.defer_write(
      write_arrays(session.station(), arrays, std::make_shared<FileBatch>(folder), run.path),
      [leader = run.folder, step, time] { leader->series_to_write().commit(step, time); },
      fmt::format("time step {} was not saved", step));
}

void read_timestep(Session& session, TeamCall& call) {
  const OpenRun& run = run_of(session, call);
  const std::vector<RunField> fields = fields_of(run, call);
  const std::string folder = join_key(run.path, TimeSeries::kKey);
  const auto [row, time] = session.everyone().lead([&] {
    const TimeSeries series(run.folder->files());
    const std::int64_t found = series.row_of(step_of(call));
    for (const RunField& field : fields) {
      if (series.arrays().contains(field.name)) continue;
      fail<KeyError>("{} has no array '{}'", folder, field.name);
    }
    return std::tuple(found, series.time_at(found));
  });
  if (!std::isnan(time)) call.time = time;
  std::vector<ReadRequest> requests;
  requests.reserve(fields.size());
  for (const RunField& field : fields) {
    requests.push_back({.held = field.held, .path = join_key(folder, field.name), .row = row});
  }
  read_stored(session, requests);
}

void write_checkpoint(Session& session, TeamCall& call) {
  const OpenRun& run = run_of(session, call);
  const std::int64_t step = step_of(call);
  std::vector<RunField> fields = fields_of(run, call);
  for (RunField& field : fields) field.options = lossless(field.options);
  const auto [stage, text] = session.everyone().lead([&] {
    ArrayDocuments documents;
    for (const RunField& field : fields) documents[field.name] = document_for(session, field);
    return std::tuple(run.folder->stage_checkpoint(step), dump_json(documents));
  });
  const auto documents = parse_json(text).get<ArrayDocuments>();

  const std::string folder = join_key(run.path, RunFolder::checkpoint_key(step));
  const std::vector<WrittenArray> arrays = written_arrays(fields, documents, folder);
  const auto batch = std::make_shared<FileBatch>(join_key(run.path, stage));
  try {
    session.finish_write(write_arrays(session.station(), arrays, batch, run.path));
    const std::string lines = session.everyone().reduce(batch->record_lines());
    session.everyone().lead([&] {
      run.folder->commit_checkpoint(step, stage, documents, call.terms.get<std::string>("attrs"),
                                    lines);
      if (run.keep) run.folder->prune(*run.keep);
    });
  } catch (const Error&) {
    // On a full disk, the next try needs the room.
    if (run.folder) file_system().remove(join_key(run.path, stage));
    throw;
  }
}

void close_run(Session& session, TeamCall& call) {
  session.close_run(call.terms.get<std::int64_t>("which run"));
  // So that no rank goes on to open the run again before the leader has unlocked it.
  session.everyone().broadcast({});
}

}  // namespace chunkwise::internal::inline collective
