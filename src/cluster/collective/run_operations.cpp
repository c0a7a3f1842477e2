// Opening a run, its checkpoints and its restarts.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/fail.hpp"
#include "cluster/collective/files/run_folder.hpp"
#include "cluster/collective/run_fields.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal::inline collective {

namespace {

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

/// The steps of the checkpoints to try, in that order. With nothing to load, none is needed.
Shape restart_candidates(Session& session, const OpenRun& run, std::optional<std::int64_t> wanted,
                         bool loads) {
  return session.everyone().lead([&] {
    run.folder->begin_restart();
    const Shape steps = run.folder->checkpoints();
    if (!wanted) return Shape(steps.rbegin(), steps.rend());
    if (std::ranges::binary_search(steps, *wanted)) return Shape{*wanted};
    if (!loads) return Shape();
    fail<KeyError>("{} has no checkpoint of step {}; it has {}", run.path, *wanted,
                   steps.empty() ? "none" : excerpt(steps));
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
  const bool has_unsaved = session.everyone().lead([&] {
    series_document(session, field);
    TimeSeries* series = run.folder->open_series();
    if (series == nullptr) return false;
    series->annotate(field.name, options.attrs.value_or("{}"));
    return series->has_unsaved();
  });
  if (has_unsaved) session.note_unsaved_steps();
  run.definitions[field.name] = {part, options};
}

void restart_run(Session& session, TeamCall& call) {
  OpenRun& run = run_of(session, call);
  const std::vector<RunField> fields = fields_of(run, call);
  const auto wanted = call.terms.get<std::optional<std::int64_t>>("the step");
  for (const std::int64_t step : restart_candidates(session, run, wanted, !fields.empty())) {
    const std::string folder = join_key(run.path, RunFolder::checkpoint_key(step));
    Manifest manifest;
    try {
      manifest = verified_manifest(session, folder);
    } catch (const DataError& error) {
      call.warnings.push_back(fmt::format("checkpoint {} is damaged ({})", step, error.what()));
      continue;
    }
    load_checkpoint(session, folder, manifest, fields);
    call.checkpoint = {step, manifest.attrs};
    break;
  }
  // Damaged ones stay where they are until one is sound, or the next job would start afresh.
  if (!call.checkpoint && !call.warnings.empty()) {
    std::string reasons;
    for (const std::string& warning : call.warnings) reasons += "\n" + warning;
    fail<DataError>("{} cannot restart, and is left as it is:{}", run.path, reasons);
  }
  if (!call.checkpoint && wanted) call.checkpoint = {*wanted, "{}"};
  const auto step = call.checkpoint ? std::optional(call.checkpoint->step) : std::nullopt;
  for (auto& [name, definition] : run.definitions) definition.converter.reset();
  const auto [aside, whole_series] = session.everyone().lead([&] {
    const RunFolder::MovedAside moved = run.folder->finish_restart(step);
    TimeSeries& series = run.folder->series_to_write();
    for (const auto& [name, definition] : run.definitions) {
      series.annotate(name, definition.options.attrs.value_or("{}"));
    }
    series.save();
    return std::tuple(moved.checkpoints, moved.whole_series);
  });
  for (std::string& warning : call.warnings) {
    warning += fmt::format("; it is now in {}, and the run restarts from step {}", aside, *step);
  }
  if (whole_series.empty()) return;
  call.warnings.push_back(fmt::format(
      "{} has no {}, so its series starts anew, and all its time steps are now in {}{}", run.path,
      step ? fmt::format("time step up to {}", *step) : "checkpoint", whole_series,
      step ? "" : "; to keep those up to some step, restart with that step and no fields"));
}

void write_checkpoint(Session& session, TeamCall& call) {
  const OpenRun& run = run_of(session, call);
  const std::int64_t step = step_of(call);
  std::vector<RunField> fields = fields_of(run, call);
  for (RunField& field : fields) field.options = lossless(field.options, field.held.dtype);
  const auto [stage, text] = session.everyone().lead([&] {
    ArrayDocuments documents;
    for (const RunField& field : fields) documents[field.name] = document_for(session, field);
    return std::tuple(run.folder->stage_checkpoint(step), dump_json(documents));
  });
  const auto documents = parse_json(text).get<ArrayDocuments>();

  const std::string folder = join_key(run.path, RunFolder::checkpoint_key(step));
  std::vector<WrittenArray> arrays;
  arrays.reserve(fields.size());
  for (const RunField& field : fields) {
    arrays.push_back(written_array(field, documents.at(field.name), folder));
  }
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
